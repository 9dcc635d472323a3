// Replaces each call of a function that the model defines by a renamed copy of its body, so that nothing
// later needs to know of functions.
#pragma once

#include "import/onnx/Model.h"

namespace tenon::onnx {

/// Also gives every node its opset. Refuses recursion, and a model that comes to too many nodes.
Error expandFunctions(Model &model);

} // namespace tenon::onnx
