#include "ir/ShapeRules.h"

namespace tenon::tn {
namespace {

struct Window {
  llvm::ArrayRef<int64_t> sizes, strides, dilations;
  llvm::ArrayRef<Dim> padLow, padHigh;
  bool ceilMode = false;
};

/// Replaces the spatial extents of `shape`, which start at axis 2, by the number of window positions.
Error slideWindow(const Window &window, Shape &shape) {
  const size_t rank = window.sizes.size();
  if (rank == 0 || shape.size() < rank + 2)
    return badInput("a window over {} spatial axes does not suit an input of shape {}", rank,
                    formatShape(shape));
  TENON_CHECK(checkCount("strides", window.strides.size(), rank));
  TENON_CHECK(checkCount("dilations", window.dilations.size(), rank));
  TENON_CHECK(checkCount("pad_low", window.padLow.size(), rank));
  TENON_CHECK(checkCount("pad_high", window.padHigh.size(), rank));
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t stride = window.strides[axis];
    if (window.sizes[axis] < 1 || stride < 1 || window.dilations[axis] < 1)
      return badInput("window sizes, strides and dilations must be positive");
    if (isNegativeNumber(window.padLow[axis]) || isNegativeNumber(window.padHigh[axis]))
      return badInput("pads must not be negative");
    const Dim inputEnd = shape[axis + 2] + window.padLow[axis];
    const Dim padded = inputEnd + window.padHigh[axis];
    const Dim span = Dim(window.sizes[axis] - 1) * window.dilations[axis] + 1;
    Dim positions = floorDiv(padded - span, stride) + 1;
    if (window.ceilMode) {
      const Dim rounded = ceilDiv(padded - span, stride) + 1;
      positions = max(rounded - 1, min(rounded, ceilDiv(inputEnd, stride)));
    }
    if (isNegativeNumber(positions - 1))
      return badInput("a window of {} does not fit the padded extent {} of axis {}", span.str(), padded.str(),
                      axis + 2);
    shape[axis + 2] = positions;
  }
  return Error::success();
}

Error checkVector(std::string_view what, mlir::Value vector, mlir::Value input, const Dim &length) {
  TENON_CHECK(checkSameElements(input, vector));
  if (shapeOf(vector) != Shape{length})
    return badInput("the {} must be a vector of {}, not {}", what, length.str(), describe(vector));
  return Error::success();
}

Error checkFactors(mlir::Value input, mlir::Value weights, bool bf16) {
  if (!bf16 && mlirElementOf(input).isInteger(8) && elementTypeOf(weights) == ElementType::Int32)
    return Error::success();
  if (!bf16)
    return checkSameElements(input, weights);
  if (!mlirElementOf(input).isBF16() || !mlirElementOf(weights).isF32())
    return badInput("`bf16` multiplies bfloat16 by float32, not {} by {}", describe(input),
                    describe(weights));
  return Error::success();
}

} // namespace

Expected<mlir::RankedTensorType> ConvOp::inferType() {
  TENON_CHECK(checkNumeric(getInput()));
  TENON_CHECK(checkFactors(getInput(), getWeights(), getBf16()));
  if (getZeroPoint() != 0 &&
      (!mlirElementOf(getInput()).isInteger(8) || !mlirElementOf(getWeights()).isInteger(32)))
    return badInput("`zero_point` needs an 8-bit input and int32 weights, not {} and {}",
                    describe(getInput()), describe(getWeights()));
  if (const int64_t lowest = isSignedInteger(elementTypeOf(getInput())) ? INT8_MIN : 0;
      getZeroPoint() - lowest > UINT8_MAX)
    return badInput("the zero point {} is not a value of {}", static_cast<int64_t>(getZeroPoint()),
                    describe(getInput()));
  const int64_t extraAxes = rankOf(getInput()) - rankOf(getWeights());
  if (!getWeights().getType().hasStaticShape() || rankOf(getWeights()) < 3 || extraAxes < 0 ||
      extraAxes > 1 || (extraAxes == 1 && inputBlock() < 1))
    return badInput("the weights {} do not suit the input {}", describe(getWeights()), describe(getInput()));
  if (groupCount() < 1 || groupCount() > outputChannels() || outputChannels() % groupCount() != 0)
    return badInput("{} output channels cannot form {} groups", outputChannels(), groupCount());
  Shape shape = shapeOf(getInput());
  if (extraAxes == 1)
    shape.pop_back();
  if (shape[1] != ceilDiv(inputChannels(), std::max<int64_t>(inputBlock(), 1)))
    return badInput("the weights {} in {} group(s) need {} input channels, but the input is {}",
                    describe(getWeights()), groupCount(), inputChannels(), describe(getInput()));
  if (getBias())
    TENON_CHECK(checkVector("bias", getBias(), getWeights(), outputChannels()));
  TENON_CHECK(slideWindow(
      {window(), getStrides(), getDilations(), getPadLow().getValues(), getPadHigh().getValues()}, shape));
  shape[1] = outputChannels();
  if (const auto block = static_cast<int64_t>(getOutputBlock())) {
    shape[1] = ceilDiv(shape[1], block);
    shape.emplace_back(block);
  }
  return checkedTensorType(shape, mlirElementOf(getWeights()));
}

