// The geometry that convolution and pooling share.
#pragma once

#include "support/Tensor.h"

#include <vector>

namespace tenon::reference {

/// A window sliding over the spatial axes. Each member has an entry for each of those axes.
struct Windows {
  static constexpr int64_t inPadding = -1, pastPadding = -2;

  llvm::ArrayRef<int64_t> input, output, sizes, strides, dilations;
  Extents padLow, padHigh;

  /// For each tap of the window at a flat output position: its flat input position, or one of the two above.
  std::vector<int64_t> tapsAt(int64_t position) const {
    const Extents outputStrides = rowMajorStrides(output);
    std::vector<int64_t> taps{0};
    for (size_t axis = 0; axis < input.size(); ++axis) {
      const int64_t start = position / outputStrides[axis] % output[axis] * strides[axis] - padLow[axis];
      for (int64_t outer : std::exchange(taps, {}))
        for (int64_t tap = 0; tap < sizes[axis]; ++tap)
          taps.push_back(extend(outer, axis, start + tap * dilations[axis]));
    }
    return taps;
  }

private:
  int64_t extend(int64_t outer, size_t axis, int64_t index) const {
    if (outer == pastPadding || index >= input[axis] + padHigh[axis])
      return pastPadding;
    if (outer == inPadding || index < 0 || index >= input[axis])
      return inPadding;
    return outer * input[axis] + index;
  }
};

} // namespace tenon::reference
