#include "approximate/Histogram.h"

#include <llvm/ADT/ArrayRef.h>

#include <bit>
#include <cmath>
#include <numeric>

namespace tenon {
namespace {

/// For each sign. More than half of them are in use.
constexpr size_t binCount = 4096;
/// Keeps the reciprocal of a bin's width, and a scale, within float32's normal numbers.
constexpr double smallestPeak = 0x1p-100;

using Bins = llvm::ArrayRef<uint64_t>;

/// The number of bins up to the last that is not empty.
size_t usedBins(Bins bins) {
  while (!bins.empty() && bins.back() == 0)
    bins = bins.drop_back();
  return bins.size();
}

/// Element `n` is the sum of `term(bin)` over the first `n` bins.
template <typename Term>
std::vector<double> runningSums(size_t count, Term term) {
  std::vector<double> sums(count + 1);
  for (size_t bin = 0; bin < count; ++bin)
    sums[bin + 1] = sums[bin] + term(bin);
  return sums;
}

/// The fewest bins that hold that share of the values.
size_t percentileLimit(Bins bins, uint64_t zeros, double percentile) {
  const double wanted =
      static_cast<double>(std::accumulate(bins.begin(), bins.end(), zeros)) * (percentile / 100);
  size_t limit = 1;
  for (uint64_t held = zeros + bins[0]; limit < bins.size() && static_cast<double>(held) < wanted; ++limit)
    held += bins[limit];
  return limit;
}

/// The limit at which the clipped distribution diverges least from its own merging into 128 levels. The
/// clipped one has the outliers in its last bin. The merged one lacks them, and spreads each level evenly
/// over the bins that are not empty.
size_t entropyLimit(Bins bins) {
  constexpr size_t levels = 128, stride = 4;
  const size_t used = usedBins(bins);
  auto weighted = [](double count) { return count > 0 ? count * std::log(count) : 0; };
  const auto mass = runningSums(used, [&](size_t bin) { return static_cast<double>(bins[bin]); });
  const auto filled = runningSums(used, [&](size_t bin) { return bins[bin] > 0 ? 1.0 : 0.0; });
  const auto own = runningSums(used, [&](size_t bin) { return weighted(static_cast<double>(bins[bin])); });

  auto divergence = [&](size_t limit) -> double {
    const double outliers = mass[used] - mass[limit];
    double sum = own[limit - 1] + weighted(mass[used] - mass[limit - 1]);
    for (size_t level = 0; level < levels; ++level) {
      const size_t from = level * limit / levels, to = (level + 1) * limit / levels;
      const double inside = mass[to] - mass[from], extra = to == limit ? outliers : 0;
      const double places = filled[to] - filled[from] + (extra > 0 && bins[to - 1] == 0 ? 1 : 0);
      if (inside > 0)
        sum -= (inside + extra) * std::log(inside / places);
      else if (extra > 0)
        return HUGE_VAL;
    }
    return sum / mass[used] + std::log(mass[limit] / mass[used]);
  };
  size_t best = used;
  double least = HUGE_VAL;
  for (size_t limit = used; limit >= levels; limit -= stride)
    if (const double found = divergence(limit); found < least) {
      least = found;
      best = limit;
    }
  return best;
}

/// The values of one sign, in units of a bin.
class Side {
public:
  explicit Side(Bins bins)
      : used(usedBins(bins)), counts(moment(bins, 0)), sums(moment(bins, 1)), squares(moment(bins, 2)) {}

  double inside(size_t limit) const { return counts[limit]; }

  double clippingError(size_t limit) const {
    const auto edge = static_cast<double>(limit);
    auto beyond = [&](const std::vector<double> &totals) { return totals[used] - totals[limit]; };
    return beyond(squares) - 2 * edge * beyond(sums) + edge * edge * beyond(counts);
  }

  size_t used;

private:
  std::vector<double> moment(Bins bins, int power) const {
    return runningSums(used, [&](size_t bin) {
      const double middle = static_cast<double>(bin) + 0.5;
      return static_cast<double>(bins[bin]) * (power == 0 ? 1 : power == 1 ? middle : middle * middle);
    });
  }

