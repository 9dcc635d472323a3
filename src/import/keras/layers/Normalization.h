// What other families share with the normalisation layers.
#pragma once

#include "import/keras/Call.h"

namespace tenon::keras {

/// Makes a parameter broadcast against a tensor of rank `rank`. It has an axis for each of `axes`, or for
/// their last few, or already has that rank. One that is left out stays so.
Expected<Value> spreadAlong(Builder &graph, const Value &parameter, llvm::ArrayRef<int64_t> axes,
                            int64_t rank);

/// Divides by the Euclidean length over `axes`, whose square counts as at least `leastSquare`.
Value toUnitLength(Builder &graph, const Value &x, llvm::ArrayRef<int64_t> axes, double leastSquare);

} // namespace tenon::keras
