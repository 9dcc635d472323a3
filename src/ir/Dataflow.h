// Which kernels feed which, in a function in the form that `tn-fuse` leaves.
#pragma once

#include "ir/Model.h"

namespace tenon::tn {

/// The value that any reshapes have made `value` from.
mlir::Value beforeReshapes(mlir::Value value);

/// Those whose results reach the kernel's operands, directly or through reshapes and control flow. In a loop
/// they may come after it. The search goes back through at most `reach` values.
llvm::SmallVector<FusedOp> kernelsFeeding(FusedOp kernel, size_t reach = SIZE_MAX);

} // namespace tenon::tn
