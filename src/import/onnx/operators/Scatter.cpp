// Operators that place elements by index.
#include "import/onnx/operators/Indices.h"

namespace tenon::onnx {
namespace {

using enum tn::ScatterKind;

Expected<tn::ScatterKind> reductionOf(Node &node) {
  const std::string_view name = node.opset() >= 16 ? node.text("reduction", "none") : "none";
  if (name == "none")
    return Replace;
  if (const std::optional<tn::ScatterKind> kind = tn::symbolizeScatterKind(name); kind && kind != Replace)
    return *kind;
  return badInput("reduction is '{}', but must be none, add, mul, max or min", name);
}

/// `rows` numbers the rows that the first `axes` axes of `data` make, and `updates` has one for each.
Result scatterRows(Emitter &emit, tn::ScatterKind kind, Value data, int64_t axes, Value rows, Value updates) {
  if (elementTypeOf(data) == ElementType::Bool && elementTypeOf(updates) == ElementType::Bool &&
      kind != Replace) {
    const Value bytes = TENON_TRY(emit.cast(data, ElementType::UInt8));
    const Value byteUpdates = TENON_TRY(emit.cast(updates, ElementType::UInt8));
    return emit.cast(
        scatterRows(emit, kind == Add || kind == Max ? Max : Min, bytes, axes, rows, byteUpdates),
        ElementType::Bool);
  }
  Shape shape = shapeOf(rows);
  llvm::append_range(shape, llvm::drop_begin(shapeOf(data), axes));
  const Value sized =
      TENON_TRY(emit.requireShape(updates, shape, "the updates must suit the indices and the data"));
  const Value table = TENON_TRY(asRows(emit, data, axes)), numbers = TENON_TRY(asVector(emit, rows));
  const Value entries = TENON_TRY(asRows(emit, sized, rankOf(rows)));
  return emit.reshape(emit.make<tn::ScatterOp>(kind, table, numbers, entries), shapeOf(data));
}

Result scatterElements(Emitter &emit, Node &node) {
  const Value data = node.input(0);
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", 0), rankOf(data)));
  const tn::ScatterKind kind = TENON_TRY(reductionOf(node));
  const Value numbers = TENON_TRY(elementNumbers(emit, data, node.input(1), axis));
  return scatterRows(emit, kind, data, rankOf(data), numbers, node.input(2));
}

Result scatterNd(Emitter &emit, Node &node) {
  const Value data = node.input(0), indices = node.input(1), updates = node.input(2);
  TENON_CHECK(checkRankAtLeast(indices, 1));
  const tn::ScatterKind kind = TENON_TRY(reductionOf(node));
  const Shape extents = shapeOf(data), shape = shapeOf(indices);
  const int64_t depth = rankOf(indices) - 1 + rankOf(data) - rankOf(updates);
  if (depth < 0 || depth > rankOf(data))
    return badInput("the updates {} do not suit the indices {} and the data {}", tn::describe(updates),
                    tn::describe(indices), tn::describe(data));
  RowNumbers rows(emit);
  TENON_CHECK(addIndexTuples(emit, rows, indices, llvm::ArrayRef(extents).take_front(depth)));
  return scatterRows(emit, kind, data, depth, TENON_TRY(rows.finish(llvm::ArrayRef(shape).drop_back())),
                     updates);
}

/// The position on the sequence axis of each entry of an update, whose axes up to that one have `shape`.
Result writePositions(Emitter &emit, Node &node, llvm::ArrayRef<Dim> shape) {
  const Value steps = TENON_TRY(positionsAlong(emit, shape, std::ssize(shape) - 1));
  if (!node.hasInput(2))
    return steps;
  TENON_CHECK(checkIndexType(node.input(2)));
  Shape perBatch(shape.size(), 1);
  perBatch[0] = shape[0];
  const Term starts = emit.requireShape(node.input(2), {shape[0]}, "each sample needs one write index");
  return emit.add(steps, emit.reshape(emit.cast(starts, ElementType::Int64), perBatch));
}

Result tensorScatter(Emitter &emit, Node &node) {
  const Value cache = node.input(0), update = node.input(1);
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", -2), rankOf(cache)));
  const std::string_view mode = node.text("mode", "linear");
  if (mode != "linear" && mode != "circular")
    return badInput("mode is '{}', but must be linear or circular", mode);
  if (axis == 0)
    return badInput("the sequence axis must not be the batch axis");
  if (rankOf(update) != rankOf(cache))
    return badInput("{} and its update {} differ in rank", tn::describe(cache), tn::describe(update));
  Shape shape = shapeOf(cache);
  shape.truncate(axis + 1);
  const Dim capacity = std::exchange(shape[axis], shapeOf(update)[axis]);
  TENON_CHECK(emit.requireAtLeast(capacity, shape[axis], "the update must fit in the cache"));

  Term positions = writePositions(emit, node, shape);
  if (mode == "circular")
    positions =
        countFromEnd(emit, emit.binary(tn::BinaryKind::Rem, positions, emit.scalarOf(capacity)), capacity);
  RowNumbers rows(emit);
  for (int64_t before = 0; before < axis; ++before)
    rows.addTrusted(positionsAlong(emit, shape, before), shape[before]);
  rows.add(positions, capacity);
  return scatterRows(emit, Replace, cache, axis + 1, TENON_TRY(rows.finish(shape)), update);
}

} // namespace

Converters scatterConverters() {
  return {
      {"Scatter", 9, 3, scatterElements},
      {"ScatterElements", 11, 3, scatterElements},
      {"ScatterND", 11, 3, scatterNd},
      {"TensorScatter", 24, 2, tensorScatter},
  };
}

} // namespace tenon::onnx
