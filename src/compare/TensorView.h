// A tensor in someone else's memory: dense, row-major and not necessarily aligned.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace tenon::compare {

/// The numbers are those of ONNX's TensorProto, so Tenon's other element type enumerations cast to this.
/// An element of fewer than 8 bits takes a byte, sign-extended if it is a signed integer.
enum class Type : std::uint8_t {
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

/// How a floating-point type rounds.
struct FloatFormat {
  double unitRoundoff;   ///< The largest relative error of rounding to nearest.
  double smallestNormal; ///< Below this, the error of rounding is absolute.
};

/// NumPy's name for the type, such as "float32".
const char *nameOf(Type type);
size_t byteSizeOf(Type type);
bool isFloat(Type type);
/// All zeros for an integer type.
FloatFormat formatOf(Type type);

struct TensorView {
  Type type = Type::Float32;
  std::vector<int64_t> shape;
  const void *data = nullptr;

  int64_t size() const;
  /// The element at a flat index. A 64-bit integer is rounded.
  double valueAt(int64_t index) const;
  /// The element with all its digits.
  std::string textAt(int64_t index) const;
  /// "float32[1x3x224x224]".
  std::string describe() const;
};

} // namespace tenon::compare
