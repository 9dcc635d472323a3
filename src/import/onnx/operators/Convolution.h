// Convolution, for the operators that are built on it.
#pragma once

#include "import/onnx/operators/Window.h"

namespace tenon::onnx {

/// Convolves as the node's Conv attributes say. The operands have one numeric type, and `bias` may be null.
Result convolve(Emitter &emit, Node &node, Value input, Value weights, Value bias);

/// Operands whose shapes are known to suit one another.
struct Convolution {
  Value input, weights, bias;
  int64_t groups;
  Window window;
};

Expected<Convolution> readConvolution(Emitter &emit, Node &node, Value input, Value weights, Value bias);
/// The result of the convolution, given the patches of its input.
Result multiplyPatches(Emitter &emit, const Convolution &convolution, Value patches);

} // namespace tenon::onnx
