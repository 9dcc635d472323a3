// The hardware's ways of rounding, saturating and storing numbers. What runs over whole tensors has no
// branches, so that the compiler can vectorise its callers.
#pragma once

#include "nvdla/format/Descriptors.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#define NVDLA_INLINE [[gnu::always_inline]] inline

namespace tenon::nvdla {

constexpr uint64_t ceilDiv(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit; }
constexpr uint64_t roundUp(uint64_t value, uint64_t unit) { return ceilDiv(value, unit) * unit; }

template <typename T>
NVDLA_INLINE T loadAs(const void *from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
NVDLA_INLINE void storeAs(void *to, T value) {
  std::memcpy(to, &value, sizeof value);
}

/// Passes NaN on.
template <typename T>
NVDLA_INLINE T clampTo(T value, T low, T high) {
  value = low > value ? low : value;
  return high < value ? high : value;
}

//===--- Integers ---===//

constexpr int64_t signExtend(uint64_t value, int bits) {
  return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
}

constexpr int64_t saturate(__int128 value, int bits) {
  const __int128 limit = __int128{1} << (bits - 1);
  return static_cast<int64_t>(std::clamp(value, -limit, limit - 1));
}

/// value / 2^shift, with ties away from zero. A negative shift, down to -32, multiplies.
constexpr __int128 shiftRounded(__int128 value, int shift) {
  if (shift <= 0)
    return value * (__int128{1} << -shift);
  if (shift > 126)
    return 0;
  const __int128 half = __int128{1} << (shift - 1);
  return value < 0 ? -((half - value) >> shift) : (value + half) >> shift;
}

constexpr int64_t convert(int64_t value, const Converter &converter, int bits) {
  return saturate(shiftRounded(__int128{value - converter.offset} * converter.scale, converter.truncate),
                  bits);
}

/// Rounds with ties away from zero, and saturates. A double holds the hardware's products of up to 49 bits
/// exactly, and unlike a 64-bit integer it has every vector instruction that this needs.
NVDLA_INLINE int32_t roundToInt(double value, double low = INT32_MIN, double high = INT32_MAX) {
  return static_cast<int32_t>(clampTo(value + __builtin_copysign(0.5, value), low, high));
}

//===--- Floating point ---===//

inline constexpr float largestHalf = 65504, largestFp17 = 0x1.ffcp31F, largestFloat = 0x1.fffffep127F;

/// `infinity` is what stands for an infinite value: most engines take it as their largest number.
NVDLA_INLINE float fromHalf(uint16_t bits, float infinity = INFINITY) {
  const uint32_t magnitude = bits & 0x7fffU;
  const float normal = std::bit_cast<float>((magnitude << 13) + (112U << 23));
  float value = magnitude < 0x400 ? static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F : normal;
  value = magnitude == 0x7c00 ? infinity : value;
  value = magnitude > 0x7c00 ? NAN : value;
  return std::bit_cast<float>(std::bit_cast<uint32_t>(value) | (bits & 0x8000U) << 16);
}

/// Rounds to nearest even, and saturates.
NVDLA_INLINE uint16_t toHalf(float value) {
  const float magnitude = clampTo(__builtin_fabsf(value), 0.0F, largestHalf);
  const auto bits = std::bit_cast<uint32_t>(magnitude);
  const uint32_t normal = (bits - (112U << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
  // Floats from a half upward are 2^-24 apart, as subnormal halves are.
  const uint32_t subnormal = std::bit_cast<uint32_t>(magnitude + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  uint32_t half = magnitude < 0x1p-14F ? subnormal : normal;
  half = __builtin_isnan(value) ? 0x7e00 : half;
  return static_cast<uint16_t>(half | (std::bit_cast<uint32_t>(value) >> 16 & 0x8000));
}

/// As `toHalf`, but an infinity stays one.
NVDLA_INLINE uint16_t toHalfKeepingInfinity(float value) {
  return static_cast<uint16_t>(toHalf(value) + (__builtin_isinf(value) ? 1 : 0));
}

/// Rounds to the float of PDP, CDP and the tables: 6 bits of exponent, 10 of fraction, no subnormals.
NVDLA_INLINE float roundToFp17(float value) {
  const float magnitude = clampTo(__builtin_fabsf(value), 0.0F, largestFp17);
  const auto bits = std::bit_cast<uint32_t>(magnitude);
  const auto rounded = std::bit_cast<float>((bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffU);
  return __builtin_isnan(value) ? value : __builtin_copysignf(rounded < 0x1p-30F ? 0.0F : rounded, value);
}

/// These pass NaN on, and put +0 above -0.
NVDLA_INLINE float maxOf(float a, float b) {
  return __builtin_isnan(a) || a > b || (a == b && !__builtin_signbit(a)) ? a : b;
}
NVDLA_INLINE float minOf(float a, float b) { return -maxOf(-a, -b); }

/// Any stored element as a float, which is exact.
NVDLA_INLINE float loadElement(const uint8_t *from, Precision precision, float infinity = INFINITY) {
  if (precision == Precision::Int8)
    return loadAs<int8_t>(from);
  return precision == Precision::Int16 ? static_cast<float>(loadAs<int16_t>(from))
                                       : fromHalf(loadAs<uint16_t>(from), infinity);
}

/// Stores the low bits of `value` as one element.
NVDLA_INLINE void storeBits(uint8_t *to, Precision precision, int64_t value) {
  if (precision == Precision::Int8)
    *to = static_cast<uint8_t>(value);
  else
    storeAs(to, static_cast<uint16_t>(value));
}

} // namespace tenon::nvdla