  std::vector<double> counts, sums, squares;
};

/// The two limits with the least sum of squared errors from clipping and from rounding to 255 steps.
std::array<size_t, 2> leastSquaresLimits(const std::array<Side, 2> &sides) {
  constexpr int rounds = 3;
  std::array limits{sides[0].used, sides[1].used};
  auto error = [&](const std::array<size_t, 2> &at) {
    const double step = static_cast<double>(at[0] + at[1]) / UINT8_MAX;
    return sides[0].clippingError(at[0]) + sides[1].clippingError(at[1]) +
           (sides[0].inside(at[0]) + sides[1].inside(at[1])) * step * step / 12;
  };
  double least = error(limits);
  for (int turn = 0; turn < 2 * rounds; ++turn) {
    std::array tried = limits;
    for (size_t &limit = tried[turn % 2] = 1; limit <= sides[turn % 2].used; ++limit)
      if (const double found = error(tried); found < least) {
        least = found;
        limits = tried;
      }
  }
  return limits;
}

/// The bits of a float's magnitude order as the magnitudes do, and integers let the loops be vectorised.
constexpr int32_t magnitudeMask = INT32_MAX, infinityBits = 0x7f800000;

} // namespace

const char *nameOf(RangeMethod::Kind kind) {
  constexpr std::array names{"minmax", "percentile", "entropy", "mse"};
  return names[kind];
}

void Histogram::widenTo(double peak) {
  const double needed = std::ldexp(1.0, std::ilogb(std::max(peak, smallestPeak)) + 1) / binCount;
  if (needed <= width)
    return;
  std::vector<uint64_t> merged(2 * binCount);
  for (size_t bin = 0; bin < counts.size(); ++bin)
    merged[bin / binCount * binCount +
           static_cast<size_t>(static_cast<double>(bin % binCount) * width / needed)] += counts[bin];
  counts = std::move(merged);
  width = needed;
}

void Histogram::add(std::span<const float> values) {
  int32_t above = std::bit_cast<int32_t>(highest), below = std::bit_cast<int32_t>(lowest) & magnitudeMask;
  for (const float value : values) {
    const auto bits = std::bit_cast<int32_t>(value);
    const int32_t magnitude = (bits & magnitudeMask) < infinityBits ? bits & magnitudeMask : 0;
    above = std::max(above, bits < 0 ? 0 : magnitude);
    below = std::max(below, bits < 0 ? magnitude : 0);
  }
  highest = std::bit_cast<float>(above);
  lowest = below == 0 ? 0 : -std::bit_cast<float>(below);
  if (method.kind == RangeMethod::MinMax)
    return;

  widenTo(std::max(highest, -lowest));
  const auto perUnit = static_cast<float>(1 / width);
  // Half of the values after a ReLU are zeros, in no order, so they are set aside without a branch.
  std::array<int32_t, 1024> bins{};
  for (size_t start = 0; start < values.size(); start += bins.size()) {
    const std::span<const float> chunk = values.subspan(start, std::min(bins.size(), values.size() - start));
    size_t kept = 0;
    for (const float value : chunk) {
      const auto bits = std::bit_cast<int32_t>(value);
      const int32_t magnitude = bits & magnitudeMask, finite = magnitude < infinityBits ? magnitude : 0;
      bins[kept] =
          static_cast<int32_t>(std::bit_cast<float>(finite) * perUnit) + (bits >> 31 & int32_t{binCount});
      kept += finite != 0 ? 1 : 0;
      zeros += magnitude == 0 ? 1 : 0;
    }
    for (size_t index = 0; index < kept; ++index)
      ++counts[bins[index]];
  }
}

Range Histogram::range() const {
  if (std::max(highest, -lowest) < smallestPeak)
    return {0, 1};
  if (method.kind == RangeMethod::MinMax)
    return {lowest, highest};
  const Bins positive = Bins(counts).take_front(binCount), negative = Bins(counts).drop_front(binCount);
  std::array<size_t, 2> limits{};
  if (method.kind == RangeMethod::LeastSquares) {
    limits = leastSquaresLimits({Side(positive), Side(negative)});
  } else {
    std::vector<uint64_t> both(binCount);
    std::ranges::transform(positive, negative, both.begin(), std::plus{});
    limits.fill(method.kind == RangeMethod::Entropy ? entropyLimit(both)
                                                    : percentileLimit(both, zeros, method.percentile));
  }
  return {std::max<double>(lowest, -width * static_cast<double>(limits[1])),
          std::min<double>(highest, width * static_cast<double>(limits[0]))};
}

} // namespace tenon
