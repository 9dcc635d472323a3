// Replaces each call of a function that the model defines by a renamed copy of its body, so that nothing
// later needs to know of functions.
#pragma once

#include "import/onnx/Model.h"

namespace tenon::onnx {

/// Everything that walks subgraphs and calls recurses.
inline constexpr int maxGraphDepth = 64;

/// Also gives every node its opset. Refuses recursion, and calls that multiply beyond reason.
Error expandFunctions(Model &model);

} // namespace tenon::onnx
