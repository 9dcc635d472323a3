// A model's inputs and outputs as the arguments and results of its function.
//
// A sequence or optional becomes consecutive tensors that share its name. `tn.part` says which each is:
// "present" for an optional, and then "tensor", or "shapes" and "elements" as in `Sequence`.
#pragma once

#include "import/onnx/Operand.h"
#include "import/onnx/Signature.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon::onnx {

/// A function without results or a body.
Expected<mlir::func::FuncOp> declareFunction(tn::Builder &builder, const Signature &signature);

/// For each input of the graph, its arguments or the constant that replaces it.
Expected<Operands> inputOperands(Emitter &emit, mlir::func::FuncOp function, const Graph &graph,
                                 const ImportOptions &options);

/// Checks the outputs against what the graph declares, and ends the function by returning them.
Error returnOutputs(Emitter &emit, mlir::func::FuncOp function, const Graph &graph, Operands outputs);

} // namespace tenon::onnx
