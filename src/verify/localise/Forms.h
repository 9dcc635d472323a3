// Passes may give one value another layout or another type.
#pragma once

#include "support/Tensor.h"

#include <optional>

namespace tenon::localise {

/// `tensor` in the layout of `like`, if it can be the same value.
std::optional<Tensor> inLayoutOf(const Tensor &like, const Tensor &tensor);

/// `tensor` in the type of `like`, if they have one shape, and one is float32 and the other a 16-bit float.
Tensor inTypeOf(const Tensor &like, const Tensor &tensor);

} // namespace tenon::localise
