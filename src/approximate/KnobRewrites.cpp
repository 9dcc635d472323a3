#include "approximate/KnobRewrites.h"

#include "approximate/PartialConv.h"
#include "transforms/Rewriting.h"

#include <llvm/Support/xxhash.h>

namespace tenon {
namespace {

using namespace tn;
using mlir::Value;

bool overflowsFloat16(const Tensor &weights, double factor) {
  constexpr double firstOverflow = 65520;
  const Tensor aligned = weights.aligned();
  return llvm::any_of(aligned.elements<float>(), [&](float weight) {
    return std::isfinite(weight) && std::abs(weight) * factor >= firstOverflow;
  });
}

bool isPlainFloat32(mlir::Operation *product) {
  auto conv = mlir::dyn_cast<ConvOp>(product);
  return elementTypeOf(product->getOperand(0)) == ElementType::Float32 &&
         (!conv || (conv.inputBlock() == 0 && conv.getOutputBlock() == 0));
}

} // namespace

bool needsRewrite(const Knobs &knobs) {
  return knobs.skipping != 0 || knobs.precision == Precision::Bf16 || knobs.precision == Precision::Fp16;
}

std::optional<std::string> whyUnsuited(mlir::Operation *product, const Knobs &knobs) {
  if (knobs == Knobs())
    return std::nullopt;
  if (!mlir::isa_and_present<ConvOp, MatMulOp>(product))
    return "only convolutions and matrix products have knobs";
  const std::optional<Tensor> weights = constantValue(product->getOperand(1));
  if (!weights || weights->type() != ElementType::Float32 || !isPlainFloat32(product))
    return "knobs need a float32 input and constant float32 weights";
  const std::optional<Skipping> skipping = skippingNumbered(knobs.skipping);
  const bool samples = skipping && skipping->kind == Skipping::FilterElements;
  if (knobs.precision == Precision::Fp16 &&
      overflowsFloat16(*weights, samples ? samplingFactor(*skipping) : 1))
    return "a weight is too large for float16";
  if (!skipping)
    return std::nullopt;
  auto conv = mlir::dyn_cast<ConvOp>(product);
  if (!conv)
    return "only convolutions can be perforated or sampled";
  return samples ? whyNotSampled(conv, *skipping) : whyNotPerforated(conv, *skipping);
}

Value buildWithKnobs(Builder &builder, mlir::Operation *product, const Knobs &knobs) {
  if (const std::optional<Skipping> skipping = skippingNumbered(knobs.skipping)) {
    auto conv = mlir::cast<ConvOp>(product);
    return skipping->kind == Skipping::FilterElements
               ? sampleFilters(builder, conv, *skipping, knobs.precision)
               : perforate(builder, conv, *skipping, knobs.precision);
  }
  llvm::SmallVector<Value> operands(product->getOperands());
  for (Value &factor : llvm::MutableArrayRef(operands).take_front(2))
    factor = roundedTo(builder, factor, knobs.precision);
  return builder.remake(product, operands);
}

std::string weightsFingerprint(llvm::ArrayRef<Layer> layers) {
  uint64_t sum = 0;
  for (const Layer &layer : layers)
    if (const auto weights = layer.product ? constantValue(layer.product->getOperand(1)) : std::nullopt) {
      const size_t width = byteSizeOf(weights->type());
      const auto *bytes = reinterpret_cast<const uint8_t *>(weights->bytes());
      for (size_t start = 0; start < weights->byteSize(); start += width)
        sum += llvm::xxh3_64bits(llvm::ArrayRef(bytes + start, width));
    }
  return fmt::format("{:016x}", sum);
}

Error checkKnobsFit(llvm::ArrayRef<Layer> layers, const Approximation &approximation) {
  const Approximation::Origin &origin = approximation.origin;
  if (!origin.weights.empty() && origin.weights != weightsFingerprint(layers))
    return badInput("{} was tuned for a model with other weights; run tenon tune on this one", origin.name);
  for (const auto &[name, knobs] : approximation.layers) {
    const Layer *layer = llvm::find_if(layers, [&](const Layer &each) { return each.name == name; });
    if (layer == layers.end())
      return badInput("{} has knobs for the layer '{}', which the model lacks", origin.name, name);
    if (!layer->product && knobs != Knobs())
      return badInput("{}: {} cannot be {}: only convolutions and matrix products have knobs", origin.name,
                      layer->describe(), nameOf(knobs));
  }
  for (const Layer &layer : layers)
    if (origin.listsEveryProduct && layer.product && !approximation.layers.contains(layer.name))
      return badInput("{} has no line for {}; it is for another model", origin.name, layer.describe());
  return Error::success();
}

const Layer *layerOfProduct(mlir::Operation *op, llvm::ArrayRef<Layer> layers, const LayerIndex &index) {
  if (!mlir::isa<ConvOp, MatMulOp>(op) || !mlir::isa<mlir::func::FuncOp>(op->getParentOp()))
    return nullptr;
  for (const size_t place : index.allOf(op))
    if (layers[place].product)
      return &layers[place];
  return nullptr;
}

Error applyKnobs(mlir::func::FuncOp function, llvm::ArrayRef<Layer> layers, const LayerIndex &index,
                 const Approximation &approximation) {
  std::string problem;
  transforms::rewriteEach(function, [&](Builder &builder, mlir::Operation *op) -> Value {
    const Layer *layer = layerOfProduct(op, layers, index);
    if (!layer || !problem.empty())
      return {};
    const Knobs &knobs = approximation.knobsOf(layer->name);
    const std::optional<std::string> reason = whyUnsuited(op, knobs);
    if (!reason)
      return needsRewrite(knobs) ? buildWithKnobs(builder, op, knobs) : Value();
    // A setting for the whole model passes over the layers that can have no knobs at all.
    if (approximation.layers.contains(layer->name) || !whyUnsuited(op, {Precision::Bf16}))
      problem = fmt::format("{} cannot be {}: {}", layer->describe(), nameOf(knobs), *reason);
    return {};
  });
  if (!problem.empty())
    return badInput("{}", problem);
  return Error::success();
}

} // namespace tenon
