// The types that a tensor's elements can have.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tenon {

/// The numbers are those of ONNX's TensorProto and of `tenon_element_type`. A bool takes one byte, 0 or 1.
enum class ElementType : std::uint8_t {
  Float32 = 1,
  UInt8 = 2,
  Int8 = 3,
  UInt16 = 4,
  Int16 = 5,
  Int32 = 6,
  Int64 = 7,
  Bool = 9,
  Float16 = 10,
  Float64 = 11,
  UInt32 = 12,
  UInt64 = 13,
  BFloat16 = 16,
  Float8E4M3FN = 17,
  Float8E4M3FNUZ = 18,
  Float8E5M2 = 19,
  Float8E5M2FNUZ = 20,
  UInt4 = 21,
  Int4 = 22,
  Float4E2M1 = 23,
  Float8E8M0 = 24,
  UInt2 = 25,
  Int2 = 26,
};

std::optional<ElementType> elementTypeFromNumber(int64_t number);

/// NumPy's name for the type, such as "float32".
std::string_view nameOf(ElementType type);
size_t byteSizeOf(ElementType type);
bool isFloat(ElementType type);
bool isSignedInteger(ElementType type);
/// The bits that hold the value. A type of fewer than 8 still takes a whole byte in memory: its signed
/// integers are sign-extended, and the others zero-extended.
int bitWidthOf(ElementType type);
/// Whether the type can only be moved and cast: floats of 8 bits or fewer, and integers of fewer than 8.
bool isStorageOnly(ElementType type);

} // namespace tenon
