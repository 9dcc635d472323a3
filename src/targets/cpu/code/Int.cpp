#include "targets/cpu/code/Int.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace tenon::cpu {
namespace {

namespace arith = mlir::arith;

int64_t lanesOf(mlir::Value value) {
  auto vector = value ? mlir::dyn_cast<mlir::VectorType>(value.getType()) : nullptr;
  return vector ? vector.getNumElements() : 0;
}

mlir::Value spread(mlir::ImplicitLocOpBuilder &builder, mlir::Value value, int64_t lanes) {
  if (lanes == 0 || lanesOf(value) != 0)
    return value;
  return mlir::vector::BroadcastOp::create(builder, mlir::VectorType::get({lanes}, value.getType()), value);
}

} // namespace

/// Two integers, not both static, as values of one type.
class Operands {
public:
  Operands(const Int &a, const Int &b) : builder(a.builder ? *a.builder : *b.builder) {
    const int64_t lanes = std::max(laneCount(a), laneCount(b));
    lhs = a.emit(builder, lanes);
    rhs = b.emit(builder, lanes);
  }

  static int64_t laneCount(const Int &integer) { return lanesOf(integer.base); }

  template <typename Op>
  Int apply() const {
    return {builder, Op::create(builder, lhs, rhs)};
  }
  Bool compare(arith::CmpIPredicate predicate) const {
    return {builder, arith::CmpIOp::create(builder, predicate, lhs, rhs)};
  }

private:
  mlir::ImplicitLocOpBuilder &builder;
  mlir::Value lhs, rhs;
};

bool Int::variesByLane() const { return lanesOf(base) != 0; }

mlir::Value Int::emit(mlir::ImplicitLocOpBuilder &at, int64_t lanes) const {
  mlir::Value result = base;
  if (!base || addend != 0) {
    const mlir::Value constant =
        spread(at, arith::ConstantOp::create(at, at.getI64IntegerAttr(addend)), lanesOf(base));
    result = base ? arith::AddIOp::create(at, base, constant) : constant;
  }
  return spread(at, result, lanes);
}

Int operator+(const Int &a, const Int &b) {
  Int sum = a.isStatic() ? b : a;
  if (!a.isStatic() && !b.isStatic())
    sum = Operands({*a.builder, a.base}, {*b.builder, b.base}).apply<arith::AddIOp>();
  sum.addend = static_cast<int64_t>(static_cast<uint64_t>(a.addend) + b.addend);
  return sum;
}

Int operator*(const Int &a, const Int &b) {
  if (!b.isStatic())
    return a.isStatic() ? b * a : Operands(a, b).apply<arith::MulIOp>();
  if (b.is(1))
    return a;
  const Int scaledAddend = static_cast<int64_t>(static_cast<uint64_t>(a.addend) * b.addend);
  if (a.isStatic() || b.is(0))
    return scaledAddend;
  return Operands({*a.builder, a.base}, b).apply<arith::MulIOp>() + scaledAddend;
}

Int operator/(const Int &a, const Int &b) {
  const Int divisor = max(b, 1);
  if (a.isStatic() && b.isStatic())
    return a.value() / divisor.value();
  return divisor.is(1) || a.is(0) ? a : Operands(a, divisor).apply<arith::DivUIOp>();
}

Int operator%(const Int &a, const Int &b) {
  const Int divisor = max(b, 1);
  if (a.isStatic() && b.isStatic())
    return a.value() % divisor.value();
  return divisor.is(1) || a.is(0) ? 0 : Operands(a, divisor).apply<arith::RemUIOp>();
}

Int floorDiv(const Int &a, const Int &b) {
  if (a.isStatic() && b.isStatic())
    return b.is(0) ? 0 : llvm::divideFloorSigned(a.value(), b.value());
  const Bool byZero = equal(b, 0);
  return select(byZero, 0, Operands(a, select(byZero, 1, b)).apply<arith::FloorDivSIOp>());
}

Int min(const Int &a, const Int &b) {
  return a.isStatic() && b.isStatic() ? std::min(a.value(), b.value())
                                      : Operands(a, b).apply<arith::MinSIOp>();
}

Int max(const Int &a, const Int &b) {
  return a.isStatic() && b.isStatic() ? std::max(a.value(), b.value())
                                      : Operands(a, b).apply<arith::MaxSIOp>();
}

Int select(const Bool &condition, const Int &ifTrue, const Int &ifFalse) {
  if (!condition.condition)
    return condition.known ? ifTrue : ifFalse;
  mlir::ImplicitLocOpBuilder &builder = *condition.builder;
  const int64_t lanes =
      std::max({lanesOf(condition.condition), Operands::laneCount(ifTrue), Operands::laneCount(ifFalse)});
  return {builder, arith::SelectOp::create(builder, condition.condition, ifTrue.emit(builder, lanes),
                                           ifFalse.emit(builder, lanes))};
}

Bool less(const Int &a, const Int &b) {
  return a.isStatic() && b.isStatic() ? a.value() < b.value()
                                      : Operands(a, b).compare(arith::CmpIPredicate::slt);
}

Bool equal(const Int &a, const Int &b) {
  return a.isStatic() && b.isStatic() ? a.value() == b.value()
                                      : Operands(a, b).compare(arith::CmpIPredicate::eq);
}

Bool inRange(const Int &index, const Int &extent) {
  if (extent.is(0) || (index.isStatic() && index.value() < 0))
    return false;
  if (index.isStatic() && extent.isStatic())
    return index.value() < extent.value();
  return Operands(index, extent).compare(arith::CmpIPredicate::ult);
}

bool Bool::variesByLane() const { return lanesOf(condition) != 0; }

mlir::Value Bool::emit(mlir::ImplicitLocOpBuilder &at, int64_t lanes) const {
  return spread(at, condition ? condition : arith::ConstantOp::create(at, at.getBoolAttr(known)), lanes);
}

Bool operator&(const Bool &a, const Bool &b) {
  if (!a.condition)
    return a.known ? b : a;
  if (!b.condition)
    return b & a;
  mlir::ImplicitLocOpBuilder &builder = *a.builder;
  const int64_t lanes = std::max(lanesOf(a.condition), lanesOf(b.condition));
  return {builder, arith::AndIOp::create(builder, a.emit(builder, lanes), b.emit(builder, lanes))};
}

Bool operator!(const Bool &a) {
  if (!a.condition)
    return !a.known;
  const mlir::Value ones = Bool(true).emit(*a.builder, lanesOf(a.condition));
  return {*a.builder, arith::XOrIOp::create(*a.builder, a.condition, ones)};
}

} // namespace tenon::cpu
