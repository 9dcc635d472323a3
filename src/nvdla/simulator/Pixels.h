// The pixel formats of image input.
#pragma once

#include "nvdla/format/Descriptors.h"
#include "nvdla/format/Result.h"

namespace tenon::nvdla {

struct PixelLayout {
  /// A field narrower than the precision fills its high bits.
  struct Field {
    uint8_t plane, firstBit, bits;
  };

  Precision precision;
  uint32_t components;
  std::array<uint32_t, 2> bytes; ///< Of a pixel, in each plane.
  std::array<Field, 4> fields;   ///< Red, green, blue and alpha, or Y, U, V and alpha.

  /// Whether a pixel is its components side by side, so that a dense tensor can fill it.
  bool isPlain() const { return bytes[0] == components * bytesOf(precision); }
};

Result<PixelLayout> layoutOf(PixelFormat format);

} // namespace tenon::nvdla
