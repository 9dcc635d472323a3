#include "import/onnx/operators/Window.h"

namespace tenon::onnx {
namespace {

/// Pads so that there are ceil(extent / stride) positions. An odd element goes last, or with `lower` first.
void padToSame(Window &window, llvm::ArrayRef<Dim> extents, bool lower) {
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    const int64_t stride = window.strides[axis];
    const Dim total = max((ceilDiv(extent, stride) - 1) * stride + window.span(axis) - extent, 0);
    window.padLow[axis] = floorDiv(lower ? total + 1 : total, 2);
    window.padHigh[axis] = total - window.padLow[axis];
  }
}

Error applyAutoPad(AutoPad mode, llvm::ArrayRef<Dim> extents, Window &window) {
  const Shape low = window.padLow, high = window.padHigh, none(extents.size(), 0);
  window.padLow = window.padHigh = none;
  // The specification's formulas for these modes give one size with and without ceil_mode.
  window.ceilMode = false;
  if (mode != AutoPad::Valid)
    padToSame(window, extents, mode == AutoPad::SameLower);
  if ((low != none || high != none) && (low != window.padLow || high != window.padHigh))
    return badInput("pads contradicts auto_pad");
  return Error::success();
}

/// [K, P]: the row-major index into `canvas` of each element of each patch.
Result patchIndices(Emitter &emit, const Window &window, llvm::ArrayRef<Dim> positions,
                    llvm::ArrayRef<Dim> canvas) {
  Value indices = TENON_TRY(patchCoordinates(emit, window, positions, 0));
  for (size_t axis = 1; axis < window.rank(); ++axis)
    indices = TENON_TRY(emit.add(emit.mul(indices, emit.scalarOf(canvas[axis])),
                                 patchCoordinates(emit, window, positions, axis)));
  return indices;
}

} // namespace

Shape Window::padded(llvm::ArrayRef<Dim> extents) const {
  Shape result;
  for (auto [extent, low, high] : llvm::zip(extents, padLow, padHigh))
    result.push_back(extent + low + high);
  return result;
}

Shape Window::positions(llvm::ArrayRef<Dim> extents) const {
  Shape result = padded(extents);
  for (size_t axis = 0; axis < rank(); ++axis) {
    const Dim slack = result[axis] - span(axis), rounded = ceilDiv(slack, strides[axis]) + 1;
    const Dim startsInInput = ceilDiv(extents[axis] + padLow[axis], strides[axis]);
    result[axis] =
        ceilMode ? max(rounded - 1, min(rounded, startsInInput)) : floorDiv(slack, strides[axis]) + 1;
  }
  return result;
}

Window Window::withOverhangPadded() const {
  Window result = *this;
  if (std::exchange(result.ceilMode, false))
    for (size_t axis = 0; axis < rank(); ++axis)
      result.padHigh[axis] = padHigh[axis] + strides[axis] - 1;
  return result;
}

// The upper limit keeps index arithmetic far from overflow.
Expected<Extents> readList(Node &node, Name attribute, const Extents &fallback, int64_t least) {
  Extents values = node.integers(attribute, fallback);
  if (values.size() != fallback.size())
    return badInput("{} has {} entries, but needs {}", attribute, values.size(), fallback.size());
  for (int64_t value : values)
    if (value < least || value > INT32_MAX)
      return badInput("{} holds {}, but its entries must be at least {} and below 2^31", attribute, value,
                      least);
  return values;
}

Expected<AutoPad> readAutoPad(Node &node) {
  const std::string_view mode = node.text("auto_pad", "NOTSET");
  if (mode == "NOTSET" || mode.empty())
    return AutoPad::None;
  if (mode == "SAME_UPPER")
    return AutoPad::SameUpper;
  if (mode == "SAME_LOWER")
    return AutoPad::SameLower;
  if (mode == "VALID")
    return AutoPad::Valid;
  return badInput("auto_pad is '{}', but must be NOTSET, SAME_UPPER, SAME_LOWER or VALID", mode);
}

Expected<Shape> readKernelShape(Node &node, size_t rank) {
  TENON_CHECK(node.require("kernel_shape"));
  return toShape(TENON_TRY(readList(node, "kernel_shape", Extents(rank, 1), 1)));
}

