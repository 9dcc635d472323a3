// The reference interpreter: the judge of every target, and the constant folder.
//
// Floats are computed in double and rounded once for each operation, and integers never pass through
// floats. Operands may be unaligned, and a result may share memory with an operand or a constant.
#pragma once

#include "support/Error.h"
#include "support/Tensor.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>

#include <vector>

namespace tenon::reference {

/// The results of any tn operation. `symbols` are the values of the symbolic dimensions, by number.
Expected<std::vector<Tensor>> evaluate(mlir::Operation *op, llvm::ArrayRef<Tensor> operands,
                                       llvm::ArrayRef<int64_t> symbols = {});

/// The values that `inputs` give the symbolic dimensions, or why they do not suit the function.
Expected<std::vector<int64_t>> bindSymbols(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs);

/// Runs a model, keeping each value only until its last use.
Expected<std::vector<Tensor>> run(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs);

} // namespace tenon::reference
