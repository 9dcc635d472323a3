// A tensor as the interpreter computes it, with the range in which a right result's elements may lie.
#pragma once

#include "compare/Tolerance.h"
#include "support/Tensor.h"

#include <cmath>
#include <vector>

namespace tenon::localise {

/// An element whose ends are equal must be exactly `value`'s. One with different ends, either of them
/// infinite, may also be a NaN.
struct Bounded {
  Tensor value;
  /// float64, of the value's shape. An exact tensor has neither.
  std::optional<Tensor> low, high;

  bool isExact() const { return !low; }
  bool hasUnbounded() const;
  /// As float64, whether or not the tensor is exact.
  Tensor lowEnd() const;
  Tensor highEnd() const;
};

inline bool isUnbounded(double low, double high) { return low < high && std::isinf(high - low); }

/// A float64 copy.
Tensor widened(const Tensor &tensor);

/// The ends of a result while they are being worked out. They start at the value.
class Ends {
public:
  explicit Ends(Tensor value);

  /// Takes in one more possible result for each element. A NaN among numbers frees the element.
  void include(const Tensor &possible);
  void widen(int64_t index, double radius) {
    low[index] -= radius;
    high[index] += radius;
  }
  /// Lets the element be anything.
  void release(int64_t index) {
    low[index] = -HUGE_VAL;
    high[index] = HUGE_VAL;
  }
  /// Fits the ends to the element type: a float may overflow, and an integer wrap.
  Bounded finish();

  int64_t size() const { return std::ssize(low); }

  std::span<double> low, high;

private:
  void fitToFloats();
  void fitToIntegers();

  Bounded result;
};

/// What to compare a result with, so that it passes exactly when it lies within a bound.
struct Allowance {
  Tensor expected;
  compare::Tolerance tolerance;
};

/// `actual` has the type and shape of the bound's value.
Allowance allowanceFor(const Tensor &actual, const Bounded &bound);
bool liesWithin(const Tensor &actual, const Bounded &bound);

} // namespace tenon::localise
