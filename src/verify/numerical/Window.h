// The sliding window that convolutions and pools share.
#pragma once

#include "verify/numerical/Axes.h"

namespace tenon::numerical {

struct Window {
  /// Without `mayExceedKernel`, each pad is smaller than the kernel.
  static Window choose(Choices &choose, bool mayExceedKernel);

  size_t rank() const { return kernel.size(); }
  int64_t span(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  int64_t padding(size_t axis) const { return pads[axis] + pads[rank() + axis]; }
  bool isSame() const { return autoPad.starts_with("SAME"); }
  /// The least extent that holds one window.
  int64_t leastExtent(size_t axis) const;
  /// How far beyond its least an extent is drawn.
  int64_t slack() const;
  /// All but kernel_shape. Those that have their default value are left out.
  Attributes attributes() const;

  std::string autoPad;
  Integers kernel, strides, dilations, pads;
};

} // namespace tenon::numerical
