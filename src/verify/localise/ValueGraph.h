// Numbers a function's values for a trace, and finds which feed which across the boundaries of kernels.
#pragma once

#include "ir/Model.h"
#include "verify/localise/Trace.h"

#include <llvm/ADT/StringSet.h>

namespace tenon::localise {

/// The value that `value` is, once the boundaries of kernels are ignored.
mlir::Value originOf(mlir::Value value);

struct ValueGraph {
  /// Lists the values and the outputs in `trace`, with no tensors yet.
  ValueGraph(mlir::func::FuncOp function, Trace &trace);

  llvm::DenseMap<mlir::Value, size_t> numbers;
  /// Where a value is rounded to an integer.
  llvm::DenseSet<mlir::Location> quantising;
  /// Source nodes.
  llvm::StringSet<> inBFloat16, withRegions;
};

} // namespace tenon::localise
