// Runs a model in ONNX Runtime, through Python, as a judge that shares no importer with Tenon.
#pragma once

#include "artefact/Signature.h"
#include "support/Error.h"
#include "support/ModelValue.h"

#include <map>

namespace tenon {

/// Starts the interpreter that TENON_PYTHON names, or else python3. ONNX Runtime's own graph optimisations
/// are off.
Expected<std::vector<ModelValue>> runInOnnxRuntime(const std::string &modelPath, const Signature &signature,
                                                   llvm::ArrayRef<ModelValue> inputs);

struct OracleRun {
  std::vector<ModelValue> outputs;
  /// By name. Sequences, and the types that NumPy lacks, are left out.
  std::map<std::string, Tensor> exposed;
};

/// The same, with these values of the main graph as further outputs.
Expected<OracleRun> runInOnnxRuntime(const std::string &modelPath, const Signature &signature,
                                     llvm::ArrayRef<ModelValue> inputs, llvm::ArrayRef<std::string> exposed);

} // namespace tenon
