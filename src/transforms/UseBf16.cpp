// Dense layers with constant weights take their input in bfloat16, and still sum in float32. A dot
// instruction takes two neighbouring elements of the depth at once, so the depth must come in pairs.

#include "ir/Constants.h"
#include "transforms/Algorithms.h"
#include "transforms/Passes.h"
#include "transforms/Rewriting.h"

namespace tenon::transforms {

#define GEN_PASS_DEF_USEBF16
#include <transforms/Passes.h.inc>

namespace {

using namespace tn;
using mlir::Value;

Value narrow(Builder &builder, mlir::Operation *op) {
  // A recurrent layer gains more from running as one kernel, which multiplies in float32.
  if (!suitsBf16(op) || mlir::isa<FusedOp, LoopOp>(op->getParentOp()) ||
      elementTypeOf(op->getOperand(0)) != ElementType::Float32)
    return {};
  const Value input = builder.cast(op->getOperand(0), ElementType::BFloat16);
  if (auto matmul = mlir::dyn_cast<MatMulOp>(op))
    return builder.make<MatMulOp>(input, matmul.getRhs(), matmul.getTransposeRhs(), true);
  auto conv = mlir::cast<ConvOp>(op);
  return builder.make<ConvOp>(input, conv.getWeights(), conv.getBias(), conv.getStrides(),
                              conv.getDilations(), conv.getPadLow(), conv.getPadHigh(), conv.getGroups(),
                              conv.getOutputBlock(), 0, true);
}

bool readsBf16Values(mlir::Operation *op) {
  if (!mlir::isa<ConvOp, MatMulOp>(op))
    return false;
  auto block = op->getOperand(0).getDefiningOp<BlockOp>();
  auto cast = (block ? Value(block.getInput()) : op->getOperand(0)).getDefiningOp<CastOp>();
  return cast && mlirElementOf(cast.getInput()).isBF16();
}

struct UseBf16 : impl::UseBf16Base<UseBf16> {
  explicit UseBf16(bool onlyWhereRounded = false) : onlyWhereRounded(onlyWhereRounded) {}

  void runOnOperation() override {
    rewriteEach(getOperation(), [&](Builder &builder, mlir::Operation *op) {
      return !onlyWhereRounded || readsBf16Values(op) ? narrow(builder, op) : Value();
    });
  }

  bool onlyWhereRounded;
};

} // namespace

std::unique_ptr<mlir::Pass> createUseBf16WhereRounded() { return std::make_unique<UseBf16>(true); }

bool suitsBf16(mlir::Operation *op) {
  if (!mlir::isa<ConvOp, MatMulOp>(op) || !isConstant(op->getOperand(1)) ||
      elementTypeOf(op->getResult(0)) != ElementType::Float32)
    return false;
  if (auto conv = mlir::dyn_cast<ConvOp>(op))
    return conv.inputBlock() != 0 && conv.inputBlock() % 2 == 0 && conv.weightShape()[1] % 2 == 0;
  const Dim depth = shapeOf(op->getOperand(0)).back();
  return depth.isStatic() && depth.value() % 2 == 0;
}

} // namespace tenon::transforms
