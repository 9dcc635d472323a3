#include "import/onnx/operators/Lists.h"

#include "import/onnx/operators/Indices.h"

namespace tenon::onnx {
namespace {

using enum ElementType;
using enum tn::CompareKind;

constexpr int64_t maxListLength = 256;

/// How often a list of resolved axes names each axis.
Result countAxes(Emitter &emit, Value axes, int64_t rank) {
  const Value ones = TENON_TRY(emit.broadcast(emit.scalar(Int64, 1), shapeOf(axes)));
  return emit.make<tn::ScatterOp>(tn::ScatterKind::Add, emit.vector(Shape(rank, 0)), axes, ones);
}

} // namespace

Result listInput(Emitter &emit, Node &node, size_t index) {
  const Value list = node.input(index);
  if (!isIndexType(elementTypeOf(list)) || rankOf(list) > 1)
    return badInput("input {} must be a vector of int64 or int32, not {}", index, tn::describe(list));
  if (const std::optional<Shape> known = emit.elementsOf(list))
    return emit.vector(*known);
  return emit.cast(emit.raiseRank(list, 1), Int64);
}

Expected<int64_t> lengthOf(Value list, std::optional<int64_t> fallback) {
  const Dim length = shapeOf(list)[0];
  if (!length.isStatic() && !fallback)
    return badInput("the length of a list decides the output's rank, so one of them must be known; declare "
                    "the output's shape, or fix the inputs' with --shape");
  const int64_t count = length.isStatic() ? length.value() : *fallback;
  if (count < 0 || count > maxListLength)
    return badInput("a list of {} entries cannot give the output's axes", count);
  return count;
}

Expected<int64_t> requireDeclaredRank(const Node &node) {
  if (const std::optional<int64_t> rank = node.declaredRank(); rank && *rank <= maxListLength)
    return *rank;
  return badInput("the output's rank depends on a symbolic dimension; declare the output's shape, or fix the "
                  "inputs' with --shape");
}

llvm::SmallVector<std::optional<Dim>> knownEntries(Emitter &emit, Value list, int64_t count) {
  auto concat = list.getDefiningOp<tn::ConcatOp>();
  llvm::SmallVector<std::optional<Dim>> entries;
  if (shapeOf(list)[0] == count)
    for (Value piece : concat ? Emitter::Values(concat.getInputs()) : Emitter::Values{list}) {
      if (const std::optional<Shape> known = emit.elementsOf(piece))
        entries.append(known->begin(), known->end());
      else if (const Dim length = shapeOf(piece)[0]; length.isStatic())
        entries.append(length.value(), std::nullopt);
      else
        break;
    }
  entries.resize(count);
  return entries;
}

Expected<Shape> extentsOf(Emitter &emit, Value list, int64_t count, std::string_view rule) {
  const Value sized =
      TENON_TRY(emit.requireExtent(list, 0, count, fmt::format("a list must have {} entries", count)));
  Shape extents = TENON_TRY(emit.bindExtents(sized, count, rule));
  for (auto [extent, known] : llvm::zip(extents, knownEntries(emit, list, count)))
    if (known) {
      TENON_CHECK(emit.requireAtLeast(*known, 0, rule));
      extent = *known;
    }
  return extents;
}

Result resolveAxisList(Emitter &emit, Value axes, int64_t rank) {
  const Value resolved = TENON_TRY(countFromEnd(emit, axes, rank));
  TENON_CHECK(emit.requireAll(isWithin(emit, resolved, rank),
                              fmt::format("an axis is out of range for rank {}", rank)));
  return resolved;
}

Result axisMask(Emitter &emit, Value axes, int64_t rank) {
  return emit.cast(countAxes(emit, TENON_TRY(resolveAxisList(emit, axes, rank)), rank), Bool);
}

Result spreadOverAxes(Emitter &emit, Value values, Value axes, llvm::ArrayRef<Dim> fallback) {
  TENON_CHECK(emit.requireAll(emit.compare(Le, countAxes(emit, axes, std::ssize(fallback)), 1.0),
                              "an axis is given twice"));
  const Value sized = TENON_TRY(emit.requireShape(values, shapeOf(axes), "the lists must have one length"));
  return emit.make<tn::ScatterOp>(tn::ScatterKind::Replace, emit.vector(fallback), axes, sized);
}

Result dropAxes(Emitter &emit, Value input, Value extents, Value mask, int64_t rank) {
  const int64_t dropped = shapeOf(mask)[0].value() - rank;
  if (dropped < 0 || rank < 0)
    return badInput("removing axes from {} cannot leave {}", rank + dropped, rank);
  const Term count = emit.reduce(tn::ReduceKind::Sum, emit.cast(mask, Int64), {0});
  TENON_CHECK(emit.requireAll(emit.compare(Eq, count, static_cast<double>(dropped)),
                              fmt::format("{} different axes must be removed", dropped)));
  // The sort is stable, so the axes that stay come first and in order.
  const Value order = TENON_TRY(emit.make<tn::ArgSortOp>(TENON_TRY(emit.cast(mask, UInt8)), false));
  const Term kept = emit.gather(extents, emit.slice(order, 0, 0, rank), 0);
  return emit.reshape(input, TENON_TRY(emit.bindExtents(kept, rank, "an extent is too large")));
}

} // namespace tenon::onnx
