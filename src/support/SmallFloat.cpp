#include "support/SmallFloat.h"

#include <algorithm>
#include <cmath>

namespace tenon {
namespace {

using enum ElementType;

struct Format {
  int fractionBits, bias, signBit;
  /// Bit patterns: of the largest number, and of what NaN converts to.
  int largest, nan;

  /// Whether the pattern that would be -0 means NaN.
  bool lacksNegativeZero() const { return nan == 0x80; }
};

Format formatOf(ElementType type) {
  switch (type) {
  case Float8E4M3FN:
    return {3, 7, 0x80, 0x7e, 0x7f};
  case Float8E4M3FNUZ:
    return {3, 8, 0x80, 0x7f, 0x80};
  case Float8E5M2:
    return {2, 15, 0x80, 0x7b, 0x7e};
  case Float8E5M2FNUZ:
    return {2, 16, 0x80, 0x7f, 0x80};
  default:
    return {1, 1, 0x8, 0x7, 0x8};
  }
}

constexpr int powerBias = 127, powerNan = 0xff;

uint8_t encodePower(double magnitude, bool saturate) {
  const double inRange = std::clamp(magnitude, 0x1p-127, 0x1p127);
  if (std::isnan(magnitude) || (inRange != magnitude && !saturate))
    return powerNan;
  const int exponent = std::ilogb(inRange);
  return exponent + powerBias + (inRange >= std::ldexp(1.5, exponent) ? 1 : 0);
}

/// The pattern that a magnitude would have if the exponent's field had no upper end.
int roundMagnitude(const Format &format, double magnitude) {
  const int exponent = std::ilogb(std::max(magnitude, std::ldexp(1, 1 - format.bias)));
  // The leading one, and any carry from rounding, spill into the exponent's field.
  return ((exponent + format.bias - 1) << format.fractionBits) +
         static_cast<int>(std::lrint(std::ldexp(magnitude, format.fractionBits - exponent)));
}

} // namespace

double decodeSmallFloat(ElementType type, uint8_t bits) {
  if (type == Float8E8M0)
    return bits == powerNan ? NAN : std::ldexp(1, bits - powerBias);
  const Format format = formatOf(type);
  if (format.lacksNegativeZero() && bits == format.nan)
    return NAN;
  const int magnitude = bits % format.signBit, field = std::max(magnitude >> format.fractionBits, 1);
  double value =
      std::ldexp(magnitude - ((field - 1) << format.fractionBits), field - format.bias - format.fractionBits);
  if (magnitude > format.largest)
    value = type == Float8E5M2 && magnitude == format.largest + 1 ? INFINITY : NAN;
  return (bits & format.signBit) != 0 ? -value : value;
}

uint8_t encodeSmallFloat(ElementType type, double value, bool saturate) {
  if (type == Float8E8M0)
    return encodePower(std::fabs(value), saturate);
  const Format format = formatOf(type);
  const int sign = std::signbit(value) ? format.signBit : 0;
  if (std::isnan(value))
    return format.nan | sign;
  // In each 8-bit format, the pattern after the largest number is the one for overflow.
  const int limit = format.largest + (saturate || type == Float4E2M1 ? 0 : 1);
  const int magnitude = std::isinf(value) ? limit : std::min(roundMagnitude(format, std::fabs(value)), limit);
  return magnitude == 0 && format.lacksNegativeZero() ? 0 : magnitude | sign;
}

} // namespace tenon
