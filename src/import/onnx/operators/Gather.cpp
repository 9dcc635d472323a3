// Operators that pick elements by index.
#include "import/onnx/operators/Indices.h"
#include "import/onnx/operators/Lists.h"

namespace tenon::onnx {
namespace {

Result gather(Emitter &emit, Node &node) {
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", 0), rankOf(node.input(0))));
  return emit.gather(node.input(0), node.input(1), axis);
}

Result gatherAlongAxis(Emitter &emit, Node &node) {
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", 0), rankOf(node.input(0))));
  return gatherElements(emit, node.input(0), node.input(1), axis);
}

Result gatherNd(Emitter &emit, Node &node) {
  const Value data = node.input(0), indices = node.input(1);
  const int64_t batchAxes = node.opset() >= 12 ? node.integer("batch_dims", 0) : 0;
  if (batchAxes < 0 || batchAxes >= std::min(rankOf(data), rankOf(indices)))
    return badInput("batch_dims is {}, but must be less than the ranks of {} and {}", batchAxes,
                    tn::describe(data), tn::describe(indices));
  const Shape extents = shapeOf(data);
  Shape shape = shapeOf(indices);
  const Dim last = shape.pop_back_val();
  const int64_t freeAxes = rankOf(data) - batchAxes;
  const int64_t depth =
      last.isStatic() ? last.value() : std::ssize(shape) + freeAxes - TENON_TRY(requireDeclaredRank(node));
  if (depth < 0 || depth > freeAxes)
    return badInput("an index has {} coordinates, but the data has {} axes for them", depth, freeAxes);

  RowNumbers rows(emit);
  for (int64_t axis = 0; axis < batchAxes; ++axis) {
    TENON_CHECK(emit.requireEqual(shape[axis], extents[axis], "the batch extents must agree"));
    rows.addTrusted(positionsAlong(emit, shape, axis), extents[axis]);
  }
  TENON_CHECK(addIndexTuples(emit, rows, indices, llvm::ArrayRef(extents).slice(batchAxes, depth)));
  const Value numbers = TENON_TRY(rows.finish(shape));
  return emit.gather(asRows(emit, data, batchAxes + depth), numbers, 0);
}

Result reverseSequence(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  TENON_CHECK(checkRankAtLeast(x, 2));
  TENON_CHECK(checkIndexType(node.input(1)));
  const int64_t batchAxis = node.integer("batch_axis", 1), timeAxis = node.integer("time_axis", 0);
  if (std::min(batchAxis, timeAxis) != 0 || std::max(batchAxis, timeAxis) != 1)
    return badInput("batch_axis and time_axis must be 0 and 1 in some order, not {} and {}", batchAxis,
                    timeAxis);
  const Shape shape{shapeOf(x)[0], shapeOf(x)[1]};
  Shape perBatch(2, 1);
  perBatch[batchAxis] = shape[batchAxis];
  const Term given = emit.requireShape(node.input(1), {shape[batchAxis]}, "each sequence needs one length");
  const Term lengths = emit.reshape(emit.cast(given, ElementType::Int64), perBatch);
  TENON_CHECK(
      emit.requireAll(isWithin(emit, lengths, shape[timeAxis] + 1), "a sequence's length is out of range"));

  const Term time = positionsAlong(emit, shape, timeAxis), batch = positionsAlong(emit, shape, batchAxis);
  const Term source = emit.select(emit.less(time, lengths), emit.sub(emit.sub(lengths, 1.0), time), time);
  RowNumbers rows(emit);
  rows.addTrusted(timeAxis == 0 ? source : batch, shape[0]);
  rows.addTrusted(timeAxis == 0 ? batch : source, shape[1]);
  const Value numbers = TENON_TRY(rows.finish(shape));
  return emit.gather(asRows(emit, x, 2), numbers, 0);
}

} // namespace

Converters gatherConverters() {
  return {
      {"Gather", 1, 2, gather},
      {"GatherElements", 11, 2, gatherAlongAxis},
      {"GatherND", 11, 2, gatherNd},
      {"ReverseSequence", 10, 2, reverseSequence},
  };
}

} // namespace tenon::onnx
