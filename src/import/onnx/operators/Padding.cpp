// Operators that add elements at the edges of a tensor, or take them away.
#include "import/onnx/operators/Lists.h"

namespace tenon::onnx {
namespace {

/// On one axis, `kept` elements from `first` go to position `low` of `total`.
struct Placement {
  Dim first, kept, low, total;
};
using Placements = llvm::SmallVector<Placement>;

Placements unchanged(Value x) {
  return llvm::map_to_vector(shapeOf(x), [](const Dim &extent) { return Placement{0, extent, 0, extent}; });
}

Result place(Emitter &emit, Value x, const Placements &placements, tn::PadKind kind, Value value) {
  Shape low, high;
  for (auto [axis, placement] : llvm::enumerate(placements)) {
    low.push_back(placement.low);
    high.push_back(placement.total - placement.kept - placement.low);
    const bool needsSource = kind != tn::PadKind::Constant && placement.total != placement.kept;
    TENON_CHECK(emit.requireAtLeast(placement.kept, needsSource ? min(low.back() + high.back(), 1) : 0,
                                    "too few elements remain to be padded"));
    x = TENON_TRY(emit.slice(x, static_cast<int64_t>(axis), placement.first, placement.kept));
  }
  const Shape none(rankOf(x), 0);
  return low == none && high == none ? x
                                     : emit.make<tn::PadOp>(kind, x, value, emit.dims(low), emit.dims(high));
}

Result paddingValue(Emitter &emit, Node &node) {
  const ElementType type = elementTypeOf(node.input(0));
  if (node.opset() < 11)
    return emit.scalar(type, node.real("value", 0));
  const Value given = node.input(2);
  return given && product(shapeOf(given)) != 0 ? emit.reshape(given, {}) : emit.scalar(type, 0);
}

Expected<Placements> knownPlacements(Value x, const Shape &pads, Axes axes) {
  if (pads.size() != 2 * axes.size())
    return badInput("pads has {} entries, but needs {}", pads.size(), 2 * axes.size());
  Placements placements = unchanged(x);
  for (auto [index, axis] : llvm::enumerate(axes)) {
    const Dim &before = pads[index], &after = pads[index + axes.size()];
    const Dim low = max(before, 0), kept = shapeOf(x)[axis] + min(before, 0) + min(after, 0);
    placements[axis] = {low - before, kept, low, kept + low + max(after, 0)};
  }
  return placements;
}

/// `before` and `after` have an entry for each of `axes`.
Expected<Placements> boundPlacements(Emitter &emit, Value x, const Term &before, const Term &after,
                                     Axes axes) {
  const Term extents = emit.gather(emit.vector(shapeOf(x)), emit.vector(toShape(axes)), 0);
  const Term low = emit.max(before, 0.0), first = emit.sub(low, before);
  const Term kept = emit.add(emit.sub(extents, first), emit.min(after, 0.0));
  const Term total = emit.add(emit.add(kept, low), emit.max(after, 0.0));
  const int64_t count = std::ssize(axes);
  const Shape bound = TENON_TRY(emit.bindExtents(emit.concat({first, kept, low, total}, 0), 4 * count,
                                                 "the pads remove more than the input has, or add too much"));
  Placements placements = unchanged(x);
  for (auto [index, axis] : llvm::enumerate(axes))
    placements[axis] = {bound[index], bound[count + index], bound[2 * count + index],
                        bound[3 * count + index]};
  return placements;
}

/// The two halves of a list of pads for `count` axes.
Expected<std::pair<Value, Value>> halvesOf(Emitter &emit, Value pads, const Dim &count) {
  const Value sized =
      TENON_TRY(emit.requireExtent(pads, 0, count * 2, "pads needs two entries for each axis"));
  const Value before = TENON_TRY(emit.slice(sized, 0, 0, count));
  return std::pair(before, TENON_TRY(emit.slice(sized, 0, count, count)));
}

Expected<Placements> placementsOf(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  Extents axes = axisRange(0, rankOf(x));
  if (node.opset() < 11)
    return knownPlacements(x, toShape(node.integers("pads")), axes);
  const Value pads = TENON_TRY(listInput(emit, node, 1));
  const bool hasAxes = node.opset() >= 18 && node.hasInput(3);
  if (hasAxes && !node.isStatic(3)) {
    const Value given = TENON_TRY(resolveAxisList(emit, TENON_TRY(listInput(emit, node, 3)), rankOf(x)));
    const auto [before, after] = TENON_TRY(halvesOf(emit, pads, shapeOf(given)[0]));
    const Shape none(rankOf(x), 0);
    const Term allBefore = spreadOverAxes(emit, before, given, none);
    return boundPlacements(emit, x, allBefore, spreadOverAxes(emit, after, given, none), axes);
  }
  if (hasAxes)
    axes = TENON_TRY(resolveAxes(TENON_TRY(node.integersInput(3)), rankOf(x)));
  if (const std::optional<Shape> known = emit.elementsOf(pads))
    return knownPlacements(x, *known, axes);
  const int64_t count = std::ssize(axes);
  const auto [before, after] = TENON_TRY(halvesOf(emit, pads, count));
  Placements placements = TENON_TRY(boundPlacements(emit, x, before, after, axes));
  const auto entries = knownEntries(emit, pads, 2 * count);
  for (auto [index, axis] : llvm::enumerate(axes))
    if (entries[index] == Dim(0) && entries[count + index] == Dim(0))
      placements[axis] = unchanged(x)[axis];
  return placements;
}

/// Negative pads remove elements, before any are added.
Result pad(Emitter &emit, Node &node) {
  const std::string_view mode = node.text("mode", "constant");
  const std::optional<tn::PadKind> kind = tn::symbolizePadKind(mode);
  if (!kind)
    return badInput("mode is '{}', but must be constant, reflect, edge or wrap", mode);
  const Value value = TENON_TRY(paddingValue(emit, node));
  return place(emit, node.input(0), TENON_TRY(placementsOf(emit, node)), *kind, value);
}

Result centerCropPad(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  const Extents axes = TENON_TRY(resolveAxes(node.integers("axes", axisRange(0, rankOf(x))), rankOf(x)));
  const Shape totals = TENON_TRY(
      extentsOf(emit, TENON_TRY(listInput(emit, node, 1)), std::ssize(axes), "extents must not be negative"));
  Placements placements = unchanged(x);
  for (auto [axis, total] : llvm::zip(axes, totals)) {
    const Dim extent = shapeOf(x)[axis], kept = min(extent, total);
    placements[axis] = {floorDiv(extent - kept, 2), kept, floorDiv(total - kept, 2), total};
  }
  return place(emit, x, placements, tn::PadKind::Constant, emit.scalar(elementTypeOf(x), 0));
}

} // namespace

Converters paddingConverters() {
  return {{"CenterCropPad", 18, 2, centerCropPad}, {"Pad", 2, 1, pad}, {"Pad", 11, 2, pad}};
}

} // namespace tenon::onnx
