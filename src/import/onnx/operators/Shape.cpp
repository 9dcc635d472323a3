// Operators that read a shape, or give the same elements another.
#include "import/onnx/operators/Lists.h"
#include "ir/Size.h"

namespace tenon::onnx {
namespace {

using enum ElementType;
using enum tn::CompareKind;
using enum tn::ReduceKind;

Result shape(Emitter &emit, Node &node) {
  const Shape dims = shapeOf(node.input(0));
  const int64_t rank = std::ssize(dims);
  auto bound = [&](Name attribute, int64_t fallback) {
    const int64_t index = node.integer(attribute, fallback);
    return std::clamp<int64_t>(index < 0 ? index + rank : index, 0, rank);
  };
  const int64_t start = bound("start", 0), end = std::max(start, bound("end", rank));
  return emit.vector(llvm::ArrayRef(dims).slice(start, end - start));
}

Result size(Emitter &emit, Node &node) {
  return emit.reshape(emit.vector({product(shapeOf(node.input(0)))}), {});
}

/// An entry of 0 copies the input's extent unless zeros are allowed.
Expected<Dim> resolveExtent(Emitter &emit, const Dim &entry, const Dim *inputExtent, bool allowZero) {
  if (entry == 0 && !allowZero) {
    if (!inputExtent)
      return badInput("an entry of 0 copies an axis that the input lacks");
    return *inputExtent;
  }
  // A symbolic entry is taken as a plain extent, so a run in which it would mean another is refused.
  const Dim least = allowZero ? 0 : inputExtent ? min(*inputExtent, 1) : 1;
  TENON_CHECK(emit.requireAtLeast(entry, least, "the new extents must be positive"));
  return entry;
}

/// Applies the rules for 0 and -1 to a list of `rank` entries during the run.
Expected<Shape> bindNewShape(Emitter &emit, const Shape &from, Value list, int64_t rank, bool allowZero) {
  Term entries = emit.requireExtent(list, 0, rank, "the shape's length must be the output's rank");
  if (!allowZero) {
    Shape copied = from;
    copied.resize(rank, -2);
    entries = emit.select(emit.compare(Eq, entries, 0.0), emit.vector(copied), entries);
  }
  const Term isInferred = emit.compare(Eq, entries, -1.0), given = emit.select(isInferred, 1.0, entries);
  const Term givenCount = emit.reduce(Prod, given, {0});
  const Term inferredAxes = emit.reduce(Sum, emit.cast(isInferred, Int64), {0});
  TENON_CHECK(emit.requireAll(emit.compare(Le, inferredAxes, emit.cast(emit.cast(givenCount, Bool), Int64)),
                              "one entry of the shape may be -1, and then the others must hold elements"));
  // A product that wrapped round could pass for the input's size.
  TENON_CHECK(
      emit.requireAll(emit.less(emit.reduce(Prod, emit.cast(emit.max(given, 1.0), Float64), {0}), 0x1p62),
                      "the shape is too large"));
  return emit.bindExtents(emit.select(isInferred, emit.div(emit.scalarOf(product(from)), givenCount), given),
                          rank, "an entry of the shape is below -1, or copies an axis that the input lacks");
}

Result reshape(Emitter &emit, Node &node) {
  const Shape from = shapeOf(node.input(0));
  const Value list = TENON_TRY(listInput(emit, node, 1));
  const int64_t rank = TENON_TRY(lengthOf(list, node.declaredRank()));
  const bool allowZero = node.flag("allowzero");
  const auto entries = knownEntries(emit, list, rank);
  if (llvm::count(entries, Dim(-1)) > 1)
    return badInput("at most one entry of the shape may be -1");
  Shape to = emit.elementsOf(list) ? Shape(rank) : TENON_TRY(bindNewShape(emit, from, list, rank, allowZero));
  Dim *inferred = nullptr;
  for (auto [axis, entry] : llvm::enumerate(entries)) {
    if (entry == Dim(-1)) {
      inferred = &to[axis];
      to[axis] = 1;
    } else if (entry) {
      to[axis] =
          TENON_TRY(resolveExtent(emit, *entry, axis < from.size() ? &from[axis] : nullptr, allowZero));
    }
  }
  if (inferred) {
    TENON_CHECK(tn::checkTractable(to));
    TENON_CHECK(emit.requireAtLeast(product(to), 1, "an entry of -1 needs the others to hold elements"));
    *inferred = floorDiv(product(from), product(to));
  }
  return emit.reshape(node.input(0), to);
}

Result flatten(Emitter &emit, Node &node) {
  const Shape dims = shapeOf(node.input(0));
  int64_t axis = node.integer("axis", 1);
  if (axis != std::ssize(dims))
    axis = TENON_TRY(resolveAxis(axis, std::ssize(dims)));
  return emit.reshape(node.input(0), {product(llvm::ArrayRef(dims).take_front(axis)),
                                      product(llvm::ArrayRef(dims).drop_front(axis))});
}

/// An empty list of axes means all those of extent 1.
Result squeezeInRun(Emitter &emit, Node &node, Value axes) {
  const Value x = node.input(0), extents = emit.vector(shapeOf(x));
  const Dim count = shapeOf(axes)[0];
  const int64_t rank =
      count.isStatic() && count != 0 ? rankOf(x) - count.value() : TENON_TRY(requireDeclaredRank(node));
  const Term isOne = emit.compare(Eq, extents, 1.0);
  const Value mask = TENON_TRY(
      emit.select(emit.compare(Eq, emit.scalarOf(count), 0.0), isOne, axisMask(emit, axes, rankOf(x))));
  TENON_CHECK(emit.requireAll(emit.select(mask, isOne, 1.0), "a squeezed axis must have extent 1"));
  return dropAxes(emit, x, extents, mask, rank);
}

Result squeeze(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  if (node.opset() >= 13 && !node.isStatic(1))
    return squeezeInRun(emit, node, TENON_TRY(listInput(emit, node, 1)));
  const Extents given = TENON_TRY(node.integersFrom("axes", 1, 13));
  const Extents axes = TENON_TRY(resolveAxes(given, rankOf(x)));
  const Shape from = shapeOf(x);
  if (const std::optional<int64_t> rank = node.declaredRank();
      axes.empty() && !staticExtents(from) && rank && *rank < rankOf(x) - llvm::count(from, 1))
    return squeezeInRun(emit, node, emit.vector({}));
  Shape to;
  for (auto [axis, extent] : llvm::enumerate(from)) {
    if (axes.empty() ? extent == 1 : llvm::is_contained(axes, static_cast<int64_t>(axis))) {
      TENON_CHECK(emit.requireEqual(extent, 1, "a squeezed axis must have extent 1"));
      continue;
    }
    if (axes.empty())
      TENON_CHECK(emit.requireAtLeast((extent - 1) * (extent - 1), 1,
                                      "without axes, a symbolic extent must not be 1"));
    to.push_back(extent);
  }
  return emit.reshape(x, to);
}

Result unsqueezeInRun(Emitter &emit, Node &node) {
  const Value x = node.input(0), list = TENON_TRY(listInput(emit, node, 1));
  const int64_t added = TENON_TRY(
      lengthOf(list, node.declaredRank() ? std::optional(*node.declaredRank() - rankOf(x)) : std::nullopt));
  const int64_t rank = rankOf(x) + added;
  const Value axes = TENON_TRY(emit.requireExtent(list, 0, added, "the axes must give the output's rank"));
  const Value isOld = TENON_TRY(spreadOverAxes(emit, emit.vector(Shape(added, 0)),
                                               TENON_TRY(resolveAxisList(emit, axes, rank)), Shape(rank, 1)));
  // Entry n of the table is the nth old extent, and entry 0 serves the new axes.
  const Term table = emit.concat({emit.vector({1}), emit.vector(shapeOf(x))}, 0);
  const Term extents = emit.gather(table, emit.mul(emit.make<tn::CumulateOp>(Sum, isOld, 0), isOld), 0);
  return emit.reshape(x, TENON_TRY(emit.bindExtents(extents, rank, "an extent is too large")));
}

Result unsqueeze(Emitter &emit, Node &node) {
  if (node.opset() < 13)
    TENON_CHECK(node.require("axes"));
  else if (!node.isStatic(1))
    return unsqueezeInRun(emit, node);
  const Extents given = TENON_TRY(node.integersFrom("axes", 1, 13));
  Extents axes = TENON_TRY(resolveAxes(given, rankOf(node.input(0)) + std::ssize(given)));
  llvm::sort(axes);
  Shape to = shapeOf(node.input(0));
  for (int64_t axis : axes)
    to.insert(to.begin() + axis, 1);
  return emit.reshape(node.input(0), to);
}

Result transpose(Emitter &emit, Node &node) {
  Extents reversed = axisRange(0, rankOf(node.input(0)));
  std::ranges::reverse(reversed);
  return emit.transpose(node.input(0), node.integers("perm", reversed));
}

Result expandInRun(Emitter &emit, Node &node, Value list) {
  const int64_t rank = std::max(TENON_TRY(lengthOf(list, node.declaredRank())), rankOf(node.input(0)));
  const Value x = TENON_TRY(emit.raiseRank(node.input(0), rank));
  const Dim missing = Dim(rank) - shapeOf(list)[0];
  constexpr std::string_view rankRule = "the shape's length must give the output's rank";
  TENON_CHECK(rank > rankOf(node.input(0)) ? emit.requireEqual(missing, 0, rankRule)
                                           : emit.requireAtLeast(missing, 0, rankRule));
  const Term given = emit.concat({emit.broadcast(emit.scalar(Int64, 1), {missing}), list}, 0);
  const Shape from = shapeOf(x);
  Shape to = TENON_TRY(emit.bindExtents(emit.select(emit.compare(Eq, given, 1.0), emit.vector(from), given),
                                        rank, "extents must not be negative"));
  auto entries = knownEntries(emit, list, missing.isStatic() ? rank - missing.value() : 0);
  entries.insert(entries.begin(), rank - entries.size(),
                 missing.isStatic() ? std::optional<Dim>(1) : std::nullopt);
  for (auto [target, extent, entry] : llvm::zip(to, from, entries)) {
    if (entry == Dim(1) || (extent.isStatic() && extent != 1)) {
      TENON_CHECK(emit.requireEqual(target, extent, "the shape must broadcast with the input's"));
      target = extent;
    } else if (entry && entry->isKnownNonNegative() && (extent == 1 || entry->isStatic())) {
      target = *entry;
    }
  }
  return emit.broadcast(x, to);
}

Result expand(Emitter &emit, Node &node) {
  const Value list = TENON_TRY(listInput(emit, node, 1));
  if (!emit.elementsOf(list))
    return expandInRun(emit, node, list);
  const Shape given = TENON_TRY(node.dimsInput(1));
  for (const Dim &extent : given)
    TENON_CHECK(emit.requireAtLeast(extent, 0, "extents must not be negative"));
  const Shape to = TENON_TRY(emit.commonShape(shapeOf(node.input(0)), given));
  for (auto [extent, target] : llvm::zip(llvm::reverse(given), llvm::reverse(to)))
    TENON_CHECK(
        emit.requireEqual((extent - 1) * (extent - target), 0, "the shape must broadcast with the input's"));
  return emit.broadcast(node.input(0), to);
}

} // namespace

Converters shapeConverters() {
  return {
      {"Expand", 8, 2, expand},       {"Flatten", 1, 1, flatten},     {"Reshape", 5, 2, reshape},
      {"Shape", 1, 1, shape},         {"Size", 1, 1, size},           {"Squeeze", 1, 1, squeeze},
      {"Transpose", 1, 1, transpose}, {"Unsqueeze", 1, 1, unsqueeze}, {"Unsqueeze", 13, 2, unsqueeze},
  };
}

} // namespace tenon::onnx
