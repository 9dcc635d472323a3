#include "verify/localise/ValueGraph.h"

#include "ir/Types.h"

namespace tenon::localise {

mlir::Value originOf(mlir::Value value) {
  if (auto fused = value.getDefiningOp<tn::FusedOp>())
    return originOf(fused.getBody()->getTerminator()->getOperand(0));
  if (auto argument = mlir::dyn_cast<mlir::BlockArgument>(value))
    if (auto fused = mlir::dyn_cast<tn::FusedOp>(argument.getOwner()->getParentOp()))
      return originOf(fused.getOperand(argument.getArgNumber()));
  return value;
}

ValueGraph::ValueGraph(mlir::func::FuncOp function, Trace &trace) {
  std::vector<TracedValue> &values = trace.values;
  auto add = [&](mlir::Value value, std::vector<std::string> nodes) {
    numbers[value] = values.size();
    values.push_back({std::move(nodes)});
  };
  auto link = [&](mlir::Value user, mlir::ValueRange operands) {
    for (const mlir::Value operand : operands)
      values[numbers.lookup(user)].operands.push_back(numbers.lookup(originOf(operand)));
  };
  for (const mlir::Value input : function.getArguments())
    add(input, {});
  function.walk([&](mlir::Operation *op, const mlir::WalkStage &stage) {
    if (auto loop = mlir::dyn_cast<tn::LoopOp>(op); loop && stage.isBeforeAllRegions())
      for (const mlir::Value argument : loop.getBody()->getArguments()) {
        add(argument, {});
        link(argument, loop.getInitial());
      }
    if (!stage.isAfterAllRegions() || mlir::isa<tn::FusedOp>(op))
      return;
    for (const mlir::Value value : op->getResults()) {
      add(value, tn::sourceNodes(op->getLoc()));
      link(value, op->getOperands());
      for (mlir::Region &region : op->getRegions())
        link(value, region.front().getTerminator()->getOperands());
    }
    if (auto unary = mlir::dyn_cast<tn::UnaryOp>(op); unary && unary.getKind() == tn::UnaryKind::Round)
      quantising.insert(op->getLoc());
    if (op->hasAttr("bf16"))
      inBFloat16.insert_range(tn::sourceNodes(op->getLoc()));
    if (op->getNumRegions() != 0)
      withRegions.insert_range(tn::sourceNodes(op->getLoc()));
  });
  for (const TracedValue &user : values)
    for (const size_t operand : user.operands)
      values[operand].leavesNodes |= values[operand].nodes != user.nodes;
  for (const mlir::Value output : function.front().getTerminator()->getOperands())
    values[trace.outputValues.emplace_back(numbers.lookup(originOf(output)))].leavesNodes = true;
}

} // namespace tenon::localise
