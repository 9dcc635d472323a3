#include "targets/cpu/code/Vec.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace tenon::cpu {
namespace {

namespace arith = mlir::arith;

Vec splat(Code &code, mlir::TypedAttr scalar, int64_t lanes) {
  auto type = mlir::VectorType::get({lanes}, scalar.getType());
  return {code, arith::ConstantOp::create(code, mlir::DenseElementsAttr::get(type, scalar))};
}

template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp>
Value create(const Vec &a, const Vec &b) {
  if (a.isFloat())
    return FloatOp::create(a.code(), a, b);
  return a.isSigned() ? Value(SignedOp::create(a.code(), a, b)) : UnsignedOp::create(a.code(), a, b);
}

} // namespace

Vec Vec::filled(Code &code, mlir::Type element, int64_t lanes, double number) {
  if (element.isInteger())
    return filledWithBits(code, element, lanes, static_cast<int64_t>(number));
  return splat(code, code.getFloatAttr(element, number), lanes);
}

Vec Vec::filledWithBits(Code &code, mlir::Type element, int64_t lanes, int64_t bits) {
  const unsigned width = element.getIntOrFloatBitWidth();
  const llvm::APInt pattern = llvm::APInt(64, bits).trunc(width);
  if (auto floatType = mlir::dyn_cast<mlir::FloatType>(element))
    return splat(code, code.getFloatAttr(element, llvm::APFloat(floatType.getFloatSemantics(), pattern)),
                 lanes);
  return splat(code, code.getIntegerAttr(element, pattern), lanes);
}

Vec Vec::repeated(Code &code, Value scalar, int64_t lanes) {
  return {code,
          mlir::vector::BroadcastOp::create(code, mlir::VectorType::get({lanes}, scalar.getType()), scalar)};
}

mlir::Type Vec::element() const { return mlir::cast<mlir::VectorType>(vector.getType()).getElementType(); }
int64_t Vec::lanes() const { return mlir::cast<mlir::VectorType>(vector.getType()).getNumElements(); }

Vec Vec::bitcast(mlir::Type to) const {
  return {*owner, arith::BitcastOp::create(*owner, mlir::VectorType::get({lanes()}, to), vector)};
}

Vec Vec::convert(mlir::Type to, bool toUnsigned) const {
  Code &code = *owner;
  const mlir::Type type = mlir::VectorType::get({lanes()}, to);
  const bool widens = to.getIntOrFloatBitWidth() > element().getIntOrFloatBitWidth();
  auto either = [&]<typename First, typename Second>(bool takeFirst) {
    return Vec(code,
               takeFirst ? Value(First::create(code, type, vector)) : Second::create(code, type, vector),
               toUnsigned);
  };
  if (to == element())
    return {code, vector, toUnsigned};
  if (isFloat() && to.isInteger())
    return either.operator()<arith::FPToUIOp, arith::FPToSIOp>(toUnsigned);
  if (isFloat())
    return either.operator()<arith::ExtFOp, arith::TruncFOp>(widens);
  if (!to.isInteger())
    return either.operator()<arith::UIToFPOp, arith::SIToFPOp>(isUnsigned);
  if (widens)
    return either.operator()<arith::ExtUIOp, arith::ExtSIOp>(isUnsigned);
  return {code, arith::TruncIOp::create(code, type, vector), toUnsigned};
}

Value Vec::lane(int64_t index) const { return mlir::vector::ExtractOp::create(*owner, vector, index); }

Vec Vec::slice(int64_t first, int64_t count) const {
  if (first == 0 && count == lanes())
    return *this;
  llvm::SmallVector<int64_t> picks;
  for (int64_t index = first; index < first + count; ++index)
    picks.push_back(std::min(index, lanes() - 1));
  return with(mlir::vector::ShuffleOp::create(*owner, vector, vector, picks));
}

Vec Vec::operator-() const {
  return isFloat() ? with(arith::NegFOp::create(*owner, vector)) : like(0) - *this;
}

