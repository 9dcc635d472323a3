// Where a large graph's operations lie in memory.
#pragma once

#include <mlir/IR/BuiltinOps.h>

namespace tenon::tn {

/// Replaces a module that is too large for the processor's cache by a copy whose operations lie side by side,
/// in order. An importer leaves them scattered, and then every pass waits for memory at each one.
void compact(mlir::OwningOpRef<mlir::ModuleOp> &module);

} // namespace tenon::tn
