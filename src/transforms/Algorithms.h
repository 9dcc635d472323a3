// Which layers a special algorithm can take. The passes that choose one and the kernels both ask here.
#pragma once

#include "ir/Dialect.h"
#include "support/Tensor.h"

namespace mlir {
class Pass;
}

namespace tenon::transforms {

/// Whether `tn-fuse` must put the operation in a kernel.
bool needsKernel(mlir::Operation *op);

/// A blocked, dense 3 x 3 convolution with unit steps and constant weights: in float32, or in integers that
/// tiles of this size keep exact.
bool suitsWinograd(tn::ConvOp conv, int64_t tile);
/// Whether `op` is a 2 x 2 max pool, whose windows lie within the tiles of a Winograd convolution.
bool poolsWinogradTiles(tn::ConvOp conv, mlir::Operation *op);

/// A float32 product or blocked convolution with constant weights and an even depth.
bool suitsBf16(mlir::Operation *op);
/// `tn-use-bf16` for just the layers whose input has been rounded to bfloat16, as the bf16 knob leaves it.
std::unique_ptr<mlir::Pass> createUseBf16WhereRounded();

/// A product or convolution of 8-bit integers and int32 weights.
bool isIntegerLayer(mlir::Operation *op);
/// The bytes that each of these weights needs, 1 or 2. It is 0 unless they are a constant, and at most 255
/// either way.
int64_t weightBytesOf(mlir::Value weights);
/// The farthest from zero that any input can take a sum of such a layer. The weights' channels lie along
/// `axis`.
int64_t largestSum(const Tensor &weights, int64_t axis, ElementType input, int64_t zeroPoint);

} // namespace tenon::transforms