Vec Vec::apply(Operator op, const Vec &other) const {
  switch (op) {
  case Operator::Add:
    return with(create<arith::AddFOp, arith::AddIOp>(*this, other));
  case Operator::Subtract:
    return with(create<arith::SubFOp, arith::SubIOp>(*this, other));
  case Operator::Multiply:
    return with(create<arith::MulFOp, arith::MulIOp>(*this, other));
  case Operator::Divide:
    return with(create<arith::DivFOp, arith::DivSIOp, arith::DivUIOp>(*this, other));
  case Operator::Remainder:
    return with(create<arith::RemFOp, arith::RemSIOp, arith::RemUIOp>(*this, other));
  case Operator::And:
    return with(arith::AndIOp::create(*owner, vector, other));
  case Operator::Or:
    return with(arith::OrIOp::create(*owner, vector, other));
  case Operator::Xor:
    return with(arith::XOrIOp::create(*owner, vector, other));
  case Operator::ShiftLeft:
    return with(arith::ShLIOp::create(*owner, vector, other));
  case Operator::ShiftRight:
    return with(create<arith::ShRSIOp, arith::ShRSIOp, arith::ShRUIOp>(*this, other));
  }
  llvm_unreachable("unknown operator");
}

Bool Vec::compare(Relation relation, const Vec &other) const {
  using Float = arith::CmpFPredicate;
  using Integer = arith::CmpIPredicate;
  const auto index = static_cast<size_t>(relation);
  if (isFloat())
    return {*owner, arith::CmpFOp::create(*owner, std::array{Float::OLT, Float::OLE, Float::OEQ}[index],
                                          vector, other)};
  const auto predicates = isUnsigned ? std::array{Integer::ult, Integer::ule, Integer::eq}
                                     : std::array{Integer::slt, Integer::sle, Integer::eq};
  return {*owner, arith::CmpIOp::create(*owner, predicates[index], vector, other)};
}

Vec select(const Bool &condition, const Vec &ifTrue, const Vec &ifFalse) {
  if (condition.is(true) || condition.is(false))
    return condition.is(true) ? ifTrue : ifFalse;
  Code &code = ifTrue.code();
  return ifTrue.with(arith::SelectOp::create(code, condition.emit(code), ifTrue, ifFalse));
}

Vec multiplyAdd(const Vec &a, const Vec &b, const Vec &c) {
  return a.isFloat() ? a.with(mlir::vector::FMAOp::create(a.code(), a, b, c)) : a * b + c;
}

// The first select keeps a NaN in `a`. LLVM drops the second when `b` is a constant, as in ReLU.
Vec maximum(const Vec &a, const Vec &b) { return select(b.isNan(), b, select(b > a, b, a)); }
Vec minimum(const Vec &a, const Vec &b) { return select(b.isNan(), b, select(b < a, b, a)); }

Vec abs(const Vec &a) {
  if (a.isFloat())
    return a.with(mlir::LLVM::FAbsOp::create(a.code(), a));
  return a.isSigned() ? select(a < 0, -a, a) : a;
}

Vec pick(const Vec &first, const Vec &second, llvm::ArrayRef<int64_t> lanes) {
  return first.with(mlir::vector::ShuffleOp::create(first.code(), first, second, lanes));
}

Vec regroup(const Vec &vector, mlir::Type element) {
  const int64_t lanes =
      vector.lanes() * vector.element().getIntOrFloatBitWidth() / element.getIntOrFloatBitWidth();
  return {vector.code(), mlir::LLVM::BitcastOp::create(vector.code(), mlir::VectorType::get({lanes}, element),
                                                       Value(vector))};
}

Vec join(const Vec &first, const Vec &second) {
  return pick(first, second, llvm::to_vector(llvm::seq<int64_t>(first.lanes() + second.lanes())));
}

Vec intrinsic(llvm::StringRef name, llvm::ArrayRef<Vec> operands, mlir::Type element, int64_t lanes) {
  Code &code = operands.front().code();
  return {code, mlir::LLVM::CallIntrinsicOp::create(code, mlir::VectorType::get({lanes}, element),
                                                    code.getStringAttr(name),
                                                    Values(operands.begin(), operands.end()))
                    .getResult(0)};
}

} // namespace tenon::cpu
