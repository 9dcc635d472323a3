#include "ir/Symbols.h"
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
constexpr int64_t maxOperations = int64_t{1} << 32;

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
         tn::operationCount(op).value() <= maxOperations;
}

struct FoldConstants : impl::FoldConstantsBase<FoldConstants> {
  void runOnOperation() override {
    rewriteEach(getOperation(), [](tn::Builder &builder, mlir::Operation *op) -> mlir::Value {
      if (!isWorthFolding(op))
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
