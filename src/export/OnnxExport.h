// Writes a tn graph as ONNX. Quantisation becomes QuantizeLinear and DequantizeLinear nodes.
#pragma once

#include "ir/Model.h"

namespace tenon {

/// For a graph that no target's passes have seen. The error lists every operation that has no ONNX form here.
Error exportOnnx(mlir::func::FuncOp function, const std::string &path);

} // namespace tenon
