// Runs a model in ONNX Runtime, through Python, as a judge that shares no importer with Tenon.
#pragma once

#include "artefact/Signature.h"
#include "support/Error.h"
#include "support/ModelValue.h"

namespace tenon {

/// Starts the interpreter that TENON_PYTHON names, or else python3. ONNX Runtime's own graph optimisations
/// are off.
Expected<std::vector<ModelValue>> runInOnnxRuntime(const std::string &modelPath, const Signature &signature,
                                                   llvm::ArrayRef<ModelValue> inputs);

} // namespace tenon
