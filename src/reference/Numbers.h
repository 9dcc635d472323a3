// Elements are computed on as wide numbers: double for floats, int64_t for signed integers, and uint64_t
// for unsigned ones and bools. They are converted a run at a time, so that the type is looked up rarely.
#pragma once

#include "support/Tensor.h"

#include <span>
#include <vector>

namespace tenon::reference {

/// Calls `visit` with a value of the wide type of `type`.
template <typename Visitor>
auto withWideType(ElementType type, Visitor visit) {
  if (isFloat(type))
    return visit(double{});
  return isSignedInteger(type) ? visit(int64_t{}) : visit(uint64_t{});
}

/// Fills `values` with the elements at `offset`, `offset + stride` and so on.
template <typename Wide>
void load(const Tensor &tensor, int64_t offset, int64_t stride, std::span<Wide> values);

/// The opposite of `load`. It converts as `tn.cast` does.
template <typename Wide>
void store(Tensor &tensor, int64_t offset, int64_t stride, std::span<Wide> values);

template <typename Wide>
std::vector<Wide> loadAll(const Tensor &tensor) {
  std::vector<Wide> values(tensor.size());
  load<Wide>(tensor, 0, 1, values);
  return values;
}

/// The larger of two numbers, or NaN if either is NaN.
template <typename Wide>
Wide maximum(Wide a, Wide b) {
  return a > b || a != a ? a : b; // NOLINT(misc-redundant-expression)
}

template <typename Wide>
Wide minimum(Wide a, Wide b) {
  return a < b || a != a ? a : b; // NOLINT(misc-redundant-expression)
}

/// For integers it rounds towards zero, wraps, and gives 0 for a divisor of 0.
template <typename Wide>
Wide quotient(Wide a, Wide b) {
  if constexpr (std::is_integral_v<Wide>) {
    if (b == 0)
      return 0;
    if (std::is_signed_v<Wide> && b == static_cast<Wide>(-1))
      return -a;
  }
  return a / b;
}

/// The least value of `type`, which for floats is -infinity.
template <typename Wide>
Wide lowestOf(ElementType type) {
  if constexpr (std::is_floating_point_v<Wide>)
    return -std::numeric_limits<Wide>::infinity();
  else
    return std::numeric_limits<Wide>::min() >> (64 - 8 * byteSizeOf(type));
}

template <typename Wide>
Wide highestOf(ElementType type) {
  if constexpr (std::is_floating_point_v<Wide>)
    return std::numeric_limits<Wide>::infinity();
  else
    return std::numeric_limits<Wide>::max() >> (64 - 8 * byteSizeOf(type));
}

} // namespace tenon::reference
