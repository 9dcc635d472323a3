// Operators that read a shape, or give the same elements another.
#include "import/onnx/Converter.h"

namespace tenon::onnx {
namespace {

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
  // A symbolic entry is taken as a plain extent, so a run in which it has a special value is refused.
  const bool zeroIsPlain = allowZero || (inputExtent && *inputExtent == entry);
  TENON_CHECK(emit.requireAtLeast(entry, zeroIsPlain ? 0 : 1, "the new extents must be positive"));
  return entry;
}

Result reshape(Emitter &emit, Node &node) {
  const Shape from = shapeOf(node.input(0));
  Shape to = TENON_TRY(node.dimsInput(1));
  const bool allowZero = node.flag("allowzero");
  if (llvm::count(to, -1) > 1)
    return badInput("at most one entry of the shape may be -1");
  Dim *inferred = nullptr;
  for (auto [axis, entry] : llvm::enumerate(to)) {
    if (entry == -1) {
      inferred = &entry;
      entry = 1;
    } else {
      entry = TENON_TRY(resolveExtent(emit, entry, axis < from.size() ? &from[axis] : nullptr, allowZero));
    }
  }
  if (inferred) {
    TENON_CHECK(checkTractable(to));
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

Result squeeze(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  const Extents given = TENON_TRY(node.integersFrom("axes", 1, 13));
  const Extents axes = TENON_TRY(resolveAxes(given, rankOf(x)));
  const Shape from = shapeOf(x);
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

Result unsqueeze(Emitter &emit, Node &node) {
  if (node.opset() < 13)
    TENON_CHECK(node.require("axes"));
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

Result expand(Emitter &emit, Node &node) {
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
