// `compile --emit onnx`.
#pragma once

#include "artefact/Signature.h"
#include "support/Error.h"

#include <tenon/compiler.hpp>

namespace tenon {

/// Writes the model as ONNX, approximated as the options say. Gives its inputs and outputs.
Expected<Signature> exportModel(const std::string &model, CompileOptions options,
                                const std::string &outputPath);

} // namespace tenon
