// The int8 rewrite. It stays in float32: weights are rounded onto a grid, and activations pass through pairs
// of tn::quantise and tn::dequantise. A target recognises both, as it does in a model that came quantised.
#pragma once

#include "approximate/Ranges.h"
#include "ir/Quantised.h"

namespace tenon {

/// Of the convolutions and matrix products.
struct ProductCount {
  int64_t all = 0, quantised = 0;
};

ProductCount countProducts(mlir::func::FuncOp function);
inline bool isQuantised(mlir::func::FuncOp function) { return countProducts(function).quantised > 0; }

/// For a convolution or product that is not quantised yet, and has constant, finite float weights.
bool suitsInt8(mlir::Operation *product);

/// Uint8, with 0 exact.
tn::Quantisation quantisationFor(const Range &range);

/// Quantises the weights of `products`, which suit int8 and are in program order, and the tensors between
/// them.
Error quantiseLayers(mlir::func::FuncOp function, llvm::ArrayRef<mlir::Operation *> products,
                     const Ranges &ranges, bool pairsAroundEachNode);

/// Quantises the weights and the input of one product that suits int8, and nothing that another layer reads.
void quantiseAlone(mlir::Operation *product, const Range &input);

} // namespace tenon
