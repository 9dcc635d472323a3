// The GPU's conversions between float and its two 16-bit types: to the nearest, ties to even.
#pragma once

#include "basics/Halves.h"

namespace tenon::cuda::emulator {

/// What the GPU makes of any NaN.
inline constexpr uint16_t narrowNan = 0x7fff;

using tenon::widenBFloat16;
using tenon::widenHalf;

inline uint16_t narrowToBFloat16(float value) {
  return std::isnan(value) ? narrowNan : roundToBFloat16(value);
}
inline uint16_t narrowToHalf(float value) { return std::isnan(value) ? narrowNan : roundToHalf(value); }

} // namespace tenon::cuda::emulator
