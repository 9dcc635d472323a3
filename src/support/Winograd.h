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
  /// In integers the transforms of 9-bit inputs and of 8-bit filters fit in 16 bits, and the result comes out
  /// times `gain`. The sums may wrap in 32 bits, since only the result's low bits are needed.
  enum class Numbers : std::uint8_t { Floats, Integers };
  explicit Winograd(int64_t tile, Numbers numbers = Numbers::Floats);

  /// The gain's odd factor can be undone modulo 2^32, but each factor of two costs a bit.
  int64_t largestExactResult() const { return INT32_MAX / (gain & -gain); }

  bool isInteger() const { return gain != 1; }
  /// The transformed channels that 32 bits hold.
  int64_t channelsPerLane() const { return isInteger() ? 2 : 1; }
  int64_t patch() const { return tile + window - 1; }
  int64_t positions() const { return patch() * patch(); }

  /// Transforms one filter in double. Position `p` goes to `transformed[p * stride]`.
  void transformFilter(const float *taps, float *transformed, int64_t stride) const;

  int64_t tile;
  int64_t gain = 1;
  /// Apart from the first and the last, the positions come in pairs that belong to opposite points, and so
  /// differ only in the signs of their odd terms.
  Matrix input, filter, output;
};

} // namespace tenon
