// Between tensors and `tn.constant`. A large tensor is not copied: the IR shares its memory.
#pragma once

#include "ir/Dialect.h"
#include "support/Tensor.h"

namespace tenon::tn {

mlir::ElementsAttr toAttribute(mlir::MLIRContext *context, const Tensor &tensor);

/// The elements of a constant, which may be unaligned; nothing for any other value. Arguments of a
/// `tn.fused` body are traced to its operands.
std::optional<Tensor> constantValue(mlir::Value value);
bool isConstant(mlir::Value value);

/// The value of a constant with one element.
std::optional<double> scalarValue(mlir::Value value);

/// Fails if a constant refers to data that is absent or of the wrong size, as in IR printed without weights.
Error checkConstantData(mlir::Operation *root);

/// Erases a constant that has no uses, and frees its data unless another constant shares it.
void eraseConstant(ConstantOp constant);

} // namespace tenon::tn
