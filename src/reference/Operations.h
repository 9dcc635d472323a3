// One `compute` for each operation. To add an operation, declare it here and list it in Interpreter.cpp.
#pragma once

#include "ir/Types.h"

namespace tenon::reference {

/// One execution of an operation. The operands are known to have the types that the IR gives them.
struct Call {
  llvm::ArrayRef<Tensor> operands;
  llvm::ArrayRef<int64_t> symbols;
  ElementType resultType;
  Extents resultShape;

  /// Zeros.
  Tensor newResult() const { return {resultType, resultShape}; }
  Extents valuesOf(tn::DimsAttr dims) const;
};

Tensor compute(tn::UnaryOp op, const Call &call);
Tensor compute(tn::BinaryOp op, const Call &call);
Tensor compute(tn::CompareOp op, const Call &call);
Tensor compute(tn::SelectOp op, const Call &call);
Tensor compute(tn::CastOp op, const Call &call);
Tensor compute(tn::BatchNormOp op, const Call &call);

Expected<Tensor> compute(tn::ReshapeOp op, const Call &call);
Expected<Tensor> compute(tn::BroadcastOp op, const Call &call);
Tensor compute(tn::TransposeOp op, const Call &call);
Expected<Tensor> compute(tn::SliceOp op, const Call &call);
Tensor compute(tn::ConcatOp op, const Call &call);
Expected<Tensor> compute(tn::PadOp op, const Call &call);
Expected<Tensor> compute(tn::GatherOp op, const Call &call);
Tensor compute(tn::BlockOp op, const Call &call);
Tensor compute(tn::UnblockOp op, const Call &call);

Tensor compute(tn::ConvOp op, const Call &call);
Tensor compute(tn::PoolOp op, const Call &call);
Tensor compute(tn::MatMulOp op, const Call &call);
Tensor compute(tn::ReduceOp op, const Call &call);
Tensor compute(tn::SoftmaxOp op, const Call &call);

Expected<Tensor> compute(tn::ScatterOp op, const Call &call);
Tensor compute(tn::CumulateOp op, const Call &call);
Tensor compute(tn::ArgSortOp op, const Call &call);

Tensor toBlocked(const Tensor &plain, int64_t size);
Tensor fromBlocked(const Tensor &blocked, int64_t channels);

} // namespace tenon::reference
