#include "ir/SourceNode.h"
#include "ir/Symbols.h"
#include "reference/FoldingBudget.h"
#include "support/ModelLimits.h"
#include "support/Planted.h"
#include "transforms/Passes.h"
#include "transforms/Rewriting.h"

namespace tenon::transforms {

#define GEN_PASS_DEF_FOLDCONSTANTS
#include <transforms/Passes.h.inc>

namespace {

/// Past these, computing a value at run time is better than storing it, or than waiting for it now.
constexpr int64_t freeElements = int64_t{1} << 18;
constexpr int64_t maxGrowth = 4;

bool isWorthFolding(mlir::Operation *op) {
  // A kernel computes a repeated element or an index faster than it would load one.
  if (mlir::isa<tn::ConstantOp, tn::RunNumberOp, tn::BroadcastOp, tn::IotaOp>(op) ||
      !llvm::all_of(op->getOperands(), tn::isConstant) || !tn::hasStaticAttributes(op))
    return false;
  Dim operandElements;
  for (mlir::Value operand : op->getOperands())
    operandElements = operandElements + product(tn::shapeOf(operand));
  const Dim resultElements = product(tn::shapeOf(op->getResult(0)));
  return resultElements.isStatic() &&
         resultElements.value() <= (operandElements * maxGrowth + freeElements).value() &&
         tn::operationCount(op).value() <= limits::foldedOperations;
}

int64_t elementsOf(mlir::Value constant) { return product(tn::shapeOf(constant)).value(); }

/// Of the operands that nothing else uses.
int64_t elementsFreedBy(mlir::Operation *op) {
  int64_t elements = 0;
  for (const mlir::Value operand : llvm::DenseSet<mlir::Value>(op->operand_begin(), op->operand_end()))
    if (llvm::all_of(operand.getUsers(), [&](mlir::Operation *user) { return user == op; }))
      elements += elementsOf(operand);
  return elements;
}

reference::FoldingBudget budgetFor(mlir::func::FuncOp function) {
  int64_t elements = 0, ownElements = 0;
  function.walk([&](tn::ConstantOp constant) {
    elements += elementsOf(constant);
    if (const llvm::StringRef source = tn::SourceNode::at(constant.getLoc()).type;
        source.empty() || source == "Constant")
      ownElements += elementsOf(constant);
  });
  return reference::FoldingBudget(elements, ownElements);
}

struct FoldConstants : impl::FoldConstantsBase<FoldConstants> {
  void runOnOperation() override {
    reference::FoldingBudget budget = budgetFor(getOperation());
    rewriteEach(getOperation(), [&](tn::Builder &builder, mlir::Operation *op) -> mlir::Value {
      if (!isWorthFolding(op) || !budget.pay(op, elementsFreedBy(op)))
        return {};
      if (planted("fold-skips-operation", op) && mlir::isa<tn::UnaryOp>(op))
        return op->getOperand(0);
      const mlir::Value folded = foldNow(builder, op->getResult(0));
      return folded == op->getResult(0) ? mlir::Value() : folded;
    });
  }
};

} // namespace
} // namespace tenon::transforms
