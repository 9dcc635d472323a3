#include "transforms/Requantisation.h"

#include "ir/Quantised.h"
#include "transforms/Algorithms.h"
#include "transforms/Rewriting.h"

#include <cmath>

namespace tenon::transforms {
namespace {

using namespace tn;
using enum BinaryKind;
using mlir::Operation;
using mlir::Value;

/// As many operations as a layer's epilogue can sensibly have.
constexpr int farthestLayer = 24;
/// Divided by less, the terms of a sum could overflow one by one, and infinities of both signs give a NaN.
constexpr float smallestFoldedScale = 0x1p-60F;

/// Whether `value` comes from an integer layer by element-wise operations whose results nothing else uses.
bool followsIntegerLayer(Value value, int steps = farthestLayer) {
  Operation *op = value.getDefiningOp();
  if (!op || steps == 0 || !value.hasOneUse())
    return false;
  return isIntegerLayer(op) ||
         (op->hasTrait<Elementwise>() && llvm::any_of(op->getOperands(), [&](Value operand) {
            return followsIntegerLayer(operand, steps - 1);
          }));
}

class Scaler {
public:
  Scaler(Builder &builder, double factor, int64_t channelAxis, const Shape &shape)
      : builder(builder), factor(factor), channels(shape.size(), 1) {
    if (channelAxis < std::ssize(shape) && shape[channelAxis].isStatic())
      channels[channelAxis] = shape[channelAxis].value();
  }

  /// `value` times the factor.
  Value scaled(Value value) {
    if (const std::optional<Tensor> constant = constantValue(value))
      return scaledConstant(*constant);
    if (const std::optional<Conversion> whole = matchDequantise(value))
      return builder.binary(Mul, stepsOf(*whole), byChannel(value, whole->quantisation.scale * factor));
    auto binary = value.getDefiningOp<BinaryOp>();
    if (binary && value.hasOneUse()) {
      const BinaryKind kind = binary.getKind();
      if (kind == Mul && isConstant(binary.getRhs()))
        return credited(binary, binary.getLhs(), scaled(binary.getRhs()));
      if (kind == Add || kind == Sub || kind == Max || kind == Min) {
        const Value lhs = scaled(binary.getLhs());
        return credited(binary, lhs, scaled(binary.getRhs()));
      }
    }
    return builder.binary(Mul, value, number(factor));
  }

  void credit(Operation *op) {
    merged.insert(builder.getLoc());
    merged.insert(op->getLoc());
    alsoCredit(builder, op);
  }

  /// The steps to `value` no longer give any one node's result, so each is credited to all that were merged.
  void shareCredit(Value value) {
    Operation *op = value.getDefiningOp();
    if (!op || !op->hasTrait<Elementwise>() ||
        !(merged.contains(op->getLoc()) || op->getLoc() == builder.getLoc()) || !visited.insert(op).second)
      return;
    op->setLoc(builder.getLoc());
    for (const Value operand : op->getOperands())
      shareCredit(operand);
  }

private:
  Value number(double value) { return builder.scalar(ElementType::Float32, value); }

  Value credited(BinaryOp old, Value lhs, Value rhs) {
    credit(old);
    return builder.binary(old.getKind(), lhs, rhs);
  }

  Value scaledConstant(const Tensor &tensor) {
    Tensor result(tensor.type(), tensor.shape());
    for (int64_t index = 0; index < tensor.size(); ++index)
      result.setDouble(index, tensor.getDouble(index) * factor);
    return builder.constant(result);
  }

  /// A single number would become part of the kernel's code, which layers could then not share.
  Value byChannel(Value beside, double value) {
    if (rankOf(beside) != std::ssize(channels))
      return number(value);
    return builder.constant(
        Tensor::fromDoubles(ElementType::Float32, channels, std::vector(elementCount(channels), value)));
  }

  /// The integers less their zero point, as floats. Those that are never stored stay floats throughout.
  Value stepsOf(const Conversion &whole) {
    const Quantisation &own = whole.quantisation;
    const std::optional<Conversion> before = matchQuantise(whole.source);
    if (!before || hasLayer || !followsIntegerLayer(whole.source) ||
        before->quantisation.zeroPoint != own.zeroPoint)
      return builder.cast(subtractZeroPoint(builder, whole.source, own.zeroPoint), ElementType::Float32);
    hasLayer = true;
    credit(whole.source.getDefiningOp());
    const Value steps = before->quantisation.scale == 1
                            ? before->source
                            : builder.binary(Div, before->source, number(before->quantisation.scale));
    const Value raised = builder.binary(Max, builder.unary(UnaryKind::Round, steps),
                                        number(static_cast<double>(own.lowest() - own.zeroPoint)));
    return builder.binary(Min, raised, number(static_cast<double>(own.highest() - own.zeroPoint)));
  }

  Builder &builder;
  double factor;
  Extents channels;
  llvm::DenseSet<mlir::Location> merged;
  llvm::DenseSet<Operation *> visited;
  /// A kernel holds one layer, so the result of a second is stored.
  bool hasLayer = false;
};

/// `real` without the last bounds that it is given, as far as quantising it imposes them anyway.
Value withoutSaturation(Builder &builder, Value real, const Quantisation &quantisation) {
  for (auto bound = real.getDefiningOp<BinaryOp>(); bound && real.hasOneUse();
       bound = real.getDefiningOp<BinaryOp>()) {
    const double limit = std::nearbyint(scalarValue(bound.getRhs()).value_or(NAN) / quantisation.scale) +
                         static_cast<double>(quantisation.zeroPoint);
    const bool repeats = (bound.getKind() == Max && limit <= static_cast<double>(quantisation.lowest())) ||
                         (bound.getKind() == Min && limit >= static_cast<double>(quantisation.highest()));
    if (!repeats || bound.getLhs().getType() != real.getType())
      break;
    alsoCredit(builder, bound);
    real = bound.getLhs();
  }
  return real;
}

} // namespace

Value foldRequantisation(Builder &builder, Operation *op) {
  const std::optional<Conversion> conversion = matchQuantise(op->getResult(0));
  if (!conversion || conversion->quantisation.scale < smallestFoldedScale ||
      !followsIntegerLayer(conversion->source))
    return {};
  Quantisation quantisation = conversion->quantisation;
  const Value real = withoutSaturation(builder, conversion->source, quantisation);
  const Shape shape = shapeOf(real);
  const int64_t channelAxis = shape.size() > 3 ? 1 : std::ssize(shape) - 1;
  Scaler scaler(builder, 1.0 / quantisation.scale, channelAxis, shape);
  const Value steps = quantisation.scale == 1 ? real : scaler.scaled(real);
  scaler.shareCredit(steps);
  quantisation.scale = 1;
  return quantise(builder, steps, quantisation);
}

} // namespace tenon::transforms
