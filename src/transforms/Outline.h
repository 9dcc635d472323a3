// Puts operations in a `tn.fused` region, for the passes that choose them.
#pragma once

#include "transforms/Rewriting.h"

namespace tenon::transforms {

/// Operations of one kernel, in program order. The last one gives its result.
using Group = llvm::SmallVector<mlir::Operation *>;

inline bool comesFirst(mlir::Operation *a, mlir::Operation *b) { return a->isBeforeInBlock(b); }
bool isUsedOnlyIn(mlir::Operation *op, const Group &group);

/// Erases dead operations, and lists the blocks that are not yet in a kernel, inner ones first.
std::vector<mlir::Block *> blocksToFuse(mlir::func::FuncOp function);

/// Replaces the last operation by a kernel of copies of them all, and gives its result. Any other stays if it
/// has other users.
mlir::Value outline(const Group &group);

} // namespace tenon::transforms
