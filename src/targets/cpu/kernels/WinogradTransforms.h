// Winograd's transforms of the input, the products and the filters.
#pragma once

#include "support/Winograd.h"
#include "targets/cpu/kernels/Kernel.h"

namespace tenon::cpu {

using Line = llvm::SmallVector<Vec, 6>;

/// Each transforms along one axis; a tile takes its rows, and then the columns of the result.
Line transformInputLine(const Winograd &winograd, const Line &patch);
Line transformOutputLine(const Winograd &winograd, const Line &products);

/// Transformed filters as [group][position][panel][input channel][column], which is the order of their use.
/// Integers come in pairs of input channels, which take the place of one float.
struct FilterLayout {
  int64_t outputChannels, inputChannels;
  int64_t groups, panelsPerGroup, panelWidth;
};

Packing packWinogradFilters(const Winograd &winograd, const FilterLayout &layout);

} // namespace tenon::cpu
