// One run of a function or a kernel's body: its values, its symbols and its control flow.
#pragma once

#include "ir/Types.h"
#include "reference/Interpreter.h"

namespace tenon::reference {

class Execution {
public:
  using Tensors = std::vector<Tensor>;

  Execution(std::vector<int64_t> symbols, Evaluator &evaluator)
      : symbols(std::move(symbols)), evaluator(evaluator) {}

  /// The values of the block's terminator.
  Expected<Tensors> runBlock(mlir::Block &block, llvm::ArrayRef<Tensor> arguments);

private:
  Expected<Tensors> runOperation(mlir::Operation *op, const Tensors &operands);
  Error bind(tn::BindOp op, const Tensor &values);
  Expected<Tensors> runIf(tn::IfOp op, const Tensor &condition);
  Expected<Tensors> runLoop(tn::LoopOp op, Tensors carried);
  Tensor stack(mlir::Value source, mlir::Value result, llvm::ArrayRef<Tensor> entries);
  /// Sets the symbols that `receivers` take from these tensors.
  void pass(mlir::ValueRange sources, mlir::ValueRange receivers, llvm::ArrayRef<Tensor> tensors);

  std::vector<int64_t> symbols;
  Evaluator &evaluator;
  llvm::DenseMap<mlir::Value, Tensor> live;
};

} // namespace tenon::reference
