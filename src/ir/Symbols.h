// The symbolic dimensions of a function: those of its inputs, and after them those set during a run.
#pragma once

#include "ir/Model.h"

namespace tenon::tn {

int64_t inputSymbolCount(mlir::func::FuncOp function);
/// One more than the highest symbol number in use.
int64_t symbolCount(mlir::func::FuncOp function);

/// Whether no dimension in the operation's attributes is symbolic.
bool hasStaticAttributes(mlir::Operation *op);

/// Fails if some symbol never gets a value.
Error checkSymbols(mlir::func::FuncOp function);

/// Whether a requirement can be checked before the run: it is unconditional, and about the inputs alone.
bool isPrecondition(RequireOp require, int64_t inputSymbols);

/// A symbol that takes its value when `source` is passed to `receiver`; see ControlOps.td.
struct PassedSymbol {
  int64_t symbol;
  size_t sourceAxis;
};

/// The shapes are matched at their last axes, which leaves out the first axis of a stack.
llvm::SmallVector<PassedSymbol> passedSymbols(mlir::Value source, mlir::Value receiver);

} // namespace tenon::tn
