// HPVM's configuration files. Their n-th `conv` or `group_conv` is the model's n-th convolution, and their
// n-th `mul` its n-th matrix product.
#pragma once

#include "approximate/Tuning.h"

namespace tenon {

/// One of HPVM's fused nodes.
struct HpvmNode {
  /// Such as "conv", "add" and "relu".
  std::vector<std::string> operations;
  /// The layer whose knobs the first operation has, if it is a convolution or a product.
  std::string layer;
};

Expected<Tuning> parseHpvmTuning(std::string_view text);

/// The chosen point comes first, since that is the one HPVM uses. HPVM has no knob for bf16 or int8.
Expected<std::string> formatHpvmTuning(const Tuning &tuning, llvm::ArrayRef<HpvmNode> nodes);

} // namespace tenon
