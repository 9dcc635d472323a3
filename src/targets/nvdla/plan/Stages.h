// Fits a layer's steps onto SDP, whose two X stages each add or compare, then multiply, then apply a ReLU.
// The Y stage follows, and serves only for its table, so that int8 is computed alike on each configuration.
#pragma once

#include "targets/nvdla/layers/Network.h"

namespace tenon::nvdla::compiler {

/// The pointers are into the layer's steps, and may be null.
struct Stages {
  struct Stage {
    const Step *alu = nullptr, *multiplier = nullptr;
    bool relu = false;

    bool isUsed() const { return alu || multiplier || relu; }
  };

  /// Goes into a convolution's weights.
  const Step *filterScale = nullptr;
  std::array<Stage, 2> x;
  const Step *curve = nullptr;
};

/// Nothing if one SDP operation cannot do them all. In int8 the first stage is kept for bringing the source
/// to a common unit, with a convolution's bias and a constant factor.
std::optional<Stages> arrangeStages(const std::vector<Step> &steps, bool afterConvolution,
                                    const Extent &extent, const Hardware &hardware);

/// A step's constant for a channel, or for an element if it has one for each.
inline double valueAt(const Step &step, size_t place) {
  return step.values[step.values.size() == 1 ? 0 : place];
}

/// Whether it has one constant, or one for each channel.
inline bool isByChannel(const Step &step, const Extent &extent) {
  return step.values.size() == 1 || std::ssize(step.values) == extent.c;
}

} // namespace tenon::nvdla::compiler
