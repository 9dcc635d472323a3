#include "ir/Quantised.h"
#include "targets/cpu/code/Cast.h"
#include "targets/cpu/code/Math.h"
#include "targets/cpu/kernels/Elements.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tenon::cpu {
namespace {

Vec unary(tn::UnaryOp op, const Vec &x) {
  using enum tn::UnaryKind;
  switch (op.getKind()) {
  case Abs:
    return abs(x);
  case Neg:
    return -x;
  case Not:
    return x ^ (tn::elementTypeOf(op) == ElementType::Bool ? 1 : -1);
  case Floor:
    return math::floor(x);
  case Ceil:
    return math::ceil(x);
  case Sqrt:
    return math::sqrt(x);
  case Exp:
    return math::exp(x);
  case Log:
    return math::log(x);
  case Tanh:
    return math::tanh(x);
  case Sigmoid:
    return math::sigmoid(x);
  case Erf:
    return math::erf(x);
  case Softplus:
    return math::softplus(x);
  case Round:
    return math::round(x);
  case Sin:
    return math::sin(x);
  case Cos:
    return math::cos(x);
  case Tan:
    return math::tan(x);
  case Asin:
  case Acos:
  case Atan:
  case Sinh:
  case Cosh:
  case Asinh:
  case Acosh:
  case Atanh:
    return math::fromLibrary(tn::stringifyUnaryKind(op.getKind()), x);
  }
  llvm_unreachable("unknown unary kind");
}

/// The processor traps on a zero divisor, and on the lowest integer over -1.
Vec divideIntegers(const Vec &a, const Vec &b) {
  const Bool byZero = b.equals(0);
  const Bool negates = a.isSigned() ? b.equals(-1) : Bool(false);
  const Vec quotient = a / select(!byZero & !negates, b, b.like(1));
  return select(byZero, a.like(0), select(negates, -a, quotient));
}

/// Divisors that trap are replaced by 1, which leaves no remainder.
Vec integerRemainder(const Vec &a, const Vec &b) {
  const Bool negates = a.isSigned() ? b.equals(-1) : Bool(false);
  return a % select(!b.equals(0) & !negates, b, b.like(1));
}

int widthOf(const Vec &x) { return static_cast<int>(x.element().getIntOrFloatBitWidth()); }

/// The instructions are undefined for counts outside the width.
Vec shift(const Vec &bits, const Vec &count, bool left) {
  const Bool fits = count.asUnsigned() < widthOf(bits);
  const Vec limited = select(fits, count, count.like(widthOf(bits) - 1));
  if (!left && bits.isSigned())
    return bits >> limited;
  return select(fits, left ? bits << limited : bits >> limited, bits.like(0));
}

/// By squaring, once for each bit of the exponent.
Vec integerPower(const Vec &base, const Vec &exponent) {
  const Values last = base.code().loop(
      0, widthOf(base), Values{base.like(1), base, exponent}, [&](const Int &, const Values &carried) {
        const Vec result = base.with(carried[0]), square = base.with(carried[1]),
                  bits = base.with(carried[2]);
        return Values{select((bits & 1).equals(0), result, result * square), square * square, bits >> 1};
      });
  // For a base of 1 or -1 only the lowest bit matters, so the result is right for negative exponents too.
  return select((exponent < 0) & !abs(base).equals(1), base.like(0), base.with(last[0]));
}

Vec power(const Vec &base, const Vec &exponent, Value source) {
  // An argument's value is not part of the kernel, which other steps may share.
  const std::optional<double> knownExponent = source.getDefiningOp() ? tn::scalarValue(source) : std::nullopt;
  if (knownExponent == 1.0)
    return base;
  if (knownExponent == 2.0)
    return base * base;
  if (knownExponent == 3.0)
    return base * base * base;
  return base.isFloat() ? math::fromLibrary("pow", {base, exponent}) : integerPower(base, exponent);
}

Vec binary(tn::BinaryOp op, const Vec &a, const Vec &b) {
  using enum tn::BinaryKind;
  switch (op.getKind()) {
  case Add:
    return a + b;
  case Sub:
    return a - b;
  case Mul:
    return a * b;
  case Div:
    return a.isFloat() ? a / b : divideIntegers(a, b);
  case Max:
    return maximum(a, b);
  case Min:
    return minimum(a, b);
  case Pow:
    return power(a, b, op.getRhs());
  case And:
    return a & b;
  case Or:
    return a | b;
  case Xor:
    return a ^ b;
  case Rem:
    return a.isFloat() ? math::fromLibrary("fmod", {a, b}) : integerRemainder(a, b);
  case Shl:
  case Shr:
    return shift(a, b, op.getKind() == Shl);
  }
  llvm_unreachable("unknown binary kind");
}

Bool compare(tn::CompareKind kind, const Vec &a, const Vec &b) {
  using enum tn::CompareKind;
  switch (kind) {
  case Eq:
    return a.equals(b);
  case Ne:
    return !a.equals(b);
  case Lt:
    return a < b;
  case Le:
    return a <= b;
  case Gt:
    return a > b;
  case Ge:
    return a >= b;
  }
  llvm_unreachable("unknown comparison");
}

Vec reinterpret(const Vec &x, ElementType to) {
  const Vec bits = typed(x.code(), x.bitcast(x.code().storageType(to)), to);
  if (to == ElementType::Bool)
    return toBools(x.code(), !bits.equals(0), x.lanes());
  // A type of fewer than 8 bits is kept extended to a byte.
  const int spare = static_cast<int>(byteSizeOf(to) * 8) - bitWidthOf(to);
  return spare == 0 ? bits : ((isSignedInteger(to) ? bits : bits.asUnsigned()) << spare) >> spare;
}

/// What is rounded and the zero point, if `op` ends a quantisation whose constants are the kernel's own.
std::optional<std::pair<Value, int64_t>> roundedBy(mlir::Operation *op) {
  const std::optional<tn::Conversion> conversion = tn::matchQuantise(op->getResult(0));
  if (!conversion)
    return std::nullopt;
  mlir::Operation *last = op->getOperand(0).getDefiningOp();
  if (mlir::isa<tn::BinaryOp>(last)) {
    if (!last->getOperand(1).getDefiningOp())
      return std::nullopt;
    last = last->getOperand(0).getDefiningOp();
  }
  return std::pair(last->getOperand(0), conversion->quantisation.zeroPoint);
}

/// A sum that is about to be rounded to 8 bits, with its products multiplied and added in one step.
Vec contracted(Elements &elements, Value value, Position &position) {
  auto sum = value.getDefiningOp<tn::BinaryOp>();
  if (!sum || sum.getKind() != tn::BinaryKind::Add || position.known.contains(value))
    return elements.at(value, position);
  for (const unsigned side : {1U, 0U})
    if (auto product = sum->getOperand(side).getDefiningOp<tn::BinaryOp>();
        product && product.getKind() == tn::BinaryKind::Mul) {
      const Vec rest = contracted(elements, sum->getOperand(1 - side), position);
      const Vec factor = elements.at(product.getLhs(), position);
      return multiplyAdd(factor, elements.at(product.getRhs(), position), rest);
    }
  return elements.at(value, position);
}

} // namespace

Vec elementwiseElement(Elements &elements, mlir::Operation *op, Position &position) {
  if (const auto rounded = roundedBy(op))
    return quantise(contracted(elements, rounded->first, position), rounded->second,
                    tn::elementTypeOf(op->getResult(0)));
  llvm::SmallVector<Vec, 3> in;
  for (Value operand : op->getOperands())
    in.push_back(elements.at(operand, position));
  return llvm::TypeSwitch<mlir::Operation *, Vec>(op)
      .Case([&](tn::UnaryOp typed) { return unary(typed, in[0]); })
      .Case([&](tn::BinaryOp typed) { return binary(typed, in[0], in[1]); })
      .Case([&](tn::CompareOp typed) {
        return toBools(elements.code, compare(typed.getKind(), in[0], in[1]), position.lanes.count);
      })
      .Case([&](tn::BitcastOp typed) { return reinterpret(in[0], tn::elementTypeOf(typed)); })
      .Case([&](tn::SelectOp) { return select(in[0].equals(0), in[2], in[1]); })
      .Case([&](tn::CastOp typed) {
        return cast(in[0], tn::elementTypeOf(typed.getInput()), tn::elementTypeOf(typed),
                    typed.getSaturate());
      });
}

} // namespace tenon::cpu
