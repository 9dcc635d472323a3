// Judges the import of each ONNX node on the tensors that ONNX Runtime gives it.
#pragma once

#include "verify/Verification.h"

namespace tenon {
class Graph;
}

namespace tenon::localise {

struct CheckedImport {
  /// ONNX Runtime's.
  std::vector<ModelValue> outputs;
  /// A fault, or else the node that rounds most differently.
  std::optional<Cause> cause;
};

/// `imported` is the model as imported, and `parts` are `inputs` taken apart.
Expected<CheckedImport> checkImport(const Graph &imported, llvm::ArrayRef<ModelValue> inputs,
                                    llvm::ArrayRef<Tensor> parts);

/// The operator of the first of `nodes` that the main graph of an ONNX file has, or "".
std::string operatorOf(const std::string &modelPath, llvm::ArrayRef<std::string> nodes);

} // namespace tenon::localise
