#include "verify/fuzz/Operands.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace tenon::fuzz {
namespace {

/// Whether ONNX defines the cast of these values.
bool castsSafely(const Value &x, ElementType type) {
  return !isFloat(x.type()) || isFloat(type) || liesWithin(x, {isSignedInteger(type) ? -127.0 : 0.0, 127});
}

} // namespace

int64_t edgeSize(Sketch &s, int64_t limit) {
  if (s.chance(0.45))
    return s.between(1, std::min<int64_t>(limit, 7));
  const int64_t step = s.oneOf({4, 6, 8, 8, 14, 16, 16, 16, 32, 64});
  const int64_t size = (step * s.between(1, limit / step)) + s.oneOf({-1, 0, 0, 1});
  return size <= limit ? size : s.between(1, limit);
}

Ints drawShape(Sketch &s, int64_t rank) {
  Ints shape(rank);
  int64_t room = s.style.inputSize;
  const int64_t longest = rank <= 2 ? room / 12 : room / 40;
  for (const int64_t axis : s.permutation(rank)) {
    const bool isBatch = axis == 0 && rank >= 3;
    shape[axis] = isBatch ? std::min<int64_t>(room, s.oneOf({1, 1, 2, 3}))
                          : edgeSize(s, std::min(room, s.chance(0.2) ? longest : 33));
    room /= shape[axis];
  }
  return shape;
}

Ints factorise(Sketch &s, int64_t size, int64_t rank) {
  Ints shape(rank, 1);
  for (int64_t factor = 2; size > 1; ++factor)
    for (; size % factor == 0; size /= factor)
      shape[s.between(rank >= 3 && s.chance(0.8) ? 1 : 0, rank - 1)] *= factor;
  return shape;
}

Ints narrowed(Sketch &s, Ints shape) {
  if (s.chance(0.35))
    return shape;
  for (int64_t &extent : shape)
    if (s.flag())
      extent = 1;
  return s.flag() ? shape : partOf(shape, s.between(0, std::ssize(shape)));
}

Types typesInOpset(Types types, int64_t opset) {
  if (opset < 22)
    types &= ~typesOf(BFloat16);
  return opset < 18 && (types & floats) != 0 && !holds(types, Bool) ? types & floats : types;
}

ElementType drawType(Sketch &s, Types types) {
  types = typesInOpset(types, s.style.opset);
  std::vector<ElementType> choices;
  for (int number = 0; number < 32; ++number)
    if ((types >> number) & 1)
      choices.push_back(static_cast<ElementType>(number));
  return s.oneOf(choices);
}

int64_t drawAxis(Sketch &s, const Value &x) { return s.between(0, x.rank() - 1); }

Ints drawAxes(Sketch &s, int64_t rank) {
  Ints axes = partOf(s.permutation(rank), 0, s.flag() ? 1 : s.between(1, rank));
  llvm::sort(axes);
  return axes;
}

int64_t spelled(Sketch &s, int64_t axis, int64_t rank) {
  return s.style.opset >= 11 && s.chance(0.3) ? axis - rank : axis;
}

Ints spelled(Sketch &s, Ints axes, int64_t rank) {
  for (int64_t &axis : axes)
    axis = spelled(s, axis, rank);
  return axes;
}

Attributes someOf(Sketch &s, Attributes attributes) {
  std::erase_if(attributes, [&](const auto &) { return s.chance(0.4); });
  return attributes;
}

Attributes operator|(Attributes some, const Attributes &more) {
  some.insert(more.begin(), more.end());
  return some;
}

Value perhaps(Sketch &s, const Value &value) { return s.chance(0.6) ? value : Value(); }

Value operandFor(Sketch &s, const Recipe &recipe) {
  const Types types = typesInOpset(recipe.types, s.style.opset);
  const ElementType type = holds(types, s.style.favouriteType) ? s.style.favouriteType : drawType(s, types);
  const int64_t usualRank = s.oneOf({0, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 5});
  const int64_t rank = std::clamp(usualRank, recipe.lowestRank, recipe.highestRank);
  auto fresh = [&] { return s.input(type, drawShape(s, rank)); };
  if (s.available().empty())
    return fresh();
  Value x = s.chance(0.8) ? s.available().back() : s.oneOf(s.available());
  if (x.tensor.size() > 4 * s.style.inputSize || !holds(typesInOpset(anyType, s.style.opset), x.type()))
    return fresh();
  if (!holds(types, x.type())) {
    if (!castsSafely(x, type) || s.chance(0.3))
      return fresh();
    x = s.add("Cast", {x}, {{"to", static_cast<int64_t>(type)}});
  }
  if (x.rank() >= recipe.lowestRank && x.rank() <= recipe.highestRank)
    return x;
  if (rank == 0 && x.tensor.size() != 1)
    return fresh();
  return s.add("Reshape", {x, s.list(factorise(s, x.tensor.size(), rank))});
}

Value partner(Sketch &s, ElementType type, const Ints &shape) {
  Values earlier;
  for (const Value &value : s.available())
    if (value.type() == type && value.shape() == shape)
      earlier.push_back(value);
  // The newest is usually the other operand.
  if (s.chance(earlier.size() > 1 ? 0.6 : 0.08) && !earlier.empty())
    return earlier[s.between(0, std::ssize(earlier) - 2)];
  return s.flag() ? s.input(type, shape) : s.weights(type, shape);
}

Value filters(Sketch &s, ElementType type, const Ints &shape, int64_t depth) {
  const double limit = isFloat(type) ? std::sqrt(3.0 / static_cast<double>(depth)) : 3;
  return s.weights(type, shape, Range{isFloat(type) || isSignedInteger(type) ? -limit : 0, limit});
}

Value indices(Sketch &s, const Ints &shape, int64_t extent) {
  const auto count = static_cast<double>(extent);
  const Tensor tensor = s.draw(Int64, shape, Range{s.style.opset >= 11 && s.flag() ? -count : 0, count - 1});
  return s.flag() ? s.runTime(tensor) : s.constant(tensor);
}

bool liesWithin(const Value &x, Range range) {
  const int64_t size = x.tensor.size();
  for (int64_t index = 0; index < size; ++index)
    if (!(x.tensor.getDouble(index) >= range.low && x.tensor.getDouble(index) <= range.high))
      return false;
  return true;
}

Ints joined(Ints first, const Ints &second) {
  llvm::append_range(first, second);
  return first;
}

Ints partOf(const Ints &entries, int64_t first, int64_t last) {
  last = std::clamp<int64_t>(last, 0, std::ssize(entries));
  return {entries.begin() + std::clamp<int64_t>(first, 0, last), entries.begin() + last};
}

Ints replaced(Ints entries, int64_t position, int64_t entry) {
  if (position < std::ssize(entries))
    entries[position] = entry;
  return entries;
}

} // namespace tenon::fuzz
