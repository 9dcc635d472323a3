// A `Product` of 8-bit integers and constant weights, summed exactly in int32.
//
// A step multiplies two or four elements of the depth in each lane (`DotForm`). The left operand is read
// where it is if its bytes already have that form. Otherwise each chunk of rows is first staged: its taps and
// depth are laid out as one row of a matrix, in the form's width and signedness.
#pragma once

#include "targets/cpu/code/Dots.h"
#include "targets/cpu/kernels/Product.h"

namespace tenon::cpu {

/// The weights are panels of [step][column][element of the step]. After them comes an int32 for each column,
/// which takes out what the left operand's zero point adds to its sums.
struct IntegerPanels {
  int64_t lanes, width;
  int64_t depthPerStep, steps;
  int64_t weightBytes;
  /// The number that stands for zero, in the form in which the left operand is multiplied.
  int64_t zeroPoint;

  int64_t bytesPerColumn() const { return steps * depthPerStep * weightBytes; }
};

Packing packIntegerPanels(const Product &product, const IntegerPanels &panels);
void generateIntegerProduct(Kernel &kernel, const Product &product);

} // namespace tenon::cpu
