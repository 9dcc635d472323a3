// float16, for the compiler and for libraries that link nothing of it.
#pragma once

#include <bit>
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

} // namespace tenon
