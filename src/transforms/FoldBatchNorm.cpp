#include "support/Planted.h"
#include "transforms/Passes.h"
#include "transforms/Rewriting.h"

#include <cmath>

namespace tenon::transforms {

#define GEN_PASS_DEF_FOLDBATCHNORM
#include <transforms/Passes.h.inc>

namespace {

using namespace tn;
using mlir::Value;

/// Each fold copies the weights and the names of the nodes before it.
constexpr size_t maxFoldedNodes = 64;

/// `input * scale + shift`, with one of each for a channel.
struct ChannelAffine {
  Value input;
  std::vector<double> scale, shift;
};

std::optional<std::vector<double>> valuesByChannel(Value value, int64_t channels) {
  const std::optional<Tensor> tensor = constantValue(value);
  if (!tensor)
    return std::nullopt;
  if (tensor->size() != 1 &&
      (tensor->size() != channels || tensor->rank() < 2 || tensor->shape()[1] != channels))
    return std::nullopt;
  std::vector<double> values;
  values.reserve(channels);
  for (int64_t channel = 0; channel < channels; ++channel)
    values.push_back(tensor->getDouble(tensor->size() == 1 ? 0 : channel));
  return values;
}

std::optional<ChannelAffine> matchBatchNorm(BatchNormOp norm) {
  const auto scale = constantValue(norm.getScale());
  const auto bias = constantValue(norm.getBias());
  const auto mean = constantValue(norm.getMean());
  const auto variance = constantValue(norm.getVariance());
  if (!scale || !bias || !mean || !variance)
    return std::nullopt;
  ChannelAffine affine{norm.getInput(), {}, {}};
  const double epsilon = planted("epsilon-forgotten", norm) ? 0 : norm.getEpsilon().convertToDouble();
  for (int64_t channel = 0; channel < scale->size(); ++channel) {
    affine.scale.push_back(scale->getDouble(channel) / std::sqrt(variance->getDouble(channel) + epsilon));
    affine.shift.push_back(bias->getDouble(channel) - mean->getDouble(channel) * affine.scale.back());
  }
  return affine;
}

std::optional<ChannelAffine> matchArithmetic(BinaryOp binary) {
  const BinaryKind kind = binary.getKind();
  const bool swapped = isConstant(binary.getLhs()) && (kind == BinaryKind::Add || kind == BinaryKind::Mul);
  const Value input = swapped ? binary.getRhs() : binary.getLhs();
  auto conv = input.getDefiningOp<ConvOp>();
  if (!conv || input.getType() != binary.getType())
    return std::nullopt;
  const int64_t channels = conv.outputChannels();
  auto values = valuesByChannel(swapped ? binary.getLhs() : binary.getRhs(), channels);
  if (!values)
    return std::nullopt;
  if (kind == BinaryKind::Sub)
    llvm::transform(*values, values->begin(), std::negate{});
  if (kind == BinaryKind::Add || kind == BinaryKind::Sub)
    return ChannelAffine{input, std::vector<double>(channels, 1), *values};
  if (kind == BinaryKind::Mul)
    return ChannelAffine{input, *values, std::vector<double>(channels, 0)};
  return std::nullopt;
}

Tensor scaleFilters(const Tensor &weights, llvm::ArrayRef<double> scale) {
  const Tensor source = weights.aligned();
  Tensor scaled(ElementType::Float32, weights.shape());
  const auto from = source.elements<float>();
  const auto to = scaled.mutableElements<float>();
  const size_t filterSize = from.size() / scale.size();
  for (size_t channel = 0; channel < scale.size(); ++channel)
    for (size_t index = channel * filterSize; index < (channel + 1) * filterSize; ++index)
      to[index] = static_cast<float>(from[index] * scale[channel]);
  return scaled;
}

Value foldIntoConv(Builder &builder, ChannelAffine affine) {
  auto conv = affine.input.getDefiningOp<ConvOp>();
  if (!conv || !conv->hasOneUse() || conv.getOutputBlock() != 0 || conv.getBf16() ||
      elementTypeOf(conv) != ElementType::Float32 || !isConstant(conv.getWeights()) ||
      (conv.getBias() && !isConstant(conv.getBias())))
    return {};
  if (auto nodes = mlir::dyn_cast<mlir::FusedLoc>(conv.getLoc());
      nodes && nodes.getLocations().size() >= maxFoldedNodes)
    return {};
  // Times a zero weight, an infinite scale would make a NaN that the model does not.
  if (!llvm::all_of(affine.scale, [](double scale) { return std::isfinite(static_cast<float>(scale)); }))
    return {};

  alsoCredit(builder, conv);
  if (const auto bias = conv.getBias() ? constantValue(conv.getBias()) : std::nullopt)
    for (int64_t channel = 0; channel < bias->size(); ++channel)
      affine.shift[channel] += bias->getDouble(channel) * affine.scale[channel];
  Value weights = conv.getWeights();
  if (llvm::any_of(affine.scale, [](double scale) { return scale != 1; }))
    weights = builder.constant(scaleFilters(*constantValue(weights), affine.scale));
  const Value bias =
      builder.constant(Tensor::fromDoubles(ElementType::Float32, {conv.outputChannels()}, affine.shift));
  return builder.remake(conv, {conv.getInput(), weights, bias});
}

struct FoldBatchNorm : impl::FoldBatchNormBase<FoldBatchNorm> {
  void runOnOperation() override {
    rewriteEach(getOperation(), [](Builder &builder, mlir::Operation *op) {
      std::optional<ChannelAffine> affine;
      if (auto norm = mlir::dyn_cast<BatchNormOp>(op))
        affine = matchBatchNorm(norm);
      else if (auto binary = mlir::dyn_cast<BinaryOp>(op))
        affine = matchArithmetic(binary);
      return affine ? foldIntoConv(builder, std::move(*affine)) : Value();
    });
  }
};

} // namespace
} // namespace tenon::transforms
