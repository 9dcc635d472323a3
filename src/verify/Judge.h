// Compares a model's outputs with the expected ones.
#pragma once

#include "artefact/Ports.h"
#include "compare/Compare.h"
#include "driver/InnerRounding.h"
#include "verify/Verification.h"

namespace tenon {

compare::TensorView viewOf(const Tensor &tensor);

/// Tensors to compare, in step.
struct PairedOutputs {
  std::vector<std::string> names;
  std::vector<Tensor> actual, expected;
  /// The part of the outputs that holds the elements of each.
  std::vector<size_t> parts;
};

/// An optional gives "y.present", and a sequence "y.length" and then "y[0]", ... for the items that both
/// have.
Expected<PairedOutputs> pairOutputs(llvm::ArrayRef<Port> ports, llvm::ArrayRef<ModelValue> actual,
                                    llvm::ArrayRef<ModelValue> expected);

/// The end-to-end limit for a tensor. A given limit replaces the derived one of its kind, and lifts the limit
/// on the RMS error.
compare::Tolerance limitFor(ElementType type, const GivenLimits &given,
                            InnerRounding rounding = InnerRounding::None);

struct OutputLimits {
  GivenLimits given;
  /// For each part of the outputs; if empty, the limits go by their types alone.
  std::vector<InnerRounding> roundings;
};

compare::SetComparison judgeOutputs(const PairedOutputs &pairs, const OutputLimits &limits);
/// With the end-to-end limit of each output's type.
compare::SetComparison judgeOutputs(llvm::ArrayRef<Tensor> actual, llvm::ArrayRef<Tensor> expected);

} // namespace tenon
