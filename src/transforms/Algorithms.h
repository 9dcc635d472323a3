// Which layers a special algorithm can take. The passes that choose one and the kernels both ask here.
#pragma once

#include "ir/Dialect.h"

namespace tenon::transforms {

/// A blocked, dense 3 x 3 convolution in float32, with unit steps and constant weights.
bool suitsWinograd(tn::ConvOp conv);
/// Whether `op` is a 2 x 2 max pool, whose windows lie within the tiles of a Winograd convolution.
bool poolsWinogradTiles(tn::ConvOp conv, mlir::Operation *op);

/// A float32 product or blocked convolution with constant weights and an even depth.
bool suitsBf16(mlir::Operation *op);

} // namespace tenon::transforms
