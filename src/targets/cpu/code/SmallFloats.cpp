#include "targets/cpu/code/SmallFloats.h"

#include <cmath>

namespace tenon::cpu {
namespace {

// Of float32.
constexpr int singleFraction = 23, singleBias = 127;
constexpr int singleInfinity = 0x7f800000, singleNan = 0x7fc00000;

/// What a format has besides ordinary numbers.
enum class Specials : std::uint8_t { None, NanAtTop, NanForNegativeZero, InfinityAndNans };

struct Layout {
  int exponentBits, fractionBits, bias;
  Specials specials;

  int signPosition() const { return exponentBits + fractionBits; }
  int signBit() const { return 1 << signPosition(); }
  int droppedBits() const { return singleFraction - fractionBits; }
  /// The difference between the two biases, in float32's exponent field.
  int rebias() const { return (singleBias - bias) << singleFraction; }
  double smallestNormal() const { return std::ldexp(1, 1 - bias); }
  double subnormalStep() const { return std::ldexp(smallestNormal(), -fractionBits); }
  int largestPattern() const {
    if (specials == Specials::InfinityAndNans)
      return signBit() - (1 << fractionBits) - 1;
    return signBit() - (specials == Specials::NanAtTop ? 2 : 1);
  }
};

Layout layoutOf(ElementType type) {
  switch (type) {
  case ElementType::Float8E4M3FN:
    return {4, 3, 7, Specials::NanAtTop};
  case ElementType::Float8E4M3FNUZ:
    return {4, 3, 8, Specials::NanForNegativeZero};
  case ElementType::Float8E5M2:
    return {5, 2, 15, Specials::InfinityAndNans};
  case ElementType::Float8E5M2FNUZ:
    return {5, 2, 16, Specials::NanForNegativeZero};
  default:
    return {2, 1, 1, Specials::None};
  }
}

Vec bitsOf(const Vec &x) { return x.bitcast(x.code().getI32Type()); }

// E8M0 is float32's exponent field, but its least value, 2^-127, is a subnormal there.
constexpr int leastPowerBits = 1 << (singleFraction - 1);

Vec expandPower(const Vec &bits) {
  return select(bits.equals(0xff), bits.like(singleNan),
                maximum(bits << singleFraction, bits.like(leastPowerBits)));
}

Vec roundToPower(const Vec &x, bool saturate) {
  const Vec size = abs(x), inRange = minimum(size, size.like(0x1p127));
  const Vec rounded = (bitsOf(inRange) + leastPowerBits) >> singleFraction;
  const Vec bits = select(size < 0x1.8p-127, rounded.like(0), rounded);
  const Bool isNumber = saturate ? !x.isNan() : (size >= 0x1p-127) & (size <= 0x1p127);
  return select(isNumber, bits, bits.like(0xff));
}

Vec expand(const Vec &bits, const Layout &layout) {
  const Vec size = bits & (layout.signBit() - 1);
  const Vec subnormal = bitsOf(size.convert(bits.code().getF32Type()) * layout.subnormalStep());
  Vec wide =
      select(size < (1 << layout.fractionBits), subnormal, (size << layout.droppedBits()) + layout.rebias());
  if (layout.specials == Specials::NanForNegativeZero)
    wide = select(bits.equals(layout.signBit()), wide.like(singleNan), wide);
  else if (layout.specials != Specials::None)
    wide = select(size > layout.largestPattern(), wide.like(singleNan), wide);
  if (layout.specials == Specials::InfinityAndNans)
    wide = select(size.equals(layout.largestPattern() + 1), wide.like(singleInfinity), wide);
  return wide | ((bits >> layout.signPosition()) << 31);
}

/// The pattern of a magnitude, which may run past the format's last.
Vec roundMagnitude(const Vec &size, const Layout &layout) {
  // In a sum with this number the last place is worth one subnormal step, so the addition rounds.
  const Vec anchor = size.like(std::ldexp(layout.subnormalStep(), singleFraction));
  const Vec subnormal = bitsOf(size + anchor) - bitsOf(anchor);
  const Vec bits = bitsOf(size) - layout.rebias();
  const int dropped = layout.droppedBits();
  const Vec normal = (bits + ((1 << (dropped - 1)) - 1) + ((bits >> dropped) & 1)) >> dropped;
  return select(size < layout.smallestNormal(), subnormal, normal);
}

Vec narrow(const Vec &x, const Layout &layout, bool saturate) {
  const Vec rounded = roundMagnitude(abs(x), layout);
  // One past the largest number lies infinity, or else NaN.
  const bool overflows = !saturate && layout.specials != Specials::None;
  const Vec size = minimum(rounded, rounded.like(layout.largestPattern() + (overflows ? 1 : 0)));
  const Vec sign = (bitsOf(x) >> 31) & layout.signBit();
  const bool hasSignedNan =
      layout.specials == Specials::NanAtTop || layout.specials == Specials::InfinityAndNans;
  const int nan =
      hasSignedNan ? layout.signBit() - (layout.specials == Specials::NanAtTop ? 1 : 2) : layout.signBit();
  const Vec bits = select(x.isNan(), size.like(nan), size);
  return layout.specials == Specials::NanForNegativeZero ? select(bits.equals(0), bits, bits | sign)
                                                         : bits | sign;
}

} // namespace

Vec fromSmallFloat(const Vec &bytes, ElementType type) {
  Code &code = bytes.code();
  const Vec bits = bytes.asUnsigned().convert(code.getI32Type());
  const Vec wide = type == ElementType::Float8E8M0 ? expandPower(bits) : expand(bits, layoutOf(type));
  return wide.bitcast(code.getF32Type());
}

Vec toSmallFloat(const Vec &x, ElementType type, bool saturate) {
  const Vec bits =
      type == ElementType::Float8E8M0 ? roundToPower(x, saturate) : narrow(x, layoutOf(type), saturate);
  return bits.convert(x.code().getI8Type());
}

} // namespace tenon::cpu
