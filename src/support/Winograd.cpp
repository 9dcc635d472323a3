#include "support/Winograd.h"

#include <array>
#include <cmath>

namespace tenon {
namespace {

constexpr size_t largestPatch = 6;

/// The coefficients of the product of (x - point) over all points but `skipped`, lowest power first.
std::vector<double> polynomialWithRoots(llvm::ArrayRef<double> points, size_t skipped) {
  std::vector<double> coefficients(points.size() + 1, 0);
  coefficients[0] = 1;
  for (size_t index = 0; index < points.size(); ++index)
    for (size_t power = coefficients.size(); index != skipped && power-- > 0;)
      coefficients[power] = (power > 0 ? coefficients[power - 1] : 0) - points[index] * coefficients[power];
  return coefficients;
}

} // namespace

// The filter is evaluated at a few points and at infinity. Points whose powers stay near 1 round less than
// the usual 1 and 2, and these have exact powers in float32.
Winograd::Winograd(int64_t tile, Numbers numbers)
    : tile(tile), output(tile, std::vector<double>(patch(), 0)) {
  std::vector<double> points{0, 1, -1};
  if (tile == 4)
    points = numbers == Numbers::Integers ? std::vector<double>{0, 1, -1, 2, -2}
                                          : std::vector<double>{0, 0.625, -0.625, 1.5, -1.5};
  for (size_t index = 0; index < points.size(); ++index) {
    const double point = points[index];
    double scale = 1;
    for (const double other : points)
      scale *= other == point ? 1 : point - other;
    input.push_back(polynomialWithRoots(points, index));
    filter.push_back({1 / scale, point / scale, point * point / scale});
    for (int64_t power = 0; power < tile; ++power)
      output[power][index] = std::pow(point, power);
  }
  input.push_back(polynomialWithRoots(points, points.size()));
  filter.push_back({0, 0, 1});
  output.back().back() = 1;
  if (numbers == Numbers::Floats)
    return;
  const int64_t denominator = tile == 4 ? 24 : 2;
  gain = denominator * denominator;
  // Half of the last row's factor moves to the output, or the filters would not fit.
  filter.back().back() /= 2;
  output.back().back() *= 2;
  for (std::vector<double> &row : filter)
    for (double &factor : row)
      factor = std::round(factor * static_cast<double>(denominator));
}

void Winograd::transformFilter(const float *taps, float *transformed, int64_t stride) const {
  const size_t size = filter.size();
  std::array<std::array<double, window>, largestPatch> half{};
  for (size_t row = 0; row < size; ++row)
    for (int64_t column = 0; column < window; ++column)
      half[row][column] = filter[row][0] * taps[column] + filter[row][1] * taps[window + column] +
                          filter[row][2] * taps[2 * window + column];
  for (size_t row = 0; row < size; ++row)
    for (const std::vector<double> &weights : filter) {
      *transformed = static_cast<float>(weights[0] * half[row][0] + weights[1] * half[row][1] +
                                        weights[2] * half[row][2]);
      transformed += stride;
    }
}

} // namespace tenon
