#pragma once

#include "ir/Model.h"

namespace tenon::transforms {

/// Whether each window is known to hold an element of the input, and not padding alone.
inline bool hasNoEmptyWindow(tn::PoolOp pool) {
  for (auto [size, dilation, low, high] :
       llvm::zip(pool.getWindow(), pool.getDilations(), pool.getPadLow().getValues(),
                 pool.getPadHigh().getValues()))
    if (const Dim most = max(low, high); !most.isStatic() || most.value() >= (dilation == 1 ? size : 1))
      return false;
  return true;
}

} // namespace tenon::transforms
