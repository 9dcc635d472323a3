// Convolutions and products, in the forms that runtimes fuse into integer kernels.
#include "export/GraphWriter.h"
#include "ir/Quantised.h"

#include <cmath>

namespace tenon::exporting {
namespace {

using enum ElementType;
using mlir::Value;

std::string convert(GraphWriter &writer, const char *type, const tn::Conversion &conversion) {
  const tn::Quantisation &quantisation = conversion.quantisation;
  return writer.node(
      type, {writer.nameOf(conversion.source),
             writer.constant(Tensor::fromDoubles(Float32, {}, {quantisation.scale})),
             writer.constant(Tensor::fromIntegers(quantisation.type, {}, {quantisation.zeroPoint}))});
}

std::string dequantised(GraphWriter &writer, const Tensor &whole, llvm::ArrayRef<double> scales,
                        int64_t axis) {
  const Extents shape{std::ssize(scales)};
  return writer.node("DequantizeLinear",
                     {writer.constant(whole), writer.constant(Tensor::fromDoubles(Float32, shape, scales)),
                      writer.constant(Tensor(whole.type(), shape))},
                     {{"axis", axis}});
}

/// The weights and the bias as whole numbers, if the input is quantised and the weights lie on an int8 grid.
std::optional<std::vector<std::string>> wholeOperands(GraphWriter &writer, Value input, const Tensor &weights,
                                                      int64_t axis, const std::optional<Tensor> &bias) {
  // Leaves room in int32 for the sums.
  constexpr double largestBias = 1 << 30;
  const std::optional<tn::Conversion> quantised = tn::matchDequantise(input);
  const std::optional<tn::Grid> grid = quantised ? tn::recoverGrid(weights, axis) : std::nullopt;
  if (!grid || llvm::any_of(grid->steps.elements<int32_t>(),
                            [](int32_t step) { return step != static_cast<int8_t>(step); }))
    return std::nullopt;
  const int64_t channels = weights.shape()[axis], inner = elementCount(weights.shape().drop_front(axis + 1));
  const std::span<const int32_t> steps = grid->steps.elements<int32_t>();
  std::vector<bool> used(channels);
  for (int64_t index = 0; index < std::ssize(steps); ++index)
    if (steps[index] != 0)
      used[index / inner % channels] = true;

  // The bias counts in steps of the two scales' product, so a channel whose weights are all but zero gets the
  // scale that its bias needs.
  std::vector<double> scales(grid->scales.begin(), grid->scales.end()), biasScales(channels),
      biasSteps(channels);
  for (int64_t channel = 0; bias && channel < channels; ++channel) {
    const double inputScale = quantised->quantisation.scale, shift = bias->getDouble(channel);
    if (const auto least = static_cast<float>(std::abs(shift) / inputScale / largestBias);
        std::isnormal(least) && (!used[channel] || scales[channel] < least))
      scales[channel] = least;
    biasScales[channel] = static_cast<float>(inputScale * scales[channel]);
    biasSteps[channel] = std::rint(shift / biasScales[channel]);
  }
  if (!llvm::all_of(biasSteps, [](double count) { return std::abs(count) <= INT32_MAX; }))
    return std::nullopt;
  Tensor whole(Int8, weights.shape());
  for (const auto [index, step] : llvm::enumerate(whole.mutableElements<int8_t>())) {
    const size_t channel = index / inner % channels;
    step = static_cast<int8_t>(std::lrint(steps[index] * (grid->scales[channel] / scales[channel])));
  }
  std::vector operands{writer.nameOf(input), dequantised(writer, whole, scales, axis)};
  if (bias)
    operands.push_back(dequantised(writer, Tensor::fromDoubles(Int32, {channels}, biasSteps), biasScales, 0));
  return operands;
}

Error checkPlain(mlir::Operation *product) {
  if (product->hasAttr("bf16"))
    return badInput("a product in bfloat16");
  if (tn::elementTypeOf(product->getOperand(0)) != tn::elementTypeOf(product->getOperand(1)))
    return badInput("a product of two element types");
  return Error::success();
}

Expected<std::string> writeConv(GraphWriter &writer, tn::ConvOp conv) {
  TENON_CHECK(checkPlain(conv));
  if (!isFloat(tn::elementTypeOf(conv)) || conv.inputBlock() != 0 || conv.getOutputBlock() != 0)
    return badInput("a convolution of integers, or in the blocked layout");
  const std::optional<Tensor> weights = tn::constantValue(conv.getWeights());
  const std::optional<Tensor> bias = conv.getBias() ? tn::constantValue(conv.getBias()) : std::nullopt;
  std::vector<std::string> operands;
  if (weights && (bias || !conv.getBias()))
    operands = wholeOperands(writer, conv.getInput(), *weights, 0, bias).value_or(operands);
  if (operands.empty())
    for (const Value operand : conv->getOperands())
      operands.push_back(writer.nameOf(operand));

  Attributes attributes{{"kernel_shape", conv.window().vec()},
                        {"strides", conv.getStrides().vec()},
                        {"dilations", conv.getDilations().vec()},
                        {"group", conv.groupCount()}};
  Shape pads = conv.getPadLow().getValues();
  pads.append(conv.getPadHigh().getValues());
  if (const auto fixed = staticExtents(pads)) {
    attributes["pads"] = llvm::ArrayRef(*fixed).vec();
  } else {
    pads.insert(pads.begin() + std::ssize(conv.window()), 2, Dim(0));
    pads.insert(pads.begin(), 2, Dim(0));
    operands.front() = writer.node("Pad", {operands.front(), writer.vector(pads)});
  }
  return writer.node("Conv", std::move(operands), std::move(attributes));
}

/// Only a product of two matrices may have a bias.
Expected<std::string> writeMatMul(GraphWriter &writer, tn::MatMulOp matmul,
                                  const std::optional<Tensor> &bias) {
  TENON_CHECK(checkPlain(matmul));
  const bool transposed = matmul.getTransposeRhs();
  int64_t rank = tn::rankOf(matmul.getRhs());
  std::vector operands{writer.nameOf(matmul.getLhs()), writer.nameOf(matmul.getRhs())};
  if (bias)
    operands.push_back(writer.constant(*bias));
  if (const auto weights = tn::constantValue(matmul.getRhs());
      weights && elementCount(weights->shape().drop_back(2)) == 1) {
    const Tensor matrix = weights->reshaped(weights->shape().take_back(2));
    operands[1] = writer.constant(matrix);
    operands = wholeOperands(writer, matmul.getLhs(), matrix, transposed ? 0 : 1, bias).value_or(operands);
    rank = 2;
  }
  if (tn::rankOf(matmul.getLhs()) == 2 && isFloat(tn::elementTypeOf(matmul)))
    return writer.node("Gemm", std::move(operands), {{"transB", int64_t{transposed}}});
  if (transposed) {
    std::vector<int64_t> order(llvm::seq(rank).begin(), llvm::seq(rank).end());
    std::swap(order[rank - 1], order[rank - 2]);
    operands[1] = writer.node("Transpose", {operands[1]}, {{"perm", order}});
  }
  return writer.node("MatMul", std::move(operands));
}

Expected<std::string> writeBiased(GraphWriter &writer, tn::BinaryOp add) {
  const bool swapped = tn::isConstant(add.getLhs());
  auto matmul = add->getOperand(swapped ? 1 : 0).getDefiningOp<tn::MatMulOp>();
  const std::optional<Tensor> bias = tn::constantValue(add->getOperand(swapped ? 0 : 1));
  if (add.getKind() != tn::BinaryKind::Add || !matmul || !matmul->hasOneUse() || !bias || bias->rank() != 2 ||
      !isFloat(bias->type()) || bias->shape()[0] != 1 ||
      tn::shapeOf(matmul.getResult()).back() != bias->size())
    return "";
  writer.begin(matmul);
  return writeMatMul(writer, matmul, bias->reshaped({bias->size()}));
}

} // namespace

Expected<std::string> writeLayer(GraphWriter &writer, mlir::Operation *op) {
  if (const auto conversion = tn::matchQuantise(op->getResult(0)))
    return convert(writer, "QuantizeLinear", *conversion);
  if (const auto conversion = tn::matchDequantise(op->getResult(0)))
    return convert(writer, "DequantizeLinear", *conversion);
  if (auto conv = mlir::dyn_cast<tn::ConvOp>(op))
    return writeConv(writer, conv);
  if (auto matmul = mlir::dyn_cast<tn::MatMulOp>(op))
    return writeMatMul(writer, matmul, std::nullopt);
  if (auto binary = mlir::dyn_cast<tn::BinaryOp>(op))
    return writeBiased(writer, binary);
  return "";
}

} // namespace tenon::exporting
