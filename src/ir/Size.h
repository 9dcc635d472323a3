// Checks tensors and graphs against support/ModelLimits.h.
//
// These are for what a user gives. Passes may go a little past the limits, as when they add an axis.
#pragma once

#include "ir/Types.h"

namespace tenon::tn {

/// Whether reasoning about the expression stays quick.
bool isTractable(const Dim &dim);
/// Refuses a shape of too many axes, or whose expressions would make reasoning about it too slow.
Error checkTractable(llvm::ArrayRef<Dim> shape);
/// The same for a well-formed type, which also must not take too many bytes.
Error checkTensorSize(mlir::Type type);

Error checkOperationCount(int64_t operations);
/// For the total of the constants that a file describes without holding them.
Error checkDescribedBytes(int64_t bytes);

/// All of these, for operations that are parsed and not yet verified.
Error checkSize(mlir::Operation *root);

} // namespace tenon::tn
