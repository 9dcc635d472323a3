// Small questions about the elements of tensors.
#pragma once

#include "compare/Tolerance.h"
#include "support/Tensor.h"

namespace tenon::localise {

Tensor copyOf(const Tensor &tensor);
/// Whether `memory` holds the tensor's bytes.
bool holds(const void *memory, const Tensor &tensor);
/// Whether the types, shapes and bytes are the same.
bool areIdentical(const Tensor &a, const Tensor &b);

/// A sentence on where the elements that exceed `tolerance` lie, such as "The wrong elements lie at index 13
/// of axis 2." It is empty if there are none.
std::string locateWrongElements(const Tensor &actual, const Tensor &expected,
                                const compare::Tolerance &tolerance);

} // namespace tenon::localise
