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
};

std::optional<ElementType> elementTypeFromNumber(int64_t number);

/// NumPy's name for the type, such as "float32".
std::string_view nameOf(ElementType type);
size_t byteSizeOf(ElementType type);
bool isFloat(ElementType type);
bool isSignedInteger(ElementType type);

} // namespace tenon
