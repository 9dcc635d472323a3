#include "compare/TensorView.h"

#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>

namespace tenon::compare {
namespace {

struct TypeFacts {
  const char *name;
  size_t byteSize;
  FloatFormat format;
};

TypeFacts factsOf(Type type) {
  switch (type) {
  case Type::Float16:
    return {"float16", 2, {0x1p-11, 0x1p-14}};
  case Type::BFloat16:
    return {"bfloat16", 2, {0x1p-8, 0x1p-126}};
  case Type::Float32:
    return {"float32", 4, {0x1p-24, 0x1p-126}};
  case Type::Float64:
    return {"float64", 8, {0x1p-53, 0x1p-1022}};
  case Type::Bool:
    return {"bool", 1, {}};
  case Type::Int8:
    return {"int8", 1, {}};
  case Type::Int16:
    return {"int16", 2, {}};
  case Type::Int32:
    return {"int32", 4, {}};
  case Type::Int64:
    return {"int64", 8, {}};
  case Type::UInt8:
    return {"uint8", 1, {}};
  case Type::UInt16:
    return {"uint16", 2, {}};
  case Type::UInt32:
    return {"uint32", 4, {}};
  case Type::UInt64:
    return {"uint64", 8, {}};
  case Type::Float8E4M3FN:
    return {"float8_e4m3fn", 1, {0x1p-4, 0x1p-6}};
  case Type::Float8E4M3FNUZ:
    return {"float8_e4m3fnuz", 1, {0x1p-4, 0x1p-7}};
  case Type::Float8E5M2:
    return {"float8_e5m2", 1, {0x1p-3, 0x1p-14}};
  case Type::Float8E5M2FNUZ:
    return {"float8_e5m2fnuz", 1, {0x1p-3, 0x1p-15}};
  case Type::UInt4:
    return {"uint4", 1, {}};
  case Type::Int4:
    return {"int4", 1, {}};
  case Type::Float4E2M1:
    return {"float4_e2m1fn", 1, {0x1p-2, 1}};
  case Type::Float8E8M0:
    return {"float8_e8m0fnu", 1, {0x1p-1, 0x1p-127}};
  case Type::UInt2:
    return {"uint2", 1, {}};
  case Type::Int2:
    return {"int2", 1, {}};
  }
  return {"unknown", 0, {}};
}

template <typename T>
T load(const void *data, int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const char *>(data) + index * sizeof(T), sizeof(T));
  return value;
}

double fromFloat16(uint16_t bits) {
  int exponent = (bits >> 10) & 0x1f;
  int fraction = bits & 0x3ff;
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(0x400 + fraction, exponent - 25);
  if (exponent == 0x1f)
    magnitude = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

double fromBFloat16(uint16_t bits) {
  uint32_t widened = uint32_t{bits} << 16;
  return load<float>(&widened, 0);
}

/// A float of one byte, read as if none of its patterns were special.
double fromSmallFloat(uint8_t bits, int signBit, FloatFormat format) {
  auto perBinade = static_cast<int>(0.5 / format.unitRoundoff);
  int exponent = bits % signBit / perBinade;
  double fraction = static_cast<double>(bits % perBinade) / perBinade;
  double magnitude =
      format.smallestNormal * (exponent == 0 ? fraction : std::ldexp(1 + fraction, exponent - 1));
  return (bits & signBit) != 0 ? -magnitude : magnitude;
}

double fromByte(Type type, uint8_t bits) {
  switch (type) {
  case Type::Float8E8M0:
    return bits == 0xff ? std::nan("") : std::ldexp(1, bits - 127);
  case Type::Float8E5M2:
    return fromFloat16(bits << 8);
  case Type::Float4E2M1:
    return fromSmallFloat(bits, 0x8, formatOf(type));
  default:
    bool isNan = type == Type::Float8E4M3FN ? (bits & 0x7f) == 0x7f : bits == 0x80;
    return isNan ? std::nan("") : fromSmallFloat(bits, 0x80, formatOf(type));
  }
}

} // namespace

const char *nameOf(Type type) { return factsOf(type).name; }
size_t byteSizeOf(Type type) { return factsOf(type).byteSize; }
bool isFloat(Type type) { return formatOf(type).unitRoundoff > 0; }
FloatFormat formatOf(Type type) { return factsOf(type).format; }

int64_t TensorView::size() const {
  int64_t count = 1;
  for (int64_t extent : shape)
    count *= extent;
  return count;
}

double TensorView::valueAt(int64_t index) const {
  switch (type) {
  case Type::Float16:
    return fromFloat16(load<uint16_t>(data, index));
  case Type::BFloat16:
    return fromBFloat16(load<uint16_t>(data, index));
  case Type::Float32:
    return load<float>(data, index);
  case Type::Float64:
    return load<double>(data, index);
  case Type::Float8E4M3FN:
  case Type::Float8E4M3FNUZ:
  case Type::Float8E5M2:
  case Type::Float8E5M2FNUZ:
  case Type::Float8E8M0:
  case Type::Float4E2M1:
    return fromByte(type, load<uint8_t>(data, index));
  case Type::Int2:
  case Type::Int4:
  case Type::Int8:
    return load<int8_t>(data, index);
  case Type::Int16:
    return load<int16_t>(data, index);
  case Type::Int32:
    return load<int32_t>(data, index);
  case Type::Int64:
    return static_cast<double>(load<int64_t>(data, index));
  case Type::Bool:
  case Type::UInt2:
  case Type::UInt4:
  case Type::UInt8:
    return load<uint8_t>(data, index);
  case Type::UInt16:
    return load<uint16_t>(data, index);
  case Type::UInt32:
    return load<uint32_t>(data, index);
  case Type::UInt64:
    return static_cast<double>(load<uint64_t>(data, index));
  }
  return std::nan("");
}

std::string TensorView::textAt(int64_t index) const {
  if (type == Type::Int64)
    return std::to_string(load<int64_t>(data, index));
  if (type == Type::UInt64)
    return std::to_string(load<uint64_t>(data, index));
  int digits = isFloat(type) && type != Type::Float64 ? 9 : 17;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.*g", digits, valueAt(index));
  return text.data();
}

std::string TensorView::describe() const {
  std::string extents;
  for (int64_t extent : shape)
    extents += (extents.empty() ? "" : "x") + std::to_string(extent);
  return std::string(nameOf(type)) + "[" + (shape.empty() ? "scalar" : extents) + "]";
}

} // namespace tenon::compare
