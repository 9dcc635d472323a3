#include "nvdla/simulator/Pixels.h"

namespace tenon::nvdla {
namespace {

/// `places` counts elements: first those of the first plane, which has `inFirstPlane`, then the second's.
PixelLayout whole(Precision precision, uint32_t inFirstPlane, std::initializer_list<uint32_t> places) {
  const uint32_t size = bytesOf(precision), count = places.size();
  PixelLayout layout{precision, 0, {inFirstPlane * size, (count - inFirstPlane) * size}, {}};
  for (const uint32_t place : places) {
    const bool second = place >= inFirstPlane;
    layout.fields[layout.components++] = {
        second, static_cast<uint8_t>(8 * size * (second ? place - inFirstPlane : place)),
        static_cast<uint8_t>(8 * size)};
  }
  return layout;
}

/// Three fields of ten bits and one of two, by their first bits.
PixelLayout packed(uint8_t red, uint8_t green, uint8_t blue, uint8_t alpha) {
  return {Precision::Int16, 4, {4, 0}, {{{0, red, 10}, {0, green, 10}, {0, blue, 10}, {0, alpha, 2}}}};
}

} // namespace

Result<PixelLayout> layoutOf(PixelFormat format) {
  using enum Precision;
  // clang-format off
  switch (static_cast<int>(format)) {
  case 0:                         return whole(Int8, 1, {0});           // R8
  case 1: case 2: case 3: case 4: return whole(Int16, 1, {0});          // R10, R12, R16
  case 5:                         return whole(Fp16, 1, {0});
  case 6: case 7:                 return whole(Int16, 4, {0, 1, 2, 3}); // A16B16G16R16
  case 8:                         return whole(Fp16, 4, {0, 1, 2, 3});
  case 9:                         return whole(Int16, 4, {2, 1, 0, 3}); // A16Y16U16V16
  case 10:                        return whole(Int16, 4, {1, 2, 3, 0}); // V16U16Y16A16
  case 11:                        return whole(Fp16, 4, {2, 1, 0, 3});
  case 12: case 16:               return whole(Int8, 4, {0, 1, 2, 3});  // A8B8G8R8
  case 13: case 17: case 26:      return whole(Int8, 4, {2, 1, 0, 3});  // A8R8G8B8, A8Y8U8V8
  case 14: case 18: case 27:      return whole(Int8, 4, {1, 2, 3, 0});  // B8G8R8A8, V8U8Y8A8
  case 15: case 19:               return whole(Int8, 4, {3, 2, 1, 0});  // R8G8B8A8
  case 20:                        return packed(0, 10, 20, 30);         // A2B10G10R10
  case 21: case 24:               return packed(20, 10, 0, 30);         // A2R10G10B10, A2Y10U10V10
  case 22: case 25:               return packed(2, 12, 22, 0);          // B10G10R10A2, V10U10Y10A2
  case 23:                        return packed(22, 12, 2, 0);          // R10G10B10A2
  case 28:                        return whole(Int8, 1, {0, 2, 1});     // Y8, then U8V8
  case 29:                        return whole(Int8, 1, {0, 1, 2});     // Y8, then V8U8
  case 30: case 32: case 34:      return whole(Int16, 1, {0, 2, 1});
  case 31: case 33: case 35:      return whole(Int16, 1, {0, 1, 2});
  default:                        return problem("the pixel format {} is unknown", static_cast<int>(format));
  }
  // clang-format on
}

} // namespace tenon::nvdla
