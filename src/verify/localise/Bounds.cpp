#include "verify/localise/Bounds.h"

#include "ir/Types.h"
#include "reference/Interpreter.h"
#include "reference/Numbers.h"
#include "verify/Judge.h"
#include "verify/localise/Elements.h"
#include "verify/localise/SumBounds.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tenon::localise {
namespace {

using Tensors = std::vector<Tensor>;

Bounded anything(const BoundCall &call) {
  Ends ends(call.value);
  for (int64_t index = 0; index < ends.size(); ++index)
    ends.release(index);
  return ends.finish();
}

/// For an operation that does not round, and whose result never falls when an operand rises.
Expected<Bounded> boundMonotonic(const BoundCall &call) {
  if (call.hasExactOperands())
    return Bounded{call.value};
  Ends ends(call.value);
  for (const auto end : {&Bounded::lowEnd, &Bounded::highEnd}) {
    Tensors operands;
    for (const Bounded &operand : call.operands)
      operands.push_back((operand.*end)());
    ends.include(TENON_TRY(call.applyTo(operands)));
  }
  return ends.finish();
}

Expected<Bounded> boundGather(const BoundCall &call, int64_t axis) {
  const Bounded &input = call.operands[0], &indices = call.operands[1];
  if (call.hasExactOperands())
    return Bounded{call.value};
  Ends ends(call.value);
  if (!input.isExact())
    for (const Tensor &end : {input.lowEnd(), input.highEnd()})
      ends.include(TENON_TRY(call.applyTo({end, indices.value})));
  const Tensor first = indices.lowEnd(), last = indices.highEnd();
  const int64_t entrySize = elementCount(input.value.shape().drop_front(axis + 1));
  for (int64_t index = 0; index < ends.size(); ++index)
    if (const int64_t pick = index / entrySize % first.size(); first.getDouble(pick) != last.getDouble(pick))
      ends.release(index);
  return ends.finish();
}

Expected<Bounded> boundReduction(const BoundCall &call, tn::ReduceKind kind, int64_t length) {
  if (kind == tn::ReduceKind::Max || kind == tn::ReduceKind::Min)
    return boundMonotonic(call);
  return kind == tn::ReduceKind::Prod ? boundProduct(call, length) : boundSum(call, length);
}

Expected<Bounded> boundScatter(const BoundCall &call, tn::ScatterKind kind) {
  if (!call.operands[1].isExact() || (kind != tn::ScatterKind::Add && kind != tn::ScatterKind::Mul))
    return exactOrAnything(call);
  llvm::DenseMap<int64_t, int64_t> updates;
  int64_t length = 1;
  for (const int64_t row : reference::loadAll<int64_t>(call.operands[1].value))
    length = std::max(length, ++updates[row] + 1);
  return kind == tn::ScatterKind::Add ? boundSum(call, length) : boundProduct(call, length);
}

/// For an operation that has no rule of its own: the limit of a whole model.
Bounded boundEmpirically(const BoundCall &call) {
  if (!call.hasExactOperands())
    return anything(call);
  const auto limit = compare::Tolerance::endToEnd(viewOf(call.value).type);
  Ends ends(call.value);
  double largest = 0;
  for (const double x : ends.low)
    largest = std::isfinite(x) ? std::max(largest, std::abs(x)) : largest;
  for (int64_t index = 0; index < ends.size(); ++index)
    ends.widen(index, limit.absolute + limit.ofLargest * largest);
  return ends.finish();
}

Expected<Bounded> boundBody(mlir::Block &body, llvm::ArrayRef<Bounded> arguments,
                            llvm::ArrayRef<int64_t> symbols, const Arithmetic &arithmetic) {
  llvm::DenseMap<mlir::Value, Bounded> known;
  for (auto [argument, given] : llvm::zip(body.getArguments(), arguments))
    known[argument] = given;
  for (mlir::Operation &op : body.without_terminator()) {
    if (op.getNumResults() != 1)
      continue;
    std::vector<Bounded> operands;
    for (const mlir::Value operand : op.getOperands()) {
      operands.push_back(known.lookup(operand));
      if (operand.hasOneUse())
        known.erase(operand);
    }
    Bounded result = TENON_TRY(bound(&op, operands, symbols, arithmetic));
    known[op.getResult(0)] = std::move(result);
  }
  return known.lookup(body.getTerminator()->getOperand(0));
}

Expected<Bounded> applyRule(const BoundCall &call) {
  using namespace tn;
  auto inputShape = [&] { return call.operands[0].value.shape(); };
  return llvm::TypeSwitch<mlir::Operation *, Expected<Bounded>>(call.op)
      .Case([&](ConvOp conv) { return boundConv(call, conv); })
      .Case([&](MatMulOp) { return boundSum(call, inputShape().back()); })
      .Case([&](PoolOp pool) {
        return pool.getKind() == PoolKind::Max ? boundMonotonic(call)
                                               : boundSum(call, elementCount(pool.getWindow()));
      })
      .Case([&](ReduceOp reduce) {
        return boundReduction(call, reduce.getKind(), elementCount(inputShape()) / call.value.size());
      })
      .Case([&](CumulateOp op) { return boundReduction(call, op.getKind(), inputShape()[op.getAxis()]); })
      .Case([&](ScatterOp scatter) { return boundScatter(call, scatter.getKind()); })
      .Case([&](SoftmaxOp softmax) { return boundSoftmax(call, softmax); })
      .Case([&](GatherOp gather) { return boundGather(call, static_cast<int64_t>(gather.getAxis())); })
      .Case([&](ArgSortOp) { return exactOrAnything(call); })
      .Default([&](mlir::Operation *op) -> Expected<Bounded> {
        if (op->hasTrait<Elementwise>())
          return boundElementwise(call);
        if (op->hasTrait<Movement>() || mlir::isa<BlockOp>(op) || call.operands.empty())
          return boundMonotonic(call);
        return boundEmpirically(call);
      });
}

} // namespace

Bounded exactOrAnything(const BoundCall &call) {
  return call.hasExactOperands() ? Bounded{call.value} : anything(call);
}

Expected<Tensor> BoundCall::applyTo(llvm::ArrayRef<Tensor> tensors) const {
  return reference::evaluateAs(ElementType::Float64, op, tensors, symbols);
}

Expected<Bounded> bound(mlir::Operation *op, llvm::ArrayRef<Bounded> operands,
                        llvm::ArrayRef<int64_t> symbols, const Arithmetic &arithmetic) {
  // Ranges would grow with each turn of a loop until they held anything, so such a kernel is judged whole.
  if (auto fused = mlir::dyn_cast<tn::FusedOp>(op); fused && fused.getBody()->getOps<tn::LoopOp>().empty())
    return boundBody(*fused.getBody(), operands, symbols, arithmetic);
  Tensors values;
  for (const Bounded &operand : operands)
    values.push_back(operand.value);
  const Tensor value = TENON_TRY(reference::evaluate(op, values, symbols)).front();
  if (value.size() == 0)
    return Bounded{value};
  return applyRule({op, operands, symbols, value, arithmetic});
}

} // namespace tenon::localise
