// Which tensors are stored in 8 bits.
//
// The input of an int8 layer is. Where that only moves the results of int8 layers, as a max pool or a
// concatenation does, those results are quantised instead, all alike. The result of an int8 convolution is
// quantised after its whole epilogue if another int8 layer takes it up, as a residual or through a pool.
#pragma once

#include "approximate/Ranges.h"

#include <llvm/ADT/SetVector.h>

namespace tenon {

/// Tensors with the same scale and zero point.
struct SharedScale {
  /// Those that are computed, and so give the range.
  llvm::SetVector<mlir::Value> sources;
  /// Those that move the sources' values, and get a pair that changes nothing.
  llvm::SetVector<mlir::Value> copies;
};

/// `products` are the int8 layers, in program order.
std::vector<SharedScale> placePairs(llvm::ArrayRef<mlir::Operation *> products, const Ranges &ranges,
                                    bool pairsAroundEachNode);

} // namespace tenon
