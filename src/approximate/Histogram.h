// The distribution of a layer's values, gathered in one pass, and the ways to choose a range from it.
#pragma once

#include "approximate/Calibration.h"

#include <span>

namespace tenon {

struct RangeMethod {
  enum Kind { MinMax, Percentile, Entropy, LeastSquares };
  Kind kind = LeastSquares;
  /// For `Percentile`: the share of the values to keep, out of 100.
  double percentile = 99.99;
};

/// "minmax", "percentile", "entropy" or "mse".
const char *nameOf(RangeMethod::Kind kind);

/// The bins' width is a power of two that doubles as larger values arrive. Bins then merge exactly, so the
/// result does not depend on the order of the values.
class Histogram {
public:
  explicit Histogram(const RangeMethod &method) : method(method) {}

  /// Values that are not finite are left out.
  void add(std::span<const float> values);
  /// 0 to 1 if every value was 0.
  Range range() const;

private:
  void widenTo(double peak);

  RangeMethod method;
  float lowest = 0, highest = 0;
  double width = 0;
  /// By magnitude, for the positive values and then the negative ones. Zeros are counted apart.
  std::vector<uint64_t> counts;
  uint64_t zeros = 0;
};

} // namespace tenon
