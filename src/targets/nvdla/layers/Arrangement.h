// Where each element of a rearranged tensor comes from. Any chain of reshapes, transposes, slices, pads,
// broadcasts and gathers is one such table.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tenon::nvdla::compiler {

struct Arrangement {
  /// For each position along an axis, the old position, or -1 for a zero.
  using Picks = std::vector<int64_t>;

  std::vector<int64_t> shape;
  /// The row-major index in the source of each element, or -1 for a zero.
  std::vector<int32_t> indices;

  static Arrangement identity(std::span<const int64_t> shape);
  static Picks evenlySpaced(int64_t first, int64_t count, int64_t step = 1);

  bool isIdentity() const;
  Arrangement picked(const std::vector<Picks> &axes) const;
  Arrangement pickedAlong(size_t axis, Picks picks) const;
  Arrangement transposed(std::span<const int64_t> permutation) const;
  /// A scalar may take any rank.
  Arrangement broadcast(std::span<const int64_t> target) const;
};

} // namespace tenon::nvdla::compiler
