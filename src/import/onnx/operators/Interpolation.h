// Reading a tensor between its elements: the filters of Resize and of the operators that sample.
//
// A coordinate counts elements, so that whole numbers fall on them. What is worked out for the elements
// near each point has the shape [taps, points...].
#pragma once

#include "import/onnx/Converter.h"

namespace tenon::onnx {

/// A text attribute that must be one of `choices`, of which the first is the default.
Expected<std::string_view> readChoice(Node &node, Name attribute, llvm::ArrayRef<std::string_view> choices);

/// The float type in which elements of this type are interpolated.
ElementType interpolationType(ElementType type);
/// An interpolated value as an element, rounded if that is an integer.
Result toElement(Emitter &emit, const Term &value, ElementType type);

/// The `2 * radius` whole coordinates around each point.
Result neighbours(Emitter &emit, Value points, const Dim &radius);
Result linearWeight(Emitter &emit, const Term &offset);
/// Keys' cubic filter, whose slope at distance 1 is `a`.
Result cubicWeight(Emitter &emit, const Term &offset, double a);

/// Whether a coordinate lies between an axis' first and last element.
Result isInside(Emitter &emit, Value coordinate, const Dim &extent);
/// The int64 index nearest to a whole coordinate.
Result clampedIndex(Emitter &emit, const Term &coordinate, const Dim &extent);
/// `values * weights`, where a weight of zero also hides an infinity or a NaN.
Result weigh(Emitter &emit, const Term &values, const Term &weights);

/// The elements that points read, and how much each counts.
struct Taps {
  Value indices, weights;
};

/// A single tap of weight 1 for each of `indices`.
Expected<Taps> exactTaps(Emitter &emit, Value indices, ElementType weightType);
/// The taps at whole `coordinates`, with no weight for those outside the axis.
Expected<Taps> tapsInside(Emitter &emit, Value coordinates, const Term &weights, const Dim &extent);
/// Every pair of taps, as row-major indices over both axes. The points broadcast.
Expected<Taps> combineTaps(Emitter &emit, const Taps &outer, const Taps &inner, const Dim &innerExtent);
/// From [N, C, spatial...] to [N * spatial, C], so that a tap reads all channels at once.
Result pixelRows(Emitter &emit, const Term &images);
/// [taps, points..., C]: the rows that the taps read, times their weights.
Result weighRows(Emitter &emit, Value rows, const Taps &taps);

} // namespace tenon::onnx
