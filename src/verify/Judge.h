// Compares a model's outputs with the expected ones.
#pragma once

#include "compare/Compare.h"
#include "support/Tensor.h"

namespace tenon {

compare::TensorView viewOf(const Tensor &tensor);

/// With the end-to-end limit of each output's type.
compare::SetComparison judgeOutputs(llvm::ArrayRef<Tensor> actual, llvm::ArrayRef<Tensor> expected);

} // namespace tenon
