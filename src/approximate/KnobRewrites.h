// Rewrites a convolution or a product for every knob but int8: rounding to 16 bits, and skipping.
#pragma once

#include "approximate/Knobs.h"
#include "approximate/Layers.h"
#include "ir/Builder.h"

namespace tenon {

/// Whether the knobs ask for any of these rewrites.
bool needsRewrite(const Knobs &knobs);

/// Why the knobs cannot be set on this operation, if they cannot.
std::optional<std::string> whyUnsuited(mlir::Operation *product, const Knobs &knobs);

/// Builds the approximate form of a suitable operation, and leaves that as it is. For int8, its input and
/// its weights must have been quantised already.
mlir::Value buildWithKnobs(tn::Builder &builder, mlir::Operation *product, const Knobs &knobs);

/// Stands for the weights of the convolutions and products, whatever their order and the inputs' shapes.
std::string weightsFingerprint(llvm::ArrayRef<Layer> layers);

/// Fails if the knobs were chosen for another model. The layers must be those of a graph as imported.
Error checkKnobsFit(llvm::ArrayRef<Layer> layers, const Approximation &approximation);

/// Null if the operation is not the convolution or the product of a layer.
const Layer *layerOfProduct(mlir::Operation *op, llvm::ArrayRef<Layer> layers, const LayerIndex &index);

/// Follows the rewrite for int8. A knob that is set on a layer by name and does not suit it is an error.
Error applyKnobs(mlir::func::FuncOp function, llvm::ArrayRef<Layer> layers, const LayerIndex &index,
                 const Approximation &approximation);

} // namespace tenon