Expected<mlir::RankedTensorType> PoolOp::inferType() {
  TENON_CHECK(getKind() == PoolKind::Max ? checkNumeric(getInput()) : checkFloat(getInput()));
  Shape shape = shapeOf(getInput());
  TENON_CHECK(slideWindow({getWindow(), getStrides(), getDilations(), getPadLow().getValues(),
                           getPadHigh().getValues(), getCeilMode()},
                          shape));
  return checkedTensorType(shape, mlirElementOf(getInput()));
}

Expected<mlir::RankedTensorType> MatMulOp::inferType() {
  TENON_CHECK(checkNumeric(getLhs()));
  TENON_CHECK(checkFactors(getLhs(), getRhs(), getBf16()));
  Shape shape = shapeOf(getLhs());
  Shape right = shapeOf(getRhs());
  const size_t rank = shape.size();
  auto mismatch = [&] {
    return badInput("cannot multiply {} by {}", describe(getLhs()), describe(getRhs()));
  };
  if (rank < 2 || right.size() != rank)
    return mismatch();
  if (getTransposeRhs())
    std::swap(right[rank - 2], right[rank - 1]);
  if (shape[rank - 1] != right[rank - 2])
    return mismatch();
  shape[rank - 1] = right[rank - 1];
  for (size_t axis = 0; axis + 2 < rank; ++axis) {
    const std::optional<Dim> extent = broadcastExtent(shape[axis], right[axis]);
    if (!extent)
      return mismatch();
    shape[axis] = *extent;
  }
  return checkedTensorType(shape, mlirElementOf(getRhs()));
}

Expected<mlir::RankedTensorType> ReduceOp::inferType() {
  TENON_CHECK(checkComputable(getInput()));
  if (getKind() != ReduceKind::Max && getKind() != ReduceKind::Min)
    TENON_CHECK(checkNumeric(getInput()));
  const llvm::ArrayRef<int64_t> axes = getAxes();
  if (axes.empty() || std::ranges::adjacent_find(axes, std::greater_equal{}) != axes.end())
    return badInput("needs one or more distinct axes in ascending order, not [{}]",
                    fmt::join(getAxes(), ", "));
  Shape shape = shapeOf(getInput());
  for (int64_t axis : getAxes()) {
    TENON_CHECK(checkAxis(axis, getInput()));
    shape[axis] = 1;
  }
  return tensorType(shape, mlirElementOf(getInput()));
}

Expected<mlir::RankedTensorType> SoftmaxOp::inferType() {
  TENON_CHECK(checkFloat(getInput()));
  TENON_CHECK(checkAxis(static_cast<int64_t>(getAxis()), getInput()));
  return getInput().getType();
}

Expected<mlir::RankedTensorType> BatchNormOp::inferType() {
  TENON_CHECK(checkFloat(getInput()));
  TENON_CHECK(checkAxis(1, getInput()));
  const Dim channels = shapeOf(getInput())[1];
  TENON_CHECK(checkVector("scale", getScale(), getInput(), channels));
  TENON_CHECK(checkVector("bias", getBias(), getInput(), channels));
  TENON_CHECK(checkVector("mean", getMean(), getInput(), channels));
  TENON_CHECK(checkVector("variance", getVariance(), getInput(), channels));
  return getInput().getType();
}

} // namespace tenon::tn
