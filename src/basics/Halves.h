// float16 and bfloat16, by their bits. Rounding is to the nearest, with ties to even. The interpreter has its
// own.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace tenon {

inline float widenHalf(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7fff, sign = uint32_t{bits} >> 15 << 31;
  const uint32_t subnormal =
      std::bit_cast<uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
  // The exponent's bias grows from 15 to 127, and the highest exponent stays the highest.
  const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
  return std::bit_cast<float>(sign | (magnitude < 0x400 ? subnormal : normal));
}

inline float widenBFloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

inline uint16_t roundToHalf(float value) {
  const uint32_t bits = std::bit_cast<uint32_t>(value), magnitude = bits & 0x7fffffff;
  // Adding a half leaves the units of a subnormal number in the low bits.
  const uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7ff;
  const uint32_t normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const uint32_t finite = magnitude < 0x38800000 ? subnormal : std::min<uint32_t>(normal, 0x7c00);
  return (bits >> 16 & 0x8000) | (magnitude > 0x7f800000 ? 0x7e00 : finite);
}

inline uint16_t roundToBFloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

} // namespace tenon
