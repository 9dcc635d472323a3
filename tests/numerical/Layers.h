// Draws the layers that several families of tests are made of.
#pragma once

#include "Trial.h"

namespace tenon::numerical {

/// How a convolution or a pool slides over each spatial axis.
struct Window {
  Extents sizes, strides, dilations, padLow, padHigh;

  /// Any strides, dilations and pads, with sizes up to `maxSize`.
  static Window draw(Random &random, int64_t rank, int64_t maxSize);
  static Window square(int64_t rank, int64_t size, int64_t stride = 1, int64_t pad = 0);

  /// The least extent of an input that the window fits.
  int64_t leastExtent(size_t axis) const;
};

/// [N, channels, spatial...] that `window` fits, with up to `slack` more on each spatial axis.
Shape drawImageShape(Trial &trial, int64_t channels, const Window &window, int64_t slack);

/// With or without a bias. The weights keep the result about as large as the input.
Value addConv(Trial &trial, Value input, int64_t outputChannels, const Window &window, int64_t groups = 1);
/// The terms in each of a convolution's sums.
int64_t sumLengthOf(Value conv);

/// Draws whether to round the result's size up, and whether to count the padding.
Value addPool(Trial &trial, Value input, tn::PoolKind kind, const Window &window);

/// An operand that broadcasts to `value`: a scalar, one for each index of an axis, or any mix of axes.
Value drawBroadcastOperand(Trial &trial, Value value, const Fill &fill = fillVaried);

/// Up to three element-wise operations of the kinds that follow a layer; see `Trial::expectSums`.
Value addEpilogue(Trial &trial, Value value);

} // namespace tenon::numerical
