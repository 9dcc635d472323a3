// What the rounding errors of Winograd's algorithm are relative to.
#pragma once

#include "ir/Dialect.h"
#include "verify/localise/Bounds.h"

namespace tenon::localise {

/// The roundings behind each result: one for each input channel, and those of the transforms.
int64_t winogradSumLength(tn::ConvOp conv);

/// For each result, the sum of the magnitudes of the terms that the algorithm adds up, in float64. They
/// mostly cancel, so this is several times the direct algorithm's sum.
Tensor winogradMagnitudes(const BoundCall &call, tn::ConvOp conv);

} // namespace tenon::localise
