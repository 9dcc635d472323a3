#include "targets/nvdla/emit/Tables.h"

#include <cmath>

namespace tenon::nvdla::compiler {
namespace {

/// log2 of each table's intervals.
constexpr int leBits = 6, loBits = 8;

/// The start and log2 of the step of a linear table.
struct Grid {
  double start;
  int shift;
};

using Entry = std::function<int16_t(double)>;

uint64_t endBits(double end, bool isInt8) {
  return isInt8 ? static_cast<uint64_t>(std::llrint(end)) : std::bit_cast<uint32_t>(static_cast<float>(end));
}

/// Outside both tables the result stays at the last entry of the wider one.
Lut linearTables(const Grid &le, const Grid &lo, const Entry &entry, bool isInt8) {
  Lut lut;
  for (size_t place = 0; place < lut.le.size(); ++place)
    lut.le[place] = entry(le.start + std::ldexp(place, le.shift));
  for (size_t place = 0; place < lut.lo.size(); ++place)
    lut.lo[place] = entry(lo.start + std::ldexp(place, lo.shift));
  lut.leShift = static_cast<int8_t>(le.shift);
  lut.loShift = static_cast<int8_t>(lo.shift);
  lut.leStart = endBits(le.start, isInt8);
  lut.leEnd = endBits(le.start + std::ldexp(1, le.shift + leBits), isInt8);
  lut.loStart = endBits(lo.start, isInt8);
  lut.loEnd = endBits(lo.start + std::ldexp(1, lo.shift + loBits), isInt8);
  lut.hybridPriority = le.shift < lo.shift ? LutTable::Le : LutTable::Lo;
  lut.underflowPriority = lut.overflowPriority =
      le.shift + leBits > lo.shift + loBits ? LutTable::Le : LutTable::Lo;
  return lut;
}

Grid centred(int shift, int bits) { return {-std::ldexp(1, shift + bits - 1), shift}; }

int16_t rounded(double value, int limit = INT16_MAX) {
  return std::isnan(value) ? int16_t{0}
                           : static_cast<int16_t>(std::lrint(std::clamp<double>(value, -limit - 1, limit)));
}

int exponentAbove(double value) { return static_cast<int>(std::ceil(std::log2(value))); }

/// LO covers the sums for which the factor bends most. LE has one entry for each power of two beyond.
Lut halfNormTables(const ResponseNorm &norm, const Function &factor) {
  constexpr double stepsToKnee = 16;
  constexpr int finest = -32, coarsest = 32;
  const double knee = std::min(norm.bias / norm.factor, std::ldexp(1, coarsest));
  const int shift = std::max(exponentAbove(knee / stepsToKnee), finest);
  Lut lut = linearTables({0, shift}, {0, shift}, [&](double sum) { return halfBits(factor(sum)); }, false);
  lut.leMethod = LutMethod::Exponential;
  lut.leEnd = endBits(std::ldexp(1, shift + (1 << leBits)), false);
  for (int place = 0; place < std::ssize(lut.le); ++place) {
    // A chord lies above this convex curve, so each entry is lowered by half of that gap.
    const double sum = std::ldexp(1, shift + place);
    const double gap = (factor(sum) + factor(2 * sum)) / 2 / factor(1.5 * sum);
    lut.le[place] = halfBits(std::isfinite(gap) ? factor(sum) / std::sqrt(gap) : 0);
  }
  lut.overflowPriority = LutTable::Le;
  return lut;
}

} // namespace

Table curveTable(const Step &curve, double unit, const Hardware &hardware) {
  if (!hardware.isInt8()) {
    const int shift = exponentAbove(2 * curve.knee) - loBits;
    const Entry entry = [&](double x) { return halfBits(curve.curve(x)); };
    return {linearTables(centred(shift + 4, leBits), centred(shift, loBits), entry, false)};
  }
  constexpr int widest = 30;
  const int shift = std::clamp(exponentAbove(2 * curve.knee / unit), loBits, widest) - loBits;
  const Grid lo = centred(shift, loBits), le = centred(std::min(shift + 4, widest + 1 - leBits), leBits);
  const double peak =
      std::max(std::abs(curve.curve(le.start * unit)), std::abs(curve.curve(-le.start * unit)));
  const double resultUnit = std::max<double>(peak, std::numeric_limits<float>::min()) / INT16_MAX;
  const Entry entry = [&](double x) { return rounded(curve.curve(x * unit) / resultUnit); };
  Table table{linearTables(le, lo, entry, true), resultUnit};
  table.lut.leEnd = std::min<uint64_t>(table.lut.leEnd, INT32_MAX);
  return table;
}

Table lookupTable(const Lookup &lookup, double inputScale, double outputScale) {
  const Entry entry = [&](double x) {
    return rounded(lookup.function(x * inputScale) / outputScale, INT8_MAX);
  };
  return {linearTables(centred(loBits - leBits, leBits), centred(0, loBits), entry, true), outputScale};
}

Table normTable(const ResponseNorm &norm, double inputScale, const Hardware &hardware) {
  const Function factor = [&](double sum) {
    return std::pow(norm.bias + norm.factor * sum * inputScale * inputScale, -norm.power);
  };
  if (!hardware.isInt8())
    return {halfNormTables(norm, factor)};
  // LO covers every possible sum, and LE its first eight steps more finely.
  const int shift = exponentAbove(static_cast<double>(norm.size * INT8_MIN * INT8_MIN)) - loBits;
  const double unit = factor(0) / INT16_MAX;
  const Entry entry = [&](double sum) { return rounded(factor(sum) / unit); };
  return {linearTables({0, shift - 3}, {0, shift}, entry, true), unit};
}

Converter converterFor(double factor, int maxShift) {
  int shift = 0;
  while (shift < maxShift && std::ldexp(factor, shift + 1) <= INT16_MAX && std::ldexp(factor, shift) != 1)
    ++shift;
  return {rounded(std::ldexp(factor, shift)), static_cast<uint8_t>(shift), 1, 0};
}

} // namespace tenon::nvdla::compiler
