#include "transforms/Outline.h"

#include "support/Planted.h"

#include <mlir/IR/IRMapping.h>
#include <mlir/Transforms/RegionUtils.h>

namespace tenon::transforms {
namespace {

using namespace tn;
using mlir::Operation;
using mlir::Value;

/// Gives the kernel's body a value for `operand`, which is defined outside it.
Value import(Value operand, bool forProduct, FusedOp fused, mlir::OpBuilder &body, mlir::IRMapping &mapping) {
  // A product's operands get arguments of their own, since a target may store them packed.
  if (!forProduct && mapping.contains(operand))
    return mapping.lookup(operand);
  Value inside;
  if (!forProduct && scalarValue(operand)) {
    inside = body.clone(*operand.getDefiningOp())->getResult(0);
  } else {
    fused.getInputsMutable().append(operand);
    inside = fused.getBody()->addArgument(operand.getType(), fused.getLoc());
  }
  if (!forProduct)
    mapping.map(operand, inside);
  return inside;
}

} // namespace

mlir::Value outline(const Group &group) {
  Operation *last = group.back();
  mlir::OpBuilder builder(last);
  const mlir::Location location =
      builder.getFusedLoc(llvm::map_to_vector(group, [](Operation *op) { return op->getLoc(); }));
  auto fused = FusedOp::create(builder, location, last->getResult(0).getType(), mlir::ValueRange());
  builder.createBlock(&fused.getRegion());
  mlir::IRMapping mapping;
  for (Operation *op : group) {
    llvm::SmallVector<Value> operands;
    for (Value operand : op->getOperands())
      operands.push_back(llvm::is_contained(group, operand.getDefiningOp())
                             ? mapping.lookup(operand)
                             : import(operand, mlir::isa<ConvOp, MatMulOp>(op), fused, builder, mapping));
    if (planted("fusion-swaps-operands", op) && op != group.front())
      std::swap(operands.front(), operands.back());
    if (planted("fusion-drops-operand", op) && op != group.front())
      operands.pop_back();
    mlir::visitUsedValuesDefinedAbove(op->getRegions(), [&](mlir::OpOperand *captured) {
      import(captured->get(), false, fused, builder, mapping);
    });
    builder.clone(*op, mapping)->setOperands(operands);
  }
  YieldOp::create(builder, last->getLoc(), mapping.lookup(last->getResult(0)));
  last->replaceAllUsesWith(fused);
  eraseIfDead(last);
  return fused;
}

bool isUsedOnlyIn(Operation *op, const Group &group) {
  return llvm::all_of(op->getUsers(), [&](Operation *user) { return llvm::is_contained(group, user); });
}

std::vector<mlir::Block *> blocksToFuse(mlir::func::FuncOp function) {
  // A dead user would keep its operand out of a group.
  rewriteEach(function, [](Builder &, Operation *) { return Value(); });
  std::vector<mlir::Block *> blocks;
  function->walk([&](mlir::Block *block) {
    if (!block->getParent()->getParentOfType<FusedOp>())
      blocks.push_back(block);
  });
  return blocks;
}

} // namespace tenon::transforms
