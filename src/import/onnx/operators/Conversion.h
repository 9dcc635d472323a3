// Casts as ONNX defines them, for the operators that end in one.
#pragma once

#include "import/onnx/Converter.h"

namespace tenon::onnx {

/// Converts to a float type, treating overflow as the node's `saturate` attribute and opset say.
Result castToFloat(Emitter &emit, Node &node, Value input, ElementType to);

} // namespace tenon::onnx
