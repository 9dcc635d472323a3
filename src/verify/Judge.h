// Compares a model's outputs with the expected ones.
#pragma once

#include "artefact/Ports.h"
#include "compare/Compare.h"

namespace tenon {

compare::TensorView viewOf(const Tensor &tensor);

/// Tensors to compare, in step.
struct PairedOutputs {
  std::vector<std::string> names;
  std::vector<Tensor> actual, expected;
};

/// An optional gives "y.present", and a sequence "y.length" and then "y[0]", ... for the items that both
/// have.
Expected<PairedOutputs> pairOutputs(llvm::ArrayRef<Port> ports, llvm::ArrayRef<ModelValue> actual,
                                    llvm::ArrayRef<ModelValue> expected);

/// With the end-to-end limit of each output's type.
compare::SetComparison judgeOutputs(llvm::ArrayRef<Tensor> actual, llvm::ArrayRef<Tensor> expected);

} // namespace tenon
