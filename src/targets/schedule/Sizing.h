// Sizes that are chosen at compile time for extents that may be symbolic.
#pragma once

#include "support/Dim.h"

#include <llvm/Support/MathExtras.h>

namespace tenon::schedule {

/// Stands in for a symbol.
inline constexpr int64_t typicalExtent = 64;

inline int64_t typicalValue(const Dim &dim) {
  return dim.evaluate(llvm::SmallVector<int64_t>(dim.symbolCount(), typicalExtent));
}

inline int64_t roundUp(int64_t count, int64_t unit) { return llvm::divideCeilSigned(count, unit) * unit; }

/// The least multiple of `unit` that cuts `total` into as few pieces as `limit` does.
inline int64_t evenPiece(const Dim &total, int64_t limit, int64_t unit) {
  return roundUp(total.isStatic() ? ceilDiv(total, ceilDiv(total, limit)).value() : limit, unit);
}

} // namespace tenon::schedule
