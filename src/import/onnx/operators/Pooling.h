// Pooling, for the operators that are built on it.
#pragma once

#include "import/onnx/Converter.h"

namespace tenon::onnx {

/// Averages a float tensor as the node's AveragePool attributes say.
Result poolAverage(Emitter &emit, Node &node, Value input);

} // namespace tenon::onnx
