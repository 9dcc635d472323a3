// Gathers, scatters, and operators that select elements by their values.
#include "verify/fuzz/Layers.h"

namespace tenon::fuzz {
namespace {

void gather(Sketch &s, const std::string &op, const Value &x) {
  const int64_t axis = drawAxis(s, x);
  const Ints shape = s.flag() ? Ints{edgeSize(s, x.extent(axis) + 2)} : s.several(s.between(0, 2), 1, 3);
  const Value positions = indices(s, shape, x.extent(axis));
  s.add(op, {x, s.chance(0.2) ? cast(s, positions, Int32) : positions},
        {{"axis", spelled(s, axis, x.rank())}});
}

void gatherElements(Sketch &s, const std::string &op, const Value &x) {
  const int64_t axis = drawAxis(s, x);
  s.add(op, {x, indices(s, replaced(x.shape(), axis, edgeSize(s, x.extent(axis) + 2)), x.extent(axis))},
        {{"axis", spelled(s, axis, x.rank())}});
}

/// The coordinates of these row-major positions within `extents`, one after another.
Ints coordinatesOf(const Ints &positions, const Ints &extents) {
  const Extents strides = rowMajorStrides(extents);
  Ints coordinates;
  for (const int64_t position : positions)
    for (size_t axis = 0; axis < extents.size(); ++axis)
      coordinates.push_back(position / strides[axis] % extents[axis]);
  return coordinates;
}

void gatherNd(Sketch &s, const std::string &op, const Value &x) {
  const int64_t batch = x.rank() > 1 ? s.flag() : 0, depth = s.between(1, x.rank() - batch);
  const Ints extents = partOf(x.shape(), batch, batch + depth);
  const Ints rows = joined(partOf(x.shape(), 0, batch), s.several(s.between(0, 2), 1, 3));
  const Ints entries = coordinatesOf(s.several(elementCount(rows), 0, elementCount(extents) - 1), extents);
  s.add(op, {x, s.weights(Tensor::fromIntegers(Int64, joined(rows, {depth}), entries))},
        {{"batch_dims", batch}});
}

Attributes drawReduction(Sketch &s) {
  if (s.style.opset < 18 || s.flag())
    return {};
  return {{"reduction", s.oneOf({"add", "mul", "max", "min"})}};
}

// Without a reduction, no element may be written twice.

void scatterElements(Sketch &s, const std::string &op, const Value &x) {
  const int64_t axis = drawAxis(s, x), extent = x.extent(axis);
  const Ints shape = replaced(x.shape(), axis, edgeSize(s, extent));
  const Attributes reduction = drawReduction(s);
  const int64_t stride = rowMajorStrides(shape)[axis];
  const Ints order = s.permutation(extent);
  Ints entries = s.several(elementCount(shape), -extent, extent - 1);
  if (reduction.empty())
    for (int64_t index = 0; index < std::ssize(entries); ++index)
      entries[index] = order[((index / stride % shape[axis]) + (index % stride)) % extent];
  s.add(op, {x, s.weights(Tensor::fromIntegers(Int64, shape, entries)), partner(s, x.type(), shape)},
        reduction | Attributes{{"axis", spelled(s, axis, x.rank())}});
}

void scatterNd(Sketch &s, const std::string &op, const Value &x) {
  const int64_t depth = s.between(1, x.rank());
  const Ints extents = partOf(x.shape(), 0, depth);
  const int64_t places = elementCount(extents), count = edgeSize(s, std::min<int64_t>(places, 17));
  const Attributes reduction = drawReduction(s);
  const Ints positions =
      reduction.empty() ? partOf(s.permutation(places), 0, count) : s.several(count, 0, places - 1);
  s.add(op,
        {x, s.weights(Tensor::fromIntegers(Int64, {count, depth}, coordinatesOf(positions, extents))),
         partner(s, x.type(), joined({count}, partOf(x.shape(), depth)))},
        reduction);
}

void tensorScatter(Sketch &s, const std::string &op, const Value &x) {
  const int64_t axis = s.between(1, x.rank() - 1), length = s.between(1, x.extent(axis));
  const bool circular = s.flag();
  const Range starts{0, static_cast<double>(x.extent(axis) - (circular ? 1 : length))};
  s.add(op,
        {x, partner(s, x.type(), replaced(x.shape(), axis, length)),
         perhaps(s, s.weights(Int64, {x.extent(0)}, starts))},
        {{"axis", spelled(s, axis, x.rank())}, {"mode", circular ? "circular" : "linear"}});
}

void reverseSequence(Sketch &s, const std::string &op, const Value &x) {
  const int64_t time = s.flag();
  s.add(op, {x, s.weights(Int64, {x.extent(1 - time)}, Range{1, static_cast<double>(x.extent(time))})},
        {{"time_axis", time}, {"batch_axis", 1 - time}});
}

void compress(Sketch &s, const std::string &op, const Value &x) {
  const int64_t axis = drawAxis(s, x);
  if (s.chance(0.3))
    s.add(op, {x, partner(s, Bool, {s.between(1, x.tensor.size())})});
  else
    s.add(op, {x, partner(s, Bool, {x.extent(axis)})}, {{"axis", spelled(s, axis, x.rank())}});
}

void nonZero(Sketch &s, const std::string &op, const Value &x) { s.add(op, {x}); }

void unique(Sketch &s, const std::string &op, const Value &x) {
  s.addWithOutputs(s.between(1, 4), op, {x}, someOf(s, {{"axis", drawAxis(s, x)}, {"sorted", s.flag()}}));
}

void topK(Sketch &s, const std::string &op, const Value &x) {
  const int64_t axis = drawAxis(s, x), count = edgeSize(s, x.extent(axis));
  if (s.style.opset < 10)
    s.addWithOutputs(2, op, {x}, {{"axis", axis}, {"k", count}});
  else
    s.addWithOutputs(2, op, {x, s.list({count})},
                     {{"axis", spelled(s, axis, x.rank())}, {"largest", s.flag()}});
}

void argExtreme(Sketch &s, const std::string &op, const Value &x) {
  Attributes attributes{{"axis", spelled(s, drawAxis(s, x), x.rank())}, {"keepdims", s.flag()}};
  if (s.style.opset >= 12)
    attributes["select_last_index"] = s.flag();
  s.add(op, {x}, someOf(s, attributes));
}

void hardmax(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, {{"axis", spelled(s, drawAxis(s, x), x.rank())}});
}

} // namespace

Recipes indexingRecipes() {
  constexpr Types withoutBrainFloat = anyType & ~typesOf(BFloat16);
  return {
      {"ArgMax", argExtreme, numbers, 1, 5, 1, 2},
      {"ArgMin", argExtreme, numbers, 1},
      {"Compress", compress, withoutBrainFloat, 1},
      {"Gather", gather, anyType, 1, 5, 1, 6},
      {"GatherElements", gatherElements, anyType, 1, 5, 11, 2},
      {"GatherND", gatherNd, anyType, 1, 5, 12},
      {"Hardmax", hardmax, floats, 1},
      {"NonZero", nonZero, anyType, 1},
      {"ReverseSequence", reverseSequence, withoutBrainFloat, 2, 5, 10},
      {"Scatter", scatterElements, anyType, 1, 5, 9, 1, 10},
      {"ScatterElements", scatterElements, numbers, 1, 5, 11},
      {"ScatterND", scatterNd, numbers, 1, 5, 11},
      {"TensorScatter", tensorScatter, anyType, 2, 5, 24},
      {"TopK", topK, ieeeFloats | integers, 1},
      {"Unique", unique, withoutBrainFloat, 1, 3, 11},
  };
}

} // namespace tenon::fuzz
