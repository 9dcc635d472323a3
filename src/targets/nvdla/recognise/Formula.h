// Element-wise operations as a function of one number, from which a look-up table is filled.
#pragma once

#include "ir/Model.h"
#include "targets/nvdla/layers/Network.h"

namespace tenon::nvdla::compiler {

bool isFormulaPart(mlir::Operation *op);
/// Of the kinds that activations are made of.
bool isTranscendental(mlir::Operation *op);

/// `operations` are parts in program order, which read only `input`, each other and single numbers.
Function formulaOf(llvm::ArrayRef<mlir::Operation *> operations, mlir::Value input);

/// The step for tanh, sigmoid or erf.
std::optional<Step> curveOf(mlir::Operation *op);

} // namespace tenon::nvdla::compiler
