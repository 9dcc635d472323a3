#include "support/Tensor.h"

#include "support/StorageType.h"

#include <fmt/format.h>
#include <llvm/ADT/APFloat.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <new>

namespace tenon {
namespace {

constexpr std::align_val_t cacheLine{64};

/// A 16-bit float, which C++20 has no type for.
template <llvm::APFloat::Semantics Format>
struct NarrowFloat {
  uint16_t bits = 0;

  NarrowFloat() = default;
  explicit NarrowFloat(double value) {
    llvm::APFloat number(value);
    bool inexact = false;
    number.convert(llvm::APFloat::EnumToSemantics(Format), llvm::APFloat::rmNearestTiesToEven, &inexact);
    bits = number.bitcastToAPInt().getZExtValue();
  }
  explicit operator double() const {
    return llvm::APFloat(llvm::APFloat::EnumToSemantics(Format), llvm::APInt(16, bits)).convertToDouble();
  }
};

template <typename Visitor>
auto withStoredType(ElementType type, Visitor visit) {
  return withStorageType<NarrowFloat<llvm::APFloat::S_IEEEhalf>, NarrowFloat<llvm::APFloat::S_BFloat>>(type,
                                                                                                       visit);
}

template <typename T>
T read(const std::byte *data, int64_t index) {
  T value;
  std::memcpy(&value, data + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void write(std::byte *data, int64_t index, T value) {
  std::memcpy(data + index * sizeof(T), &value, sizeof(T));
}

template <typename T>
T saturate(double value) {
  if (std::isnan(value))
    return 0;
  if (value <= static_cast<double>(std::numeric_limits<T>::min()))
    return std::numeric_limits<T>::min();
  if (value >= static_cast<double>(std::numeric_limits<T>::max()))
    return std::numeric_limits<T>::max();
  return static_cast<T>(value);
}

/// The least and the greatest value of an integer type of fewer than 8 bits; nothing for other types.
std::optional<std::pair<int, int>> subByteRange(ElementType type) {
  using enum ElementType;
  if (type != Int2 && type != Int4 && type != UInt2 && type != UInt4)
    return std::nullopt;
  const int count = 1 << bitWidthOf(type), least = isSignedInteger(type) ? -count / 2 : 0;
  return std::pair(least, least + count - 1);
}

} // namespace

std::optional<int64_t> checkedByteSize(ElementType type, llvm::ArrayRef<int64_t> shape) {
  // Zeros are left out of the product so that strides cannot overflow either.
  auto bytes = static_cast<int64_t>(byteSizeOf(type));
  for (int64_t extent : shape)
    if (extent < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes))
      return std::nullopt;
  return llvm::is_contained(shape, 0) ? 0 : bytes;
}

int64_t elementCount(llvm::ArrayRef<int64_t> shape) {
  int64_t count = 1;
  for (int64_t extent : shape)
    count *= extent;
  return count;
}

Extents rowMajorStrides(llvm::ArrayRef<int64_t> shape) {
  Extents strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::string formatExtents(llvm::ArrayRef<int64_t> shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

Tensor::Tensor(ElementType type, llvm::ArrayRef<int64_t> shape) : elementType(type), extents(shape) {
  auto *data = static_cast<std::byte *>(::operator new(std::max<size_t>(byteSize(), 1), cacheLine));
  storage.reset(data, [](std::byte *memory) { ::operator delete(memory, cacheLine); });
  std::memset(data, 0, byteSize());
}

Tensor Tensor::borrow(ElementType type, llvm::ArrayRef<int64_t> shape, const void *data,
                      std::shared_ptr<const void> owner) {
  Tensor tensor;
  tensor.elementType = type;
  tensor.extents.assign(shape.begin(), shape.end());
  tensor.storage = {std::move(owner), static_cast<std::byte *>(const_cast<void *>(data))};
  return tensor;
}

Tensor Tensor::fromDoubles(ElementType type, llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<double> values) {
  Tensor tensor(type, shape);
  for (auto [index, value] : llvm::enumerate(values))
    tensor.setDouble(static_cast<int64_t>(index), value);
  return tensor;
}

Tensor Tensor::fromIntegers(ElementType type, llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> values) {
  Tensor tensor(type, shape);
  for (auto [index, value] : llvm::enumerate(values))
    tensor.setInteger(static_cast<int64_t>(index), value);
  return tensor;
}

Tensor Tensor::reshaped(llvm::ArrayRef<int64_t> shape) const {
  Tensor view = *this;
  view.extents.assign(shape.begin(), shape.end());
  return view;
}

Tensor Tensor::aligned() const {
  if (reinterpret_cast<uintptr_t>(bytes()) % byteSizeOf(elementType) == 0)
    return *this;
  Tensor copy(elementType, extents);
  std::memcpy(copy.mutableBytes(), bytes(), byteSize());
  return copy;
}

double Tensor::getDouble(int64_t index) const {
  return withStoredType(elementType,
                        [&]<typename T>(T) { return static_cast<double>(read<T>(bytes(), index)); });
}

int64_t Tensor::getInteger(int64_t index) const {
  return withStoredType(elementType, [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T>)
      return static_cast<int64_t>(read<T>(bytes(), index));
    else
      return saturate<int64_t>(getDouble(index));
  });
}

void Tensor::setDouble(int64_t index, double value) {
  if (elementType == ElementType::Bool)
    value = value != 0 ? 1 : 0;
  if (const auto range = subByteRange(elementType))
    value = std::clamp<double>(value, range->first, range->second);
  withStoredType(elementType, [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T>)
      write(mutableBytes(), index, saturate<T>(value));
    else
      write(mutableBytes(), index, static_cast<T>(value));
  });
}

void Tensor::setInteger(int64_t index, int64_t value) {
  if (elementType == ElementType::Bool)
    value = value != 0 ? 1 : 0;
  if (const auto range = subByteRange(elementType)) {
    const int mask = range->second - range->first;
    value = (((value & mask) - range->first) & mask) + range->first;
  }
  withStoredType(elementType, [&]<typename T>(T) {
    if constexpr (std::is_arithmetic_v<T>)
      write(mutableBytes(), index, static_cast<T>(value));
    else
      write(mutableBytes(), index, T(static_cast<double>(value)));
  });
}

std::string Tensor::describe() const {
  return fmt::format("{}[{}]", nameOf(elementType), formatExtents(extents));
}

} // namespace tenon
