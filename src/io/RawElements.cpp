#include "io/RawElements.h"

#include <algorithm>
#include <bit>

namespace tenon {

static_assert(std::endian::native == std::endian::little, "elements are used as files store them");

Expected<uint64_t> storedByteSize(ElementType type, llvm::ArrayRef<int64_t> shape) {
  constexpr size_t highestRank = 64; // NumPy's own limit.
  if (shape.size() > highestRank)
    return badInput("the shape has {} axes, and at most {} are supported", shape.size(), highestRank);
  if (std::ranges::any_of(shape, [](int64_t extent) { return extent < 0; }))
    return badInput("the shape {} has a negative dimension", formatExtents(shape));
  std::optional<int64_t> size = checkedByteSize(type, shape);
  if (!size)
    return badInput("the shape {} is too large", formatExtents(shape));
  return static_cast<uint64_t>(*size);
}

Expected<Tensor> tensorOverBytes(ElementType type, llvm::ArrayRef<int64_t> shape, std::string_view bytes,
                                 std::shared_ptr<const void> owner) {
  uint64_t needed = TENON_TRY(storedByteSize(type, shape));
  if (bytes.size() != needed)
    return badInput("{}[{}] takes {} bytes, but there are {}{}", nameOf(type), formatExtents(shape), needed,
                    bytes.size(), bytes.size() < needed ? ": the data is cut short" : "");
  if (needed == 0)
    return Tensor(type, shape);

  auto isZeroOrOne = [](char byte) { return byte == 0 || byte == 1; };
  if (type != ElementType::Bool || std::ranges::all_of(bytes, isZeroOrOne))
    return Tensor::borrow(type, shape, bytes.data(), std::move(owner));
  Tensor flags(type, shape);
  std::ranges::transform(bytes, flags.mutableElements<uint8_t>().begin(),
                         [](char byte) { return byte != 0; });
  return flags;
}

Tensor withBytesSwapped(const Tensor &tensor) {
  Tensor swapped(tensor.type(), tensor.shape());
  size_t width = byteSizeOf(tensor.type());
  for (size_t offset = 0, end = tensor.byteSize(); offset < end; offset += width)
    std::reverse_copy(tensor.bytes() + offset, tensor.bytes() + offset + width,
                      swapped.mutableBytes() + offset);
  return swapped;
}

} // namespace tenon
