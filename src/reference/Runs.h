// Walks an index space over several tensors at once, a run of evenly spaced elements at a time.
#pragma once

#include "support/Tensor.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace tenon::reference {

/// `length` elements; in tensor `i` they start at `offsets[i]` and lie `strides[i]` apart.
struct Run {
  int64_t length = 0;
  Extents offsets, strides;
};

/// Covers every index of `shape` once, with runs of at most `maxLength`. `strides` has an entry for each
/// tensor.
void forEachRun(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<Extents> strides, int64_t maxLength,
                llvm::function_ref<void(const Run &)> visit);

/// Strides that repeat a scalar, or the axes of extent 1, over a space of this rank.
Extents broadcastStrides(llvm::ArrayRef<int64_t> shape, size_t rank);

} // namespace tenon::reference
