// Operators that find elements by their values.
#include "import/onnx/operators/Indices.h"
#include "import/onnx/operators/Lists.h"

namespace tenon::onnx {
namespace {

using enum ElementType;
using enum tn::CompareKind;
using enum tn::ReduceKind;

/// The index of the first or last extreme element, keeping the axis. A NaN counts as extreme.
Result positionOfExtreme(Emitter &emit, tn::ReduceKind kind, Value x, int64_t axis, bool last) {
  Term isExtreme = emit.compare(Eq, x, emit.reduce(kind, x, {axis}));
  if (isFloat(elementTypeOf(x)))
    isExtreme = emit.binary(tn::BinaryKind::Or, isExtreme, emit.compare(Ne, x, x));
  const Term candidates = emit.select(isExtreme, emit.iota(shapeOf(x), axis), last ? -1.0 : 0x1p62);
  return emit.reduce(last ? Max : Min, candidates, {axis});
}

template <tn::ReduceKind Kind>
Result argExtreme(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", 0), rankOf(x)));
  TENON_CHECK(emit.requireAtLeast(shapeOf(x)[axis], 1, "the axis must not be empty"));
  const bool last = node.opset() >= 12 && node.flag("select_last_index");
  const Value positions = TENON_TRY(positionOfExtreme(emit, Kind, x, axis, last));
  Shape shape = shapeOf(positions);
  if (!node.flag("keepdims", true))
    shape.erase(shape.begin() + axis);
  return emit.reshape(positions, shape);
}

/// Before opset 13, all the axes from `axis` on count as one.
Result hardmax(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", node.opset() < 13 ? 1 : -1), rankOf(x)));
  Shape shape = shapeOf(x);
  if (node.opset() < 13) {
    shape[axis] = product(llvm::ArrayRef(shape).drop_front(axis));
    shape.truncate(axis + 1);
  }
  const Term first = positionOfExtreme(emit, Max, TENON_TRY(emit.reshape(x, shape)), axis, false);
  const Term isFirst = emit.compare(Eq, emit.iota(shape, axis), first);
  return emit.reshape(emit.cast(isFirst, elementTypeOf(x)), shapeOf(x));
}

Expected<Dim> topCount(Emitter &emit, Node &node) {
  constexpr std::string_view rule = "k must not be negative";
  if (node.opset() >= 10)
    return TENON_TRY(extentsOf(emit, TENON_TRY(listInput(emit, node, 1)), 1, rule)).front();
  TENON_CHECK(node.require("k"));
  TENON_CHECK(emit.requireAtLeast(node.integer("k", 0), 0, rule));
  return node.integer("k", 0);
}

Result topPositions(Emitter &emit, Value x, int64_t axis, const Dim &count, bool largest) {
  if (count == 1 && largest)
    return positionOfExtreme(emit, Max, x, axis, false);
  const int64_t last = rankOf(x) - 1;
  const Value order = TENON_TRY(emit.make<tn::ArgSortOp>(TENON_TRY(moveAxis(emit, x, axis, last)), largest));
  return moveAxis(emit, TENON_TRY(emit.slice(order, last, 0, count)), last, axis);
}

Result topK(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", -1), rankOf(x)));
  const Dim count = TENON_TRY(topCount(emit, node));
  TENON_CHECK(emit.requireAtLeast(shapeOf(x)[axis], count, "k must not exceed the axis's extent"));
  node.ignore("sorted"); // Unsorted results may come in any order.
  const bool largest = node.opset() < 11 || node.flag("largest", true);
  const Value positions = TENON_TRY(topPositions(emit, x, axis, count, largest));
  node.setOutput(1, positions);
  return gatherElements(emit, x, positions, axis);
}

Result nonZero(Emitter &emit, Node &node) {
  const Shape shape = shapeOf(node.input(0));
  const Value mask = TENON_TRY(asVector(emit, emit.cast(node.input(0), Bool)));
  const Value positions = TENON_TRY(emit.raiseRank(TENON_TRY(truePositions(emit, mask)), 2));
  if (shape.size() == 1)
    return positions;
  Shape strides;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    strides.push_back(product(llvm::ArrayRef(shape).drop_front(axis + 1)));
  auto column = [&](const Shape &dims) { return emit.reshape(emit.vector(dims), {std::ssize(dims), 1}); };
  return emit.binary(tn::BinaryKind::Rem, emit.div(positions, column(strides)), column(shape));
}

/// The input and the axis to work along; with no `axis` attribute, the flattened input.
Expected<std::pair<Value, int64_t>> inputAndAxis(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  if (node.has("axis"))
    return std::pair(x, TENON_TRY(resolveAxis(node.integer("axis", 0), rankOf(x))));
  return std::pair(TENON_TRY(asVector(emit, x)), int64_t{0});
}

Result compress(Emitter &emit, Node &node) {
  const Value condition = node.input(1);
  if (elementTypeOf(condition) != Bool || rankOf(condition) != 1)
    return badInput("the condition must be a vector of bools, not {}", tn::describe(condition));
  const auto [x, axis] = TENON_TRY(inputAndAxis(emit, node));
  return emit.gather(x, truePositions(emit, condition), axis);
}

Result ascendingOrder(Emitter &emit, const Term &keys) {
  return emit.make<tn::ArgSortOp>(TENON_TRY(emit.valueOf(keys)), false);
}

/// The stable lexicographic order of a matrix's rows: it sorts by each column, from the last.
Result rowOrder(Emitter &emit, Value rows) {
  const Dim count = shapeOf(rows)[0], width = shapeOf(rows)[1];
  if (width == 1)
    return ascendingOrder(emit, asVector(emit, rows));
  auto sortByColumn = [&](Value done, llvm::ArrayRef<Value> order) -> Expected<Emitter::Values> {
    const Term column = emit.gather(rows, emit.sub(-1.0, done), 1);
    return Emitter::Values{
        TENON_TRY(emit.gather(order[0], ascendingOrder(emit, emit.gather(column, order[0], 0)), 0))};
  };
  const Value unsorted = TENON_TRY(emit.iota({count}, 0));
  return TENON_TRY(emit.loop(width, false, {unsorted}, sortByColumn)).front();
}

/// For each place in `order`, whether its row differs from the one before. All NaNs count as one value.
Result startsGroup(Emitter &emit, Value rows, Value order) {
  const Term place = emit.iota(shapeOf(order), 0);
  const Term row = emit.gather(rows, order, 0);
  const Term previous = emit.gather(rows, emit.gather(order, emit.sub(place, 1.0), 0), 0);
  const Term eitherIsNumber =
      emit.binary(tn::BinaryKind::Or, emit.compare(Eq, row, row), emit.compare(Eq, previous, previous));
  const Term differs = emit.binary(tn::BinaryKind::And, emit.compare(Ne, row, previous), eitherIsNumber);
  return emit.binary(tn::BinaryKind::Or, asVector(emit, emit.reduce(Max, differs, {1})),
                     emit.compare(Eq, place, 0.0));
}

Result unique(Emitter &emit, Node &node) {
  const auto [x, axis] = TENON_TRY(inputAndAxis(emit, node));
  const Value leading = TENON_TRY(moveAxis(emit, x, axis, 0));
  const Shape shape = shapeOf(leading);
  const Value rows =
      TENON_TRY(emit.reshape(leading, {shape[0], product(llvm::ArrayRef(shape).drop_front())}));
  const Value order = TENON_TRY(rowOrder(emit, rows));
  const Value starts = TENON_TRY(startsGroup(emit, rows, order));
  Value firsts = TENON_TRY(emit.gather(order, truePositions(emit, starts), 0));
  Value groups =
      TENON_TRY(emit.sub(emit.make<tn::CumulateOp>(Sum, TENON_TRY(emit.cast(starts, Int64)), 0), 1.0));
  if (!node.flag("sorted", true)) {
    const Term byAppearance = ascendingOrder(emit, firsts);
    firsts = TENON_TRY(emit.gather(firsts, byAppearance, 0));
    groups = TENON_TRY(emit.gather(ascendingOrder(emit, byAppearance), groups, 0));
  }
  const Value zeros = TENON_TRY(emit.broadcast(emit.scalar(Int64, 0), shapeOf(firsts)));
  const Value ones = TENON_TRY(emit.broadcast(emit.scalar(Int64, 1), shapeOf(order)));
  node.setOutput(1, firsts);
  node.setOutput(2, TENON_TRY(emit.make<tn::ScatterOp>(tn::ScatterKind::Replace, ones, order, groups)));
  node.setOutput(3, TENON_TRY(emit.make<tn::ScatterOp>(tn::ScatterKind::Add, zeros, groups, ones)));
  return emit.gather(x, firsts, axis);
}

} // namespace

Converters selectionConverters() {
  return {
      {"ArgMax", 1, 1, argExtreme<Max>},
      {"ArgMin", 1, 1, argExtreme<Min>},
      {"Compress", 9, 2, compress},
      {"Hardmax", 1, 1, hardmax},
      {"NonZero", 9, 1, nonZero},
      {"TopK", 1, 1, topK},
      {"TopK", 10, 2, topK},
      {"Unique", 11, 1, unique},
  };
}

} // namespace tenon::onnx
