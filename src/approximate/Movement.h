// The operations that only pass on some of their inputs' values, so that a range or a scale carries through.
#pragma once

#include "ir/Builder.h"

namespace tenon {

/// Whether `op` gives exactly its input's values, in another order, shape or float type.
inline bool keepsAllValues(mlir::Operation *op) {
  if (auto cast = mlir::dyn_cast_if_present<tn::CastOp>(op))
    return isFloat(tn::elementTypeOf(cast.getInput())) && isFloat(tn::elementTypeOf(cast));
  return mlir::isa_and_present<tn::ReshapeOp, tn::TransposeOp, tn::BroadcastOp>(op);
}

/// If each element of `value` is 0 or a copy of an element of some operands, those operands; otherwise none.
inline llvm::SmallVector<mlir::Value, 2> movedOperands(mlir::Value value) {
  mlir::Operation *op = value.getDefiningOp();
  if (auto concat = mlir::dyn_cast_if_present<tn::ConcatOp>(op))
    return {concat.getInputs().begin(), concat.getInputs().end()};
  auto pool = mlir::dyn_cast_if_present<tn::PoolOp>(op);
  auto pad = mlir::dyn_cast_if_present<tn::PadOp>(op);
  if (mlir::isa_and_present<tn::ReshapeOp, tn::TransposeOp, tn::SliceOp>(op) ||
      (pool && pool.getKind() == tn::PoolKind::Max) ||
      (pad && (pad.getKind() != tn::PadKind::Constant || tn::scalarValue(pad.getValue()) == 0.0)))
    return {op->getOperand(0)};
  return {};
}

} // namespace tenon
