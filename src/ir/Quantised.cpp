#include "ir/Quantised.h"

#include <cmath>
#include <numeric>

namespace tenon::tn {
namespace {

using enum ElementType;
using mlir::Value;

bool isEightBit(Value value) { return elementTypeOf(value) == Int8 || elementTypeOf(value) == UInt8; }

/// Takes `value op constant` apart, if the constant is one number that leaves the shape alone.
std::optional<double> peel(Value &value, BinaryKind kind) {
  auto binary = value.getDefiningOp<BinaryOp>();
  if (!binary || binary.getKind() != kind || binary.getLhs().getType() != value.getType())
    return std::nullopt;
  const std::optional<double> number = scalarValue(binary.getRhs());
  if (number)
    value = binary.getLhs();
  return number;
}

bool peelCast(Value &value) {
  auto cast = value.getDefiningOp<CastOp>();
  if (cast)
    value = cast.getInput();
  return cast;
}

std::optional<Conversion> checked(Value source, double scale, double zeroPoint, ElementType type) {
  Quantisation quantisation{static_cast<float>(scale), 0, type};
  if (!std::isnormal(quantisation.scale) || scale < 0 || zeroPoint != std::round(zeroPoint) ||
      zeroPoint < static_cast<double>(quantisation.lowest()) ||
      zeroPoint > static_cast<double>(quantisation.highest()))
    return std::nullopt;
  quantisation.zeroPoint = std::lround(zeroPoint);
  return Conversion{source, quantisation};
}

/// A finer grid would turn a scale that is a power of two into one that rounds.
int64_t commonFactor(llvm::ArrayRef<float> weights, double step) {
  int64_t factor = 0;
  for (size_t index = 0; index < weights.size() && factor != 1; ++index)
    factor = std::gcd(factor, std::llrint(weights[index] / step));
  return factor;
}

/// The largest step of which every weight is a whole multiple.
std::optional<float> findStep(llvm::ArrayRef<float> weights) {
  // The peak, the weight and a folded factor have each been rounded.
  constexpr double slack = 3 * std::numeric_limits<float>::epsilon();
  double peak = 0;
  for (const double weight : weights) {
    if (!std::isfinite(weight))
      return std::nullopt;
    peak = std::max(peak, std::abs(weight));
  }
  if (peak == 0)
    return 1.0F;
  // Most quantisers give the peak 127 steps, so the search starts there.
  for (int turn = 0; turn < UINT8_MAX; ++turn) {
    const double step = peak / (turn < INT8_MAX ? INT8_MAX - turn : turn + 1);
    if (std::isnormal(static_cast<float>(step)) && llvm::all_of(weights, [&](double weight) {
          return std::abs(std::rint(weight / step) * step - weight) <= slack * std::abs(weight);
        }))
      return static_cast<float>(step * static_cast<double>(commonFactor(weights, step)));
  }
  return std::nullopt;
}

} // namespace

Value quantise(Builder &builder, Value real, const Quantisation &quantisation) {
  if (quantisation.scale != 1)
    real = builder.binary(BinaryKind::Div, real, builder.scalar(Float32, quantisation.scale));
  Value steps = builder.unary(UnaryKind::Round, real);
  if (quantisation.zeroPoint != 0)
    steps = builder.binary(BinaryKind::Add, steps,
                           builder.scalar(Float32, static_cast<double>(quantisation.zeroPoint)));
  return builder.cast(steps, quantisation.type);
}

Value subtractZeroPoint(Builder &builder, Value whole, int64_t zeroPoint) {
  const Value wide = builder.cast(whole, Int32);
  return zeroPoint == 0
             ? wide
             : builder.binary(BinaryKind::Sub, wide, builder.scalar(Int32, static_cast<double>(zeroPoint)));
}

Value dequantise(Builder &builder, Value whole, const Quantisation &quantisation) {
  const Value steps = builder.cast(subtractZeroPoint(builder, whole, quantisation.zeroPoint), Float32);
  return builder.binary(BinaryKind::Mul, steps, builder.scalar(Float32, quantisation.scale));
}

std::optional<Conversion> matchQuantise(Value whole) {
  Value value = whole;
  if (!isEightBit(whole) || !peelCast(value) || elementTypeOf(value) != Float32)
    return std::nullopt;
  const double zeroPoint = peel(value, BinaryKind::Add).value_or(0);
  auto round = value.getDefiningOp<UnaryOp>();
  if (!round || round.getKind() != UnaryKind::Round)
    return std::nullopt;
  value = round.getInput();
  const double scale = peel(value, BinaryKind::Div).value_or(1);
  return checked(value, scale, zeroPoint, elementTypeOf(whole));
}

std::optional<Conversion> matchDequantise(Value real) {
  Value value = real;
  if (elementTypeOf(real) != Float32)
    return std::nullopt;
  const double scale = peel(value, BinaryKind::Mul).value_or(1);
  const std::optional<Conversion> steps = peelCast(value) ? matchSteps(value) : std::nullopt;
  if (!steps)
    return std::nullopt;
  return checked(steps->source, scale, static_cast<double>(steps->quantisation.zeroPoint),
                 steps->quantisation.type);
}

std::optional<Conversion> matchSteps(Value steps) {
  if (elementTypeOf(steps) != Int32)
    return std::nullopt;
  const double zeroPoint = peel(steps, BinaryKind::Sub).value_or(0);
  if (!peelCast(steps) || !isEightBit(steps))
    return std::nullopt;
  return checked(steps, 1, zeroPoint, elementTypeOf(steps));
}

std::optional<Grid> recoverGrid(const Tensor &weights, int64_t axis) {
  if (weights.type() != Float32 || weights.size() == 0)
    return std::nullopt;
  const Tensor aligned = weights.aligned();
  const std::span<const float> all = aligned.elements<float>();
  const int64_t count = weights.shape()[axis], inner = elementCount(weights.shape().drop_front(axis + 1));
  std::vector<float> line(weights.size() / count);
  auto forEachOf = [&](int64_t entry, auto visit) {
    float *weight = line.data();
    for (int64_t start = entry * inner; start < std::ssize(all); start += count * inner)
      for (int64_t index = start; index < start + inner; ++index)
        visit(index, *weight++);
  };
  Grid grid{Tensor(Int32, weights.shape())};
  const std::span<int32_t> steps = grid.steps.mutableElements<int32_t>();
  for (int64_t entry = 0; entry < count; ++entry) {
    forEachOf(entry, [&](int64_t index, float &weight) { weight = all[index]; });
    const std::optional<float> step = findStep(line);
    if (!step)
      return std::nullopt;
    forEachOf(entry, [&](int64_t index, float weight) {
      steps[index] = static_cast<int32_t>(std::lrint(weight / *step));
    });
    grid.scales.push_back(*step);
  }
  return grid;
}

} // namespace tenon::tn
