// ONNX stores the 4-bit and 2-bit types several to a byte, the first in the lowest bits. In memory each
// element has a byte of its own.
#pragma once

#include "support/Error.h"
#include "support/Tensor.h"

#include <string>
#include <string_view>

namespace tenon {

inline bool isPacked(ElementType type) { return bitWidthOf(type) < 8; }

/// The bytes that hold `count` elements.
int64_t packedByteSize(ElementType type, int64_t count);

/// `bytes` must be exactly enough for the shape, which must be valid.
Expected<Tensor> unpackElements(ElementType type, llvm::ArrayRef<int64_t> shape, std::string_view bytes);
std::string packElements(const Tensor &tensor);

} // namespace tenon
