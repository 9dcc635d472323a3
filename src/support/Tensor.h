// A dense, row-major tensor in host memory.
#pragma once

#include "support/ElementType.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>

#include <memory>
#include <optional>
#include <span>
#include <string>

namespace tenon {

using Extents = llvm::SmallVector<int64_t, 6>;

/// The bytes that such a tensor takes; nothing if an extent is negative or the size overflows.
std::optional<int64_t> checkedByteSize(ElementType type, llvm::ArrayRef<int64_t> shape);
int64_t elementCount(llvm::ArrayRef<int64_t> shape);
Extents rowMajorStrides(llvm::ArrayRef<int64_t> shape);
/// "1x3x224x224", or "scalar".
std::string formatExtents(llvm::ArrayRef<int64_t> shape);

/// Copies share their elements. Write only to a tensor that you have just allocated.
class Tensor {
public:
  Tensor() = default;
  /// Allocates zeros.
  Tensor(ElementType type, llvm::ArrayRef<int64_t> shape);

  /// Uses memory that `owner` keeps alive, such as a mapped file. It need not be aligned.
  static Tensor borrow(ElementType type, llvm::ArrayRef<int64_t> shape, const void *data,
                       std::shared_ptr<const void> owner);
  static Tensor fromDoubles(ElementType type, llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<double> values);
  static Tensor fromIntegers(ElementType type, llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> values);

  ElementType type() const { return elementType; }
  llvm::ArrayRef<int64_t> shape() const { return extents; }
  int64_t rank() const { return static_cast<int64_t>(extents.size()); }
  int64_t size() const { return elementCount(extents); }
  size_t byteSize() const { return size() * byteSizeOf(elementType); }
  const std::byte *bytes() const { return storage.get(); }
  std::byte *mutableBytes() { return storage.get(); }

  /// The same elements under another shape of the same size.
  Tensor reshaped(llvm::ArrayRef<int64_t> shape) const;
  /// This tensor, or a copy of it if its elements are not aligned to their size.
  Tensor aligned() const;

  /// The elements of an aligned tensor; `T` must match its type.
  template <typename T>
  std::span<const T> elements() const {
    return {reinterpret_cast<const T *>(bytes()), static_cast<size_t>(size())};
  }
  template <typename T>
  std::span<T> mutableElements() {
    return {reinterpret_cast<T *>(mutableBytes()), static_cast<size_t>(size())};
  }

  /// Access by flat index, for any type. Floats are written rounded to nearest even. A double written
  /// to an integer type is truncated and saturates, with NaN giving 0; an integer wraps.
  double getDouble(int64_t index) const;
  int64_t getInteger(int64_t index) const;
  void setDouble(int64_t index, double value);
  void setInteger(int64_t index, int64_t value);

  /// "float32[1x3x224x224]".
  std::string describe() const;

private:
  ElementType elementType = ElementType::Float32;
  Extents extents{0};
  std::shared_ptr<std::byte> storage;
};

} // namespace tenon
