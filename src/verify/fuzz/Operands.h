// Choices of sizes, axes and operands that all the families share.
#pragma once

#include "verify/fuzz/Recipe.h"

namespace tenon::fuzz {

/// From 1 to `limit`, and often at or beside a multiple of a vector's or a tile's size.
int64_t edgeSize(Sketch &s, int64_t limit);
Ints drawShape(Sketch &s, int64_t rank);
/// A shape of the given rank and number of elements.
Ints factorise(Sketch &s, int64_t size, int64_t rank);
/// A shape that broadcasts to `shape`.
Ints narrowed(Sketch &s, Ints shape);
/// Leaves out the types that older opsets give to few operators.
Types typesInOpset(Types types, int64_t opset);
ElementType drawType(Sketch &s, Types types);

int64_t drawAxis(Sketch &s, const Value &x);
/// One or more, in order.
Ints drawAxes(Sketch &s, int64_t rank);
/// The same axis or axes, perhaps counted from the end.
int64_t spelled(Sketch &s, int64_t axis, int64_t rank);
Ints spelled(Sketch &s, Ints axes, int64_t rank);

/// Leaves some out, so that they take their defaults.
Attributes someOf(Sketch &s, Attributes attributes);
Attributes operator|(Attributes some, const Attributes &more);
/// The value, or an input that is left out.
Value perhaps(Sketch &s, const Value &value);

/// A value that suits the recipe: usually the newest, cast or reshaped if need be.
Value operandFor(Sketch &s, const Recipe &recipe);
/// An earlier value, a new input or weights.
Value partner(Sketch &s, ElementType type, const Ints &shape);
/// Weights with which a sum of `depth` products stays about as large as its inputs.
Value filters(Sketch &s, ElementType type, const Ints &shape, int64_t depth);
/// int64 positions along an axis of this extent.
Value indices(Sketch &s, const Ints &shape, int64_t extent);
bool liesWithin(const Value &x, Range range);

Ints joined(Ints first, const Ints &second);
/// The entries from `first` up to `last`, or to the end.
Ints partOf(const Ints &entries, int64_t first, int64_t last = INT64_MAX);
Ints replaced(Ints entries, int64_t position, int64_t entry);

} // namespace tenon::fuzz
