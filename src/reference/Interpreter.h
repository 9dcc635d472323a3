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

/// The result of an operation without regions, computed as `type` from operands of the right shapes and any
/// types of numbers. An operation that only moves elements keeps their type.
Expected<Tensor> evaluateAs(ElementType type, mlir::Operation *op, llvm::ArrayRef<Tensor> operands,
                            llvm::ArrayRef<int64_t> symbols);

/// The values that `inputs` give the symbolic dimensions, or why they do not suit the function.
Expected<std::vector<int64_t>> bindSymbols(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs);

/// Runs a model, keeping each value only until its last use.
Expected<std::vector<Tensor>> run(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs);

/// Computes the operations of a run, whose control flow and symbols stay the interpreter's. Override it to
/// watch or replace results.
class Evaluator {
public:
  virtual ~Evaluator() = default;

  virtual Expected<std::vector<Tensor>> evaluate(mlir::Operation *op, llvm::ArrayRef<Tensor> operands,
                                                 llvm::ArrayRef<int64_t> symbols) {
    return reference::evaluate(op, operands, symbols);
  }
  /// Called with the results of a `tn.if` or a `tn.loop`.
  virtual void leaveControl(mlir::Operation *op, std::vector<Tensor> &results) {}
};

Expected<std::vector<Tensor>> run(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs,
                                  Evaluator &evaluator);
/// Runs a kernel's body, and gives what it yields.
Expected<std::vector<Tensor>> runBlock(mlir::Block &block, llvm::ArrayRef<Tensor> arguments,
                                       llvm::ArrayRef<int64_t> symbols, Evaluator &evaluator);

} // namespace tenon::reference
