#include "targets/cuda/library/Epilogue.h"

#include "ir/Constants.h"
#include "ir/Dataflow.h"
#include "ir/Types.h"
#include "transforms/NarrowOperands.h"

#include <numbers>

namespace tenon::cuda {
namespace {

using library::Function;
using mlir::Value;
using tn::BinaryKind;
using tn::UnaryKind;

tn::BinaryOp binary(Value value, BinaryKind kind) {
  auto op = value.getDefiningOp<tn::BinaryOp>();
  return op && op.getKind() == kind ? op : nullptr;
}

/// The operand of a function of this kind, or null.
Value argumentOf(Value value, UnaryKind kind) {
  auto op = value ? value.getDefiningOp<tn::UnaryOp>() : nullptr;
  return op && op.getKind() == kind ? op.getInput() : Value();
}

struct WithScalar {
  Value other;
  double scalar = 0;
};

/// For a commutative operation of which one operand is a number.
std::optional<WithScalar> withScalar(Value value, BinaryKind kind) {
  if (tn::BinaryOp op = binary(value, kind))
    for (const int side : {0, 1})
      if (const std::optional<double> scalar = tn::scalarValue(op->getOperand(side)))
        return WithScalar{op->getOperand(1 - side), *scalar};
  return std::nullopt;
}

/// A value as a number times other values, however the multiplications are grouped.
struct Factors {
  explicit Factors(Value value) { take(value); }

  /// Constants are rounded to float32.
  bool hasScale(double expected) const { return std::abs(scale / expected - 1) < 0x1p-23; }

  double scale = 1;
  llvm::SmallVector<Value, 2> values;

private:
  void take(Value value) {
    tn::BinaryOp product = binary(value, BinaryKind::Mul), quotient = binary(value, BinaryKind::Div);
    if (const std::optional<double> scalar = tn::scalarValue(value)) {
      scale *= *scalar;
    } else if (product && ++products <= 4) {
      take(product.getLhs());
      take(product.getRhs());
    } else if (const auto divisor = quotient ? tn::scalarValue(quotient.getRhs()) : std::nullopt) {
      scale /= *divisor;
      take(quotient.getLhs());
    } else {
      values.push_back(value);
    }
  }

  int products = 0;
};

bool isMultiple(Value value, Value x, double scale) {
  if (!value)
    return false;
  const Factors factors(value);
  return factors.values.size() == 1 && factors.values.front() == x && factors.hasScale(scale);
}

/// Steps over an activation, and gives its argument.
Value takeActivation(Value value, LibraryEpilogue &epilogue) {
  const std::optional<WithScalar> upper = withScalar(value, BinaryKind::Min);
  if (const auto lower = withScalar(upper ? upper->other : value, BinaryKind::Max);
      lower && lower->scalar == 0 && (!upper || upper->scalar > 0)) {
    epilogue.activation = Function::Clip;
    epilogue.ceiling = upper ? static_cast<float>(upper->scalar) : INFINITY;
    return lower->other;
  }
  const Factors factors(value);
  if (factors.values.size() != 2)
    return value;
  for (const int side : {0, 1}) {
    const Value x = factors.values[side], gate = factors.values[1 - side];
    if (factors.scale == 1 && isMultiple(argumentOf(gate, UnaryKind::Sigmoid), x, 1))
      epilogue.activation = Function::Swish;
    if (const auto sum = withScalar(gate, BinaryKind::Add);
        sum && sum->scalar == 1 && factors.scale == 0.5 &&
        isMultiple(argumentOf(sum->other, UnaryKind::Erf), x, 1 / std::numbers::sqrt2))
      epilogue.activation = Function::Gelu;
    if (epilogue.activation)
      return x;
  }
  return value;
}

bool takeAddends(Value value, Value sums, LibraryEpilogue &epilogue) {
  if (value == sums)
    return true;
  if (tn::BinaryOp sum = binary(value, BinaryKind::Add); sum && sum.getLhs() != sum.getRhs())
    for (const int side : {0, 1})
      if (takeAddends(sum->getOperand(side), sums, epilogue)) {
        epilogue.addends.push_back(sum->getOperand(1 - side));
        return true;
      }
  return false;
}

} // namespace

std::optional<LibraryEpilogue> matchEpilogue(Value sums, Value root) {
  // The libraries' pointwise operations take their constants as floats.
  if (tn::elementTypeOf(sums) != ElementType::Float32)
    return tn::beforeReshapes(root) == sums ? std::optional(LibraryEpilogue()) : std::nullopt;
  Value value = tn::beforeReshapes(root);
  if (auto cast = value.getDefiningOp<tn::CastOp>();
      cast && transforms::isNarrowFloat(tn::elementTypeOf(root)))
    value = tn::beforeReshapes(cast.getInput());
  LibraryEpilogue epilogue;
  if (value.getType() != sums.getType() || !takeAddends(takeActivation(value, epilogue), sums, epilogue))
    return std::nullopt;
  return epilogue;
}

} // namespace tenon::cuda
