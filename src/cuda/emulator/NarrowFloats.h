// The GPU's conversions between float and its two 16-bit types: to the nearest, ties to even.
#pragma once

#include "basics/Halves.h"

#include <bit>
#include <cstdint>

namespace tenon::cuda::emulator {

/// What the GPU makes of any NaN.
inline constexpr uint16_t narrowNan = 0x7fff;

inline float widenBFloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

inline uint16_t narrowToBFloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return value != value ? narrowNan : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

using tenon::widenHalf;

inline uint16_t narrowToHalf(float value) {
  if (value != value)
    return narrowNan;
  const uint32_t bits = std::bit_cast<uint32_t>(value) & 0x7fffffff,
                 sign = std::bit_cast<uint32_t>(value) >> 31 << 15;
  const auto magnitude = std::bit_cast<float>(bits);
  if (magnitude >= 65520)
    return sign | 0x7c00;
  // The last bit of a float near one half is worth as much as that of a subnormal Half.
  if (magnitude < 0x1p-14F)
    return sign | (std::bit_cast<uint32_t>(magnitude + 0.5F) - std::bit_cast<uint32_t>(0.5F));
  return sign | (bits - (112U << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
}

} // namespace tenon::cuda::emulator
