// An element-wise operation is evaluated at the ends of its operands' ranges. That is enough where it is
// monotonic between them, and `coverTurns` deals with the places where it is not.

#include "ir/Types.h"
#include "reference/Interpreter.h"
#include "reference/Numbers.h"
#include "reference/Runs.h"
#include "verify/Judge.h"
#include "verify/localise/Bounds.h"

#include <numbers>

namespace tenon::localise {
namespace {

using tn::BinaryKind;
using tn::UnaryKind;

/// In unit roundoffs. Arithmetic may be fused or reordered, and functions are approximated.
constexpr double ofArithmetic = 2, ofFunction = 16;

template <typename Op, typename... Kinds>
bool isKind(mlir::Operation *op, Kinds... kinds) {
  auto typed = mlir::dyn_cast<Op>(op);
  return typed && ((typed.getKind() == kinds) || ...);
}

/// The relative error that the operation itself may add to a float.
double roundingsOf(mlir::Operation *op) {
  using enum UnaryKind;
  using enum BinaryKind;
  if (isKind<tn::BinaryOp>(op, Add, Sub, Mul, Div) || isKind<tn::UnaryOp>(op, Sqrt))
    return ofArithmetic;
  if (mlir::isa<tn::UnaryOp>(op))
    return isKind<tn::UnaryOp>(op, Abs, Neg, Floor, Ceil, Round) ? 0 : ofFunction;
  return isKind<tn::BinaryOp>(op, Pow) ? ofFunction : 0;
}

bool worksOnBits(mlir::Operation *op) {
  using enum BinaryKind;
  return mlir::isa<tn::BitcastOp>(op) || isKind<tn::UnaryOp>(op, UnaryKind::Not) ||
         isKind<tn::BinaryOp>(op, And, Or, Xor, Shl, Shr);
}

struct Range {
  double low, high;

  bool isOpen() const { return low < high; }
  bool holds(double x) const { return low <= x && x <= high; }
};

/// An operand's range at each element of the result.
class Ranges {
public:
  Ranges(const Bounded &operand, llvm::ArrayRef<int64_t> shape)
      : low(spread(operand.low.value_or(operand.value), shape)),
        high(spread(operand.high.value_or(operand.value), shape)) {}

  Range operator[](int64_t index) const { return {low[index], high[index]}; }

private:
  static std::vector<double> spread(const Tensor &tensor, llvm::ArrayRef<int64_t> shape) {
    std::vector<double> all(elementCount(shape));
    reference::forEachRun(shape,
                          {reference::broadcastStrides(tensor.shape(), shape.size()), rowMajorStrides(shape)},
                          std::ssize(all), [&](const reference::Run &run) {
                            for (int64_t at = 0; at < run.length; ++at)
                              all[run.offsets[1] + at * run.strides[1]] =
                                  tensor.getDouble(run.offsets[0] + at * run.strides[0]);
                          });
    return all;
  }

