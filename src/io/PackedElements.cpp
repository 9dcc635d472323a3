#include "io/PackedElements.h"

#include <llvm/Support/MathExtras.h>

namespace tenon {

int64_t packedByteSize(ElementType type, int64_t count) {
  return llvm::divideCeilSigned(count, int64_t{8 / bitWidthOf(type)});
}

Expected<Tensor> unpackElements(ElementType type, llvm::ArrayRef<int64_t> shape, std::string_view bytes) {
  const int64_t needed = packedByteSize(type, elementCount(shape));
  if (std::ssize(bytes) != needed)
    return badInput("{}[{}] packs into {} bytes, but there are {}", nameOf(type), formatExtents(shape),
                    needed, bytes.size());
  const int width = bitWidthOf(type), mask = (1 << width) - 1;
  const int signBit = isSignedInteger(type) ? 1 << (width - 1) : 0;
  Tensor tensor(type, shape);
  size_t position = 0;
  for (uint8_t &element : tensor.mutableElements<uint8_t>()) {
    const int bits = (static_cast<uint8_t>(bytes[position / 8]) >> position % 8) & mask;
    element = (bits ^ signBit) - signBit;
    position += width;
  }
  return tensor;
}

std::string packElements(const Tensor &tensor) {
  const int width = bitWidthOf(tensor.type()), mask = (1 << width) - 1;
  std::string bytes(packedByteSize(tensor.type(), tensor.size()), 0);
  size_t position = 0;
  for (uint8_t element : tensor.elements<uint8_t>()) {
    bytes[position / 8] = static_cast<char>(bytes[position / 8] | (element & mask) << position % 8);
    position += width;
  }
  return bytes;
}

} // namespace tenon
