#include "ir/Dataflow.h"

#include <llvm/ADT/SetVector.h>

namespace tenon::tn {
namespace {

using mlir::Value;

/// What a loop's result `number`, or the carried value of that number, may hold.
llvm::SmallVector<Value> passedBy(LoopOp loop, unsigned number) {
  llvm::SmallVector<Value> sources{loop.getBody()->back().getOperand(number)};
  if (number < loop.getNumOperands())
    sources.push_back(loop.getOperand(number));
  return sources;
}

/// For a value that is not a kernel's result.
llvm::SmallVector<Value> sourcesOf(Value value) {
  if (auto argument = mlir::dyn_cast<mlir::BlockArgument>(value)) {
    auto loop = mlir::dyn_cast<LoopOp>(argument.getOwner()->getParentOp());
    if (!loop || argument.getArgNumber() == 0)
      return {};
    return passedBy(loop, argument.getArgNumber() - 1);
  }
  mlir::Operation *op = value.getDefiningOp();
  const unsigned number = mlir::cast<mlir::OpResult>(value).getResultNumber();
  if (auto loop = mlir::dyn_cast<LoopOp>(op))
    return passedBy(loop, number);
  llvm::SmallVector<Value> sources(op->getOperands());
  for (mlir::Region &branch : op->getRegions())
    sources.push_back(branch.front().back().getOperand(number));
  return sources;
}

} // namespace

Value beforeReshapes(Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
  return value;
}

llvm::SmallVector<FusedOp> kernelsFeeding(FusedOp kernel, size_t reach) {
  llvm::SetVector<Value> reached(kernel->operand_begin(), kernel->operand_end());
  llvm::SmallVector<FusedOp> kernels;
  for (size_t next = 0; next < reached.size(); ++next)
    if (auto producer = reached[next].getDefiningOp<FusedOp>()) {
      kernels.push_back(producer);
    } else if (reach > 0) {
      --reach;
      reached.insert_range(sourcesOf(reached[next]));
    }
  return kernels;
}

} // namespace tenon::tn
