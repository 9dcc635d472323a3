#include "verify/localise/SumBounds.h"

#include "ir/Types.h"
#include "reference/Numbers.h"
#include "verify/Judge.h"
#include "verify/localise/WinogradBound.h"

namespace tenon::localise {
namespace {

using Tensors = std::vector<Tensor>;

/// Floats of 16 bits are added up in float32.
compare::Type accumulatorOf(const Tensor &result) {
  return result.type() == ElementType::Float64 ? compare::Type::Float64 : compare::Type::Float32;
}

Tensor magnitudesOf(const Tensor &tensor) {
  // Weights can be large, so float32 stays as it is.
  if (tensor.type() == ElementType::Float32) {
    const Tensor source = tensor.aligned();
    Tensor result(tensor.type(), tensor.shape());
    std::ranges::transform(source.elements<float>(), result.mutableElements<float>().begin(),
                           [](float x) { return std::abs(x); });
    return result;
  }
  Tensor result = widened(tensor);
  for (double &x : result.mutableElements<double>())
    x = std::abs(x);
  return result;
}

/// How far each element may lie from its value.
Tensor radiiOf(const Bounded &tensor) {
  Tensor radii = widened(tensor.value);
  const Tensor lowEnd = tensor.lowEnd(), highEnd = tensor.highEnd();
  for (auto [x, low, high] :
       llvm::zip(radii.mutableElements<double>(), lowEnd.elements<double>(), highEnd.elements<double>()))
    x = low < high ? std::max(x - low, high - x) : 0;
  return radii;
}

Tensor largestMagnitudesOf(const Bounded &tensor) {
  if (tensor.isExact())
    return magnitudesOf(tensor.value);
  Tensor largest = radiiOf(tensor);
  const std::vector<double> values = reference::loadAll<double>(tensor.value);
  for (auto [x, value] : llvm::zip(largest.mutableElements<double>(), values))
    x += std::abs(value);
  return largest;
}

/// What an operation that only adds and multiplies gives on the magnitudes of its operands.
struct Magnitudes {
  /// With each operand at the far end of its range, and at its value. The difference is as much as the
  /// operands' errors can move the result.
  Tensor largest, usual;
  /// What the operation's own roundings are relative to.
  Tensor rounded = largest;
};

Expected<Magnitudes> magnitudesOfTerms(const BoundCall &call) {
  auto applyTo = [&](auto magnitudes) {
    Tensors operands;
    for (const Bounded &operand : call.operands)
      operands.push_back(isFloat(operand.value.type()) ? magnitudes(operand) : operand.value);
    return call.applyTo(operands);
  };
  const Tensor largest = TENON_TRY(applyTo(largestMagnitudesOf));
  if (call.hasExactOperands())
    return Magnitudes{largest, largest};
  return Magnitudes{largest, TENON_TRY(applyTo([](const Bounded &x) { return magnitudesOf(x.value); }))};
}

/// The size of the bias in one element of a convolution's result; 0 for another operation.
double biasAt(const BoundCall &call, int64_t index) {
  auto conv = mlir::dyn_cast<tn::ConvOp>(call.op);
  if (!conv || !conv.getBias())
    return 0;
  const llvm::ArrayRef<int64_t> shape = call.value.shape();
  const int64_t block = std::max<int64_t>(static_cast<int64_t>(conv.getOutputBlock()), 1);
  const int64_t channel = index / elementCount(shape.drop_front(2)) % shape[1] * block + index % block;
  return channel < conv.outputChannels() ? std::abs(call.operands[2].value.getDouble(channel)) : 0;
}

Bounded boundSumOf(const BoundCall &call, const Magnitudes &terms, int64_t length) {
  const compare::Type accumulator = accumulatorOf(call.value);
  auto rule = compare::Tolerance::forArithmetic(viewOf(call.value).type, accumulator, {}, length);
  const ExtraError extra = extraErrorOfProduct(call.arithmetic, call.op, length);
  rule.ofMagnitude += extra.ofMagnitude;
  rule.relative += extra.relative;
  rule.absolute += extra.absolute;
  const compare::FloatFormat format = compare::formatOf(accumulator);
  // Equal terms, as in a flat part of an image, all round the same way.
  const double drift = isFloat(call.value.type()) ? static_cast<double>(length) * format.unitRoundoff / 2 : 0;
  const double overflow = 2 / format.smallestNormal;
  const std::span<const double> largest = terms.largest.elements<double>();
  const std::span<const double> usual = terms.usual.elements<double>();
  const std::span<const double> rounded = terms.rounded.elements<double>();
  // A sum that is rounded before the bias is added may exceed the result by that much.
  auto beforeBias = [&](int64_t index) {
    return extra.relative == 0 ? 0 : extra.relative * biasAt(call, index);
  };
  Ends ends(call.value);
  for (int64_t index = 0; index < ends.size(); ++index)
    if (rounded[index] < overflow)
      ends.widen(index, largest[index] - usual[index] + rule.ofMagnitude * rounded[index] + rule.absolute +
                            (rule.relative + drift) * std::abs(ends.low[index]) + beforeBias(index));
    else
      ends.release(index);
  return ends.finish();
}

} // namespace

Expected<Bounded> boundSum(const BoundCall &call, int64_t length) {
  if (!isFloat(call.value.type()))
    return exactOrAnything(call);
  return boundSumOf(call, TENON_TRY(magnitudesOfTerms(call)), length);
}

Expected<Bounded> boundConv(const BoundCall &call, tn::ConvOp conv) {
  if (!isFloat(call.value.type()))
    return exactOrAnything(call);
  // The CPU target runs Winograd's algorithm only at the start of a kernel.
  const bool byWinograd = conv.getWinograd() != 0 && call.hasExactOperands();
  const Tensor magnitudes = byWinograd ? winogradMagnitudes(call, conv) : Tensor();
  Magnitudes terms = byWinograd ? Magnitudes{magnitudes, magnitudes} : TENON_TRY(magnitudesOfTerms(call));
  // Spare lanes have weights of zero, which make a NaN of an input that is not finite.
  const std::span<double> largest = terms.rounded.mutableElements<double>();
  if (conv.getOutputBlock() != 0 && !llvm::all_of(largest, [](double x) { return std::isfinite(x); }))
    std::ranges::replace(largest, 0.0, HUGE_VAL);
  return boundSumOf(call, terms,
                    byWinograd ? winogradSumLength(conv) : elementCount(conv.weightShape().drop_front()) + 1);
}

Expected<Bounded> boundProduct(const BoundCall &call, int64_t length) {
  if (!isFloat(call.value.type()))
    return exactOrAnything(call);
  const Magnitudes product = TENON_TRY(magnitudesOfTerms(call));
  Tensors aboveOne;
  for (const Bounded &operand : call.operands) {
    if (operand.value.type() != call.value.type()) {
      aboveOne.push_back(operand.value);
      continue;
    }
    for (double &x : aboveOne.emplace_back(widened(largestMagnitudesOf(operand))).mutableElements<double>())
      x = reference::maximum(x, 1.0);
  }
  // No partial product exceeds this, and it is the most that can magnify one that has underflowed.
  const Tensor peaks = TENON_TRY(call.applyTo(aboveOne));
  const compare::FloatFormat format = compare::formatOf(viewOf(call.value).type);
  const double relative = 2 * static_cast<double>(length) * format.unitRoundoff;
  Ends ends(call.value);
  for (int64_t index = 0; index < ends.size(); ++index)
    if (const double underflow = peaks.getDouble(index) * format.smallestNormal; underflow < 2)
      ends.widen(index, product.largest.getDouble(index) * (1 + relative) - product.usual.getDouble(index) +
                            underflow);
    else
      ends.release(index);
  return ends.finish();
}

/// An error in a logit, or in its distance from the largest, is a relative error in the result.
Bounded boundSoftmax(const BoundCall &call, tn::SoftmaxOp softmax) {
  const Tensor radii = radiiOf(call.operands[0]);
  const int64_t length = call.value.shape()[softmax.getAxis()];
  const int64_t stride = rowMajorStrides(call.value.shape())[softmax.getAxis()];
  auto rowOf = [&](int64_t index) { return index / (length * stride) * stride + index % stride; };
  std::vector<double> inherited(call.value.size() / length);
  Ends ends(call.value);
  for (int64_t index = 0; index < ends.size(); ++index)
    if (const double x = ends.low[index]; (softmax.getLog() ? std::exp(x) : x) != 0)
      inherited[rowOf(index)] = reference::maximum(inherited[rowOf(index)], radii.elements<double>()[index]);
  const compare::FloatFormat format = compare::formatOf(viewOf(call.value).type);
  const double roundings = 32 + 4 * std::sqrt(length) + static_cast<double>(length) / 2;
  const double ofSum = roundings * compare::formatOf(accumulatorOf(call.value)).unitRoundoff;
  for (int64_t index = 0; index < ends.size(); ++index) {
    const double x = ends.low[index];
    const double distance = std::abs(softmax.getLog() ? x : std::log(x + format.smallestNormal));
    const double error = radii.elements<double>()[index] + inherited[rowOf(index)] + ofSum +
                         4 * (distance + 1) * format.unitRoundoff;
    if (softmax.getLog() ? std::isfinite(error) : x == 0 || error < 1)
      ends.widen(index,
                 softmax.getLog() ? error : x * std::expm1(std::min(error, 1.0)) + format.smallestNormal);
    else
      ends.release(index);
  }
  return loosened(ends.finish(), extraErrorOfWeights(call.arithmetic, softmax));
}

} // namespace tenon::localise