Expected<Window> readExplicitWindow(Node &node, llvm::ArrayRef<Dim> sizes) {
  const size_t rank = sizes.size();
  Window window{.sizes = Shape(sizes)};
  window.strides = TENON_TRY(readList(node, "strides", Extents(rank, 1), 1));
  window.dilations = TENON_TRY(readList(node, "dilations", Extents(rank, 1), 1));
  const Shape pads = toShape(TENON_TRY(readList(node, "pads", Extents(2 * rank, 0), 0)));
  window.padLow.assign(pads.begin(), pads.begin() + rank);
  window.padHigh.assign(pads.begin() + rank, pads.end());
  return window;
}

Expected<Window> readWindow(Emitter &emit, Node &node, llvm::ArrayRef<Dim> extents, llvm::ArrayRef<Dim> sizes,
                            bool ceilMode) {
  Window window = TENON_TRY(readExplicitWindow(node, sizes));
  window.ceilMode = ceilMode;
  if (const AutoPad mode = TENON_TRY(readAutoPad(node)); mode != AutoPad::None)
    TENON_CHECK(applyAutoPad(mode, extents, window));
  TENON_CHECK(requireFit(emit, window, extents));
  return window;
}

Error requireFit(Emitter &emit, const Window &window, llvm::ArrayRef<Dim> extents) {
  const Shape padded = window.padded(extents);
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t overhang = window.ceilMode ? window.strides[axis] - 1 : 0;
    TENON_CHECK(
        emit.requireAtLeast(padded[axis], window.span(axis) - overhang,
                            fmt::format("the padded input must hold one window on axis {}", axis + 2)));
  }
  return Error::success();
}

Result crop(Emitter &emit, Value input, llvm::ArrayRef<Dim> starts, llvm::ArrayRef<Dim> sizes) {
  const Shape shape = withSpatialShape(input, sizes);
  if (shape == shapeOf(input))
    return input;
  return emit.make<tn::SliceOp>(input, emit.dims(joined({0, 0}, starts)), emit.dims(shape),
                                Extents(shape.size(), 1));
}

Result patchCoordinates(Emitter &emit, const Window &window, llvm::ArrayRef<Dim> positions, size_t axis) {
  auto multiples = [&](llvm::ArrayRef<Dim> grid, int64_t step, llvm::ArrayRef<Dim> shape) {
    return emit.reshape(emit.mul(emit.iota(grid, static_cast<int64_t>(axis)), static_cast<double>(step)),
                        shape);
  };
  return emit.add(multiples(window.sizes, window.dilations[axis], {product(window.sizes), 1}),
                  multiples(positions, window.strides[axis], {1, product(positions)}));
}

Result gatherPatches(Emitter &emit, Value input, const Window &window, double fill) {
  const Shape positions = window.positions(spatialShape(input));
  const Value padded =
      TENON_TRY(emit.make<tn::PadOp>(tn::PadKind::Constant, input, emit.scalar(elementTypeOf(input), fill),
                                     emit.dims(joined({0, 0}, window.padLow)),
                                     emit.dims(joined({0, 0}, window.withOverhangPadded().padHigh))));
  const Shape canvas = spatialShape(padded);
  return emit.gather(emit.reshape(padded, withSpatialShape(input, {product(canvas)})),
                     patchIndices(emit, window, positions, canvas), 2);
}

Result sumPatches(Emitter &emit, Value patches, const Window &window, llvm::ArrayRef<Dim> positions,
                  llvm::ArrayRef<Dim> canvas) {
  const Shape shape = shapeOf(patches);
  const Dim planes = shape[0] * shape[1], count = shape[2] * shape[3];
  const Value terms =
      TENON_TRY(elementTypeOf(patches) == ElementType::Bool ? emit.cast(patches, ElementType::Int32)
                                                            : emit.widen(patches));
  const Value updates = TENON_TRY(emit.transpose(emit.reshape(terms, {planes, count}), {1, 0}));
  const Value indices = TENON_TRY(emit.reshape(patchIndices(emit, window, positions, canvas), {count}));
  const Value zeros =
      TENON_TRY(emit.broadcast(emit.scalar(elementTypeOf(terms), 0), {product(canvas), planes}));
  const Value sums = TENON_TRY(emit.make<tn::ScatterOp>(tn::ScatterKind::Add, zeros, indices, updates));
  return emit.reshape(emit.cast(emit.transpose(sums, {1, 0}), elementTypeOf(patches)),
                      withSpatialShape(patches, canvas));
}

} // namespace tenon::onnx
