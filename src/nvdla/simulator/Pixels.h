// The pixel formats that the simulator reads: those with one plane and whole bytes for each component.
#pragma once

#include "nvdla/format/Descriptors.h"
#include "nvdla/format/Result.h"

namespace tenon::nvdla {

struct PixelLayout {
  uint32_t components;
  Precision precision;
  std::array<uint8_t, 4> order = {0, 1, 2,
                                  3}; ///< Where red, green, blue and alpha, or Y, U, V and alpha, lie.
};

inline Result<PixelLayout> layoutOf(PixelFormat format) {
  constexpr std::array<uint8_t, 4> alphaLast = {2, 1, 0, 3}, alphaFirst = {1, 2, 3, 0},
                                   reversed = {3, 2, 1, 0};
  using enum Precision;
  // clang-format off
  switch (static_cast<int>(format)) {
  case 0:                             return PixelLayout{1, Int8};
  case 1: case 2: case 3: case 4:     return PixelLayout{1, Int16};
  case 5:                             return PixelLayout{1, Fp16};
  case 6: case 7:                     return PixelLayout{4, Int16};
  case 8:                             return PixelLayout{4, Fp16};
  case 9:                             return PixelLayout{4, Int16, alphaLast};
  case 10:                            return PixelLayout{4, Int16, alphaFirst};
  case 11:                            return PixelLayout{4, Fp16, alphaLast};
  case 12: case 16:                   return PixelLayout{4, Int8};
  case 13: case 17: case 26:          return PixelLayout{4, Int8, alphaLast};
  case 14: case 18: case 27:          return PixelLayout{4, Int8, alphaFirst};
  case 15: case 19:                   return PixelLayout{4, Int8, reversed};
  default: break;
  }
  // clang-format on
  NVDLA_REQUIRE(format < PixelFormat::Feature, "the pixel format {} is unknown", static_cast<int>(format));
  return problem("the pixel format {} is not simulated: it has two planes or 10-bit fields",
                 static_cast<int>(format));
}

} // namespace tenon::nvdla
