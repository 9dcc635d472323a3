// Convolution and pooling.
#include "import/onnx/Converter.h"

namespace tenon::onnx {
namespace {

struct Window {
  Extents sizes, strides, dilations;
  Shape padLow, padHigh;
  bool ceilMode = false;

  Dim span(size_t axis) const { return Dim(sizes[axis] - 1) * dilations[axis] + 1; }
};

/// The upper limit keeps index arithmetic far from overflow.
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

/// Pads so that there are ceil(extent / stride) positions. An odd element goes last, or with `lower` first.
void padToSame(Window &window, llvm::ArrayRef<Dim> extents, bool lower) {
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    const int64_t stride = window.strides[axis];
    const Dim total = max((ceilDiv(extent, stride) - 1) * stride + window.span(axis) - extent, 0);
    window.padLow[axis] = floorDiv(lower ? total + 1 : total, 2);
    window.padHigh[axis] = total - window.padLow[axis];
  }
}

Error readPadding(Node &node, llvm::ArrayRef<Dim> extents, Window &window) {
  const size_t rank = extents.size();
  const Shape pads = toShape(TENON_TRY(readList(node, "pads", Extents(2 * rank, 0), 0)));
  const Shape low(pads.begin(), pads.begin() + rank), high(pads.begin() + rank, pads.end()), none(rank, 0);
  const std::string_view mode = node.text("auto_pad", "NOTSET");
  if (mode == "NOTSET" || mode.empty()) {
    window.padLow = low;
    window.padHigh = high;
    return Error::success();
  }
  window.padLow = window.padHigh = none;
  // The specification's formulas for these modes give one size with and without ceil_mode.
  window.ceilMode = false;
  if (mode == "SAME_UPPER" || mode == "SAME_LOWER")
    padToSame(window, extents, mode == "SAME_LOWER");
  else if (mode != "VALID")
    return badInput("auto_pad is '{}', but must be NOTSET, SAME_UPPER, SAME_LOWER or VALID", mode);
  if ((low != none || high != none) && (low != window.padLow || high != window.padHigh))
    return badInput("pads contradicts auto_pad {}", mode);
  return Error::success();
}

/// For an input with spatial axes. `sizes` stands in for kernel_shape if that is absent.
Expected<Window> readWindow(Emitter &emit, Node &node, const Extents &sizes, bool ceilMode) {
  const Shape shape = shapeOf(node.input(0));
  const llvm::ArrayRef<Dim> extents = llvm::ArrayRef(shape).drop_front(2);
  const Extents ones(extents.size(), 1);
  Window window{.ceilMode = ceilMode};
  window.sizes = TENON_TRY(readList(node, "kernel_shape", sizes, 1));
  window.strides = TENON_TRY(readList(node, "strides", ones, 1));
  window.dilations = TENON_TRY(readList(node, "dilations", ones, 1));
  TENON_CHECK(readPadding(node, extents, window));
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    const int64_t overhang = window.ceilMode ? window.strides[axis] - 1 : 0;
    TENON_CHECK(
        emit.requireAtLeast(extent + window.padLow[axis] + window.padHigh[axis], window.span(axis) - overhang,
                            fmt::format("the padded input must hold one window on axis {}", axis + 2)));
  }
  return window;
}

Result conv(Emitter &emit, Node &node) {
  Value x = node.input(0), bias = node.input(2);
  const Value weights = node.input(1);
  TENON_CHECK(checkFloat(x));
  TENON_CHECK(checkRankAtLeast(x, 3));
  if (rankOf(weights) != rankOf(x))
    return badInput("the weights {} and the input {} differ in rank", tn::describe(weights), tn::describe(x));
  const std::optional<Extents> weightShape = staticExtents(shapeOf(weights));
  if (!weightShape)
    return badInput("the weights {} need a static shape; fix it with --shape", tn::describe(weights));
  const Extents sizes(weightShape->begin() + 2, weightShape->end());
  const Window window = TENON_TRY(readWindow(emit, node, sizes, /*ceilMode=*/false));
  if (window.sizes != sizes)
    return badInput("kernel_shape is {}, but the weights are {}", formatExtents(window.sizes),
                    tn::describe(weights));
  const int64_t groups = node.integer("group", 1);
  if (!shapeOf(x)[1].isStatic())
    x = TENON_TRY(emit.requireExtent(x, 1, Dim((*weightShape)[1]) * groups,
                                     "the input's channels must match the weights"));
  if (bias)
    bias = TENON_TRY(
        emit.requireShape(bias, {(*weightShape)[0]}, "the bias needs an entry for each output channel"));
  return emit.make<tn::ConvOp>(x, weights, bias, window.strides, window.dilations, emit.dims(window.padLow),
                               emit.dims(window.padHigh), groups, /*output_block=*/0);
}

Result pool(Emitter &emit, Node &node, tn::PoolKind kind, bool countPadding) {
  const Value x = node.input(0);
  TENON_CHECK(checkRankAtLeast(x, 3));
  TENON_CHECK(node.require("kernel_shape"));
  const Window window = TENON_TRY(readWindow(emit, node, Extents(rankOf(x) - 2, 1), node.flag("ceil_mode")));
  return emit.make<tn::PoolOp>(kind, x, window.sizes, window.strides, window.dilations,
                               emit.dims(window.padLow), emit.dims(window.padHigh), window.ceilMode,
                               countPadding);
}

Result maxPool(Emitter &emit, Node &node) {
  node.ignore("storage_order"); // It concerns only the second output.
  return pool(emit, node, tn::PoolKind::Max, false);
}

Result averagePool(Emitter &emit, Node &node) {
  return pool(emit, node, tn::PoolKind::Average, node.flag("count_include_pad"));
}

} // namespace

Converters windowConverters() {
  return {
      {"AveragePool", 1, 1, averagePool},
      {"Conv", 1, 2, conv},
      {"MaxPool", 1, 1, maxPool},
  };
}

} // namespace tenon::onnx
