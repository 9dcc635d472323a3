#include "support/Planted.h"
#include "transforms/Passes.h"
#include "transforms/Rewriting.h"

namespace tenon::transforms {

#define GEN_PASS_DEF_WIDENNARROWFLOATS
#include <transforms/Passes.h.inc>

namespace {

using namespace tn;
using mlir::Value;

bool isNarrow(Value value) { return mlirElementOf(value).isF16() || mlirElementOf(value).isBF16(); }

Value widen(Builder &builder, mlir::Operation *op) {
  if (op->hasAttr("bf16") || op->hasTrait<Movement>() ||
      mlir::isa<CastOp, BitcastOp, SelectOp, BlockOp, FusedOp>(op) ||
      llvm::none_of(op->getOperands(), isNarrow))
    return {};
  llvm::SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(isNarrow(operand) ? builder.cast(operand, ElementType::Float32) : operand);
  if (planted("widening-loses-bits", op))
    operands[0] = builder.cast(builder.cast(operands[0], ElementType::BFloat16), ElementType::Float32);
  return builder.cast(builder.remake(op, operands), elementTypeOf(op->getResult(0)));
}

struct WidenNarrowFloats : impl::WidenNarrowFloatsBase<WidenNarrowFloats> {
  void runOnOperation() override { rewriteEach(getOperation(), widen); }
};

} // namespace
} // namespace tenon::transforms