  std::vector<double> low, high;
};

/// Frees each element for whose first and last operands' ranges `condition` holds.
void releaseWhere(const BoundCall &call, Ends &ends, llvm::function_ref<bool(Range, Range)> condition) {
  const Ranges first(call.operands.front(), call.value.shape());
  const Ranges last(call.operands.back(), call.value.shape());
  for (int64_t index = 0; index < ends.size(); ++index)
    if ((first[index].isOpen() || last[index].isOpen()) && condition(first[index], last[index]))
      ends.release(index);
}

/// Integers are computed as doubles, so an element whose operands are certain must get its value back.
void restoreCertain(const BoundCall &call, Ends &ends) {
  const Ranges first(call.operands.front(), call.value.shape());
  const Ranges last(call.operands.back(), call.value.shape());
  for (int64_t index = 0; index < ends.size(); ++index)
    if (!first[index].isOpen() && !last[index].isOpen())
      ends.low[index] = ends.high[index] = call.value.getDouble(index);
}

Error coverEnds(const BoundCall &call, Ends &ends) {
  // A cast from a float is monotonic into its own type, rounding included.
  const bool castsFloat = mlir::isa<tn::CastOp>(call.op) && isFloat(call.operands[0].value.type());
  const bool keepsType = castsFloat || (mlir::isa<tn::CastOp>(call.op) && isFloat(call.value.type())) ||
                         call.value.type() == ElementType::Bool;
  for (unsigned corner = 0; corner < 1U << call.operands.size(); ++corner) {
    std::vector<Tensor> operands;
    for (auto [number, operand] : llvm::enumerate(call.operands)) {
      const bool high = (corner >> number & 1) != 0;
      if (operand.isExact() && high)
        break;
      const bool usable = operand.isExact() && isFloat(operand.value.type());
      operands.push_back(usable ? operand.value : high ? operand.highEnd() : operand.lowEnd());
    }
    if (operands.size() == call.operands.size())
      ends.include(TENON_TRY(reference::evaluateAs(keepsType ? call.value.type() : ElementType::Float64,
                                                   call.op, operands, call.symbols)));
  }
  return Error::success();
}

/// For a function with a least value at 0.
void coverZero(const BoundCall &call, Ends &ends, double least) {
  const Ranges input(call.operands.front(), call.value.shape());
  for (int64_t index = 0; index < ends.size(); ++index)
    if (input[index].isOpen() && input[index].holds(0))
      ends.low[index] = std::min(ends.low[index], least);
}

/// For a function whose slope is at most 1.
void coverBySlope(const BoundCall &call, Ends &ends) {
  const Ranges input(call.operands.front(), call.value.shape());
  for (int64_t index = 0; index < ends.size(); ++index)
    if (input[index].isOpen())
      ends.widen(index, input[index].high - input[index].low);
}

bool remainderJumps(Range a, Range b) {
  const double turns = std::trunc(a.low / b.low);
  return b.holds(0) || std::trunc(a.low / b.high) != turns || std::trunc(a.high / b.low) != turns ||
         std::trunc(a.high / b.high) != turns;
}

bool holdsPoleOfTangent(Range x, Range /*same*/) {
  return std::round(x.low / std::numbers::pi) != std::round(x.high / std::numbers::pi);
}

void coverTurns(const BoundCall &call, Ends &ends) {
  mlir::Operation *op = call.op;
  if (isKind<tn::UnaryOp>(op, UnaryKind::Abs) ||
      (mlir::isa<tn::CastOp>(op) && call.value.type() == ElementType::Bool))
    coverZero(call, ends, 0);
  else if (isKind<tn::UnaryOp>(op, UnaryKind::Cosh))
    coverZero(call, ends, 1);
  else if (isKind<tn::UnaryOp>(op, UnaryKind::Sin, UnaryKind::Cos))
    coverBySlope(call, ends);
  else if (isKind<tn::UnaryOp>(op, UnaryKind::Tan))
    releaseWhere(call, ends, holdsPoleOfTangent);
  else if (isKind<tn::BinaryOp>(op, BinaryKind::Div))
    releaseWhere(call, ends, [](Range, Range b) { return b.isOpen() && b.holds(0); });
  else if (isKind<tn::BinaryOp>(op, BinaryKind::Rem))
    releaseWhere(call, ends, remainderJumps);
  else if (isKind<tn::CompareOp>(op, tn::CompareKind::Eq, tn::CompareKind::Ne))
    releaseWhere(call, ends, [](Range a, Range b) { return a.holds(b.low) || b.holds(a.low); });
  if (isKind<tn::BinaryOp>(op, BinaryKind::Pow)) {
    coverZero(call, ends, 0);
    releaseWhere(call, ends,
                 [](Range a, Range b) { return (a.holds(0) && b.low < 0) || (a.low < 0 && b.isOpen()); });
  }
}

void addRounding(const BoundCall &call, Ends &ends, double roundings) {
  const compare::FloatFormat format = compare::formatOf(viewOf(call.value).type);
  const double relative = roundings * format.unitRoundoff;
  const bool isArithmetic = roundings == ofArithmetic;
  // Arithmetic whose true result the type can hold is exact. A double cannot show that of a float64.
  const bool mayBeExact = isArithmetic && call.value.type() != ElementType::Float64;
  const double underflow = format.smallestNormal * (isArithmetic ? relative : 1);
  for (int64_t index = 0; index < ends.size(); ++index) {
    double &low = ends.low[index], &high = ends.high[index];
    if (mayBeExact && low == high)
      continue;
    if (std::isfinite(low))
      low -= relative * std::abs(low) + underflow;
    if (std::isfinite(high))
      high += relative * std::abs(high) + underflow;
  }
}

} // namespace

Expected<Bounded> boundElementwise(const BoundCall &call) {
  const bool givesFloats = isFloat(call.value.type());
  const double roundings = givesFloats ? roundingsOf(call.op) : 0;
  if (call.hasExactOperands() && roundings == 0)
    return Bounded{call.value};
  Ends ends(call.value);
  if (worksOnBits(call.op)) {
    releaseWhere(call, ends, [](Range, Range) { return true; });
    return ends.finish();
  }
  TENON_CHECK(coverEnds(call, ends));
  if (!call.hasExactOperands())
    coverTurns(call, ends);
  if (!mlir::isa<tn::SelectOp>(call.op)) {
    if (llvm::any_of(call.operands, std::mem_fn(&Bounded::hasUnbounded)))
      releaseWhere(call, ends,
                   [](Range a, Range b) { return isUnbounded(a.low, a.high) || isUnbounded(b.low, b.high); });
    if (!isFloat(call.operands[0].value.type()))
      restoreCertain(call, ends);
  }
  if (roundings > 0)
    addRounding(call, ends, roundings);
  return ends.finish();
}

} // namespace tenon::localise
