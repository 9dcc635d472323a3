// Turns a shape and bytes that came from a file, and so cannot be trusted, into a tensor.
#pragma once

#include "support/Error.h"
#include "support/Tensor.h"

#include <memory>
#include <string_view>

namespace tenon {

/// Refuses a shape with a negative extent, too many axes or a size that overflows.
Expected<uint64_t> storedByteSize(ElementType type, llvm::ArrayRef<int64_t> shape);

/// Borrows `bytes`, which must be exactly the tensor's size. Bools other than 0 and 1 are copied as 1.
Expected<Tensor> tensorOverBytes(ElementType type, llvm::ArrayRef<int64_t> shape, std::string_view bytes,
                                 std::shared_ptr<const void> owner);

/// For elements that were stored big-endian.
Tensor withBytesSwapped(const Tensor &tensor);

inline std::string_view bytesOf(const Tensor &tensor) {
  return {reinterpret_cast<const char *>(tensor.bytes()), tensor.byteSize()};
}

} // namespace tenon
