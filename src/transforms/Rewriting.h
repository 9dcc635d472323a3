// The driver that the graph passes share.
//
// It visits operations in program order, so a rewrite sees operands that are already rewritten, and it
// frees dead weights at once, which keeps the memory of a compilation near the size of the model.
#pragma once

#include "ir/Builder.h"
#include "ir/Model.h"

namespace tenon::transforms {

/// Returns the value that replaces the operation's result, or null to leave it. The builder inserts
/// before the operation.
using Rewrite = llvm::function_ref<mlir::Value(tn::Builder &, mlir::Operation *)>;

/// Offers each operation to `rewrite` once. Returns whether any was replaced.
bool rewriteEach(mlir::func::FuncOp function, Rewrite rewrite);

/// Erases `op` if nothing needs it, and then likewise what it used.
void eraseIfDead(mlir::Operation *op);

/// Credits what `builder` creates to the source nodes of `op` as well.
void alsoCredit(tn::Builder &builder, mlir::Operation *op);

/// The value of a chain of operations just built on constants, as a constant.
mlir::Value foldNow(tn::Builder &builder, mlir::Value value);

} // namespace tenon::transforms
