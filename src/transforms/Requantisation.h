// Shortens the arithmetic between an integer layer's sums and the next quantisation.
#pragma once

#include "ir/Builder.h"

namespace tenon::transforms {

/// A `Rewrite`. If `op` ends a quantisation of such sums, its scale moves into the constants before it, and
/// an activation that its saturation repeats is dropped.
mlir::Value foldRequantisation(tn::Builder &builder, mlir::Operation *op);

} // namespace tenon::transforms
