#include "nvdla/simulator/LookUp.h"

#include "nvdla/simulator/Arithmetic.h"

namespace tenon::nvdla {
namespace {

constexpr int fractionBits = 35, cdpFractionBits = 16;

struct Table {
  const int16_t *entries;
  int last;
  bool exponential;
  int shift;
  uint64_t start, end;
  LutSlope underflow, overflow;
};

enum class Outcome { Underflow, Hit, Overflow };

/// Where a value falls in one table.
struct Position {
  Table table;
  Outcome outcome;
  int index = 0;
  int64_t fraction = 0; ///< Of the way to the next entry, in `fractionBits`.

  bool under() const { return outcome == Outcome::Underflow; }
  int16_t entry() const { return table.entries[index]; }
  int16_t nextEntry() const { return table.entries[index + 1]; }
  LutSlope slope() const { return under() ? table.underflow : table.overflow; }
};

/// `distance` is from the table's start. A double holds it exactly in every precision.
Position locate(const Table &table, double distance) {
  if (!(distance > 0))
    return {table, Outcome::Underflow};
  double position = std::ldexp(distance, -table.shift), whole = std::floor(position);
  double fraction = position - whole;
  if (table.exponential) {
    int exponent = 0;
    fraction = 2 * std::frexp(position, &exponent) - 1;
    whole = std::isinf(position) ? position : exponent - 1;
  }
  if (whole < 0)
    return {table, Outcome::Underflow};
  if (whole >= table.last)
    return {table, Outcome::Overflow, table.last};
  return {table, Outcome::Hit, static_cast<int>(whole),
          static_cast<int64_t>(std::ldexp(fraction, fractionBits))};
}

template <typename DistanceFrom>
Position choose(const Lut &lut, DistanceFrom distanceFrom) {
  const Position le = locate({lut.le.data(), 64, lut.leMethod == LutMethod::Exponential, lut.leShift,
                              lut.leStart, lut.leEnd, lut.leUnderflow, lut.leOverflow},
                             distanceFrom(lut.leStart));
  const Position lo = locate(
      {lut.lo.data(), 256, false, lut.loShift, lut.loStart, lut.loEnd, lut.loUnderflow, lut.loOverflow},
      distanceFrom(lut.loStart));
  if ((le.outcome == Outcome::Hit) != (lo.outcome == Outcome::Hit))
    return le.outcome == Outcome::Hit ? le : lo;
  LutTable priority = lut.hybridPriority;
  if (le.outcome == lo.outcome && le.outcome != Outcome::Hit)
    priority = le.under() ? lut.underflowPriority : lut.overflowPriority;
  return priority == LutTable::Le ? le : lo;
}

Position chooseForInteger(const Lut &lut, int64_t x, int rangeBits) {
  return choose(lut, [&](uint64_t start) { return static_cast<double>(x - signExtend(start, rangeBits)); });
}

/// The line that continues a table. An exponential table's first entry lies a power of two past its start,
/// which counts only from the exponent `leastExponent` on.
__int128 extrapolate(const Position &at, int64_t x, int rangeBits, int leastExponent) {
  __int128 distance = x - signExtend(at.under() ? at.table.start : at.table.end, rangeBits);
  if (at.under() && at.table.exponential && at.table.shift >= leastExponent)
    distance -= __int128{1} << std::min(at.table.shift, 63);
  return shiftRounded(distance * at.slope().scale, static_cast<int>(signExtend(at.slope().shift, 5)));
}

float asFloat(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }
float asFp17(int16_t bits) { return fromHalf(static_cast<uint16_t>(bits), largestFp17); }

Position chooseForFloat(const Lut &lut, float x) {
  return choose(lut, [&](uint64_t start) { return static_cast<double>(x - asFloat(start)); });
}

float extrapolate(const Position &at, float x) {
  float origin = asFloat(at.under() ? at.table.start : at.table.end);
  if (at.under() && at.table.exponential)
    origin += std::ldexp(1.0F, at.table.shift);
  return roundToFp17(asFp17(at.entry()) + roundToFp17(roundToFp17(x - origin) * asFp17(at.slope().scale)));
}

/// A fraction of `bits` bits, rounded once to fp17.
float fractionAsFp17(int64_t fraction, int bits) {
  int exponent = 0;
  const double significand = std::frexp(static_cast<double>(fraction), &exponent);
  return roundToFp17(
      static_cast<float>(std::ldexp(std::nearbyint(significand * 2048), exponent - 11 - bits)));
}

} // namespace

int32_t lookUpInSdp(const Lut &lut, int32_t x) {
  const Position at = chooseForInteger(lut, x, 32);
  if (at.outcome != Outcome::Hit)
    return static_cast<int32_t>(saturate(at.entry() + saturate(extrapolate(at, x, 32, 1), 32), 32));
  const int64_t rest = (int64_t{1} << fractionBits) - at.fraction;
  return static_cast<int32_t>(shiftRounded(at.entry() * rest + at.nextEntry() * at.fraction, fractionBits));
}

float lookUpInSdp(const Lut &lut, float x) {
  const Position at = chooseForFloat(lut, x);
  if (at.outcome != Outcome::Hit)
    return extrapolate(at, x);
  const float rest = fractionAsFp17((int64_t{1} << fractionBits) - at.fraction, fractionBits);
  return roundToFp17(roundToFp17(rest * asFp17(at.entry())) +
                     roundToFp17(fractionAsFp17(at.fraction, fractionBits) * asFp17(at.nextEntry())));
}

int16_t lookUpInCdp(const Lut &lut, int64_t x) {
  constexpr int rangeBits = 38;
  const Position at = chooseForInteger(lut, x, rangeBits);
  const int64_t fraction = at.fraction >> (fractionBits - cdpFractionBits);
  const __int128 rise = at.outcome == Outcome::Hit
                            ? shiftRounded((at.nextEntry() - at.entry()) * fraction, cdpFractionBits)
                            : extrapolate(at, x, rangeBits, 0);
  return static_cast<int16_t>(saturate(at.entry() + rise, 16));
}

float lookUpInCdp(const Lut &lut, float x) {
  const Position at = chooseForFloat(lut, x);
  if (at.outcome != Outcome::Hit)
    return extrapolate(at, x);
  const float fraction = fractionAsFp17(at.fraction >> (fractionBits - cdpFractionBits), cdpFractionBits);
  const float step = roundToFp17(asFp17(at.nextEntry()) - asFp17(at.entry()));
  return roundToFp17(roundToFp17(step * fraction) + asFp17(at.entry()));
}

} // namespace tenon::nvdla
