// The matrices of Winograd's F(m x m, 3 x 3), which gives m x m pixels of a convolution from (m + 2)^2
// multiplications instead of 9 m^2:
//
//   result = output * [(filter * g * filter^T) o (input * d * input^T)] * output^T
//
// where g is the 3 x 3 filter, d the patch of the input, and o multiplies element by element.
#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <cstdint>
#include <vector>

namespace tenon {

struct Winograd {
  using Matrix = std::vector<std::vector<double>>;

  static constexpr int64_t window = 3;

  static bool hasTile(int64_t tile) { return tile == 2 || tile == 4; }
  explicit Winograd(int64_t tile);

  int64_t patch() const { return tile + window - 1; }
  int64_t positions() const { return patch() * patch(); }

  /// Transforms one filter in double. Position `p` goes to `transformed[p * stride]`.
  void transformFilter(const float *taps, float *transformed, int64_t stride) const;

  int64_t tile;
  /// Apart from the first and the last, the positions come in pairs that belong to opposite points, and so
  /// differ only in the signs of their odd terms.
  Matrix input, filter, output;
};

} // namespace tenon
