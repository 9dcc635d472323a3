// How a Winograd convolution is cut up for the registers, the caches and the threads.
#pragma once

#include "ir/Dialect.h"
#include "support/Winograd.h"
#include "targets/cpu/kernels/RegisterTile.h"

namespace tenon::cpu {

struct WinogradTiling {
  /// Its rows are patches.
  RegisterTile tile;
  /// As in `ProductTiling`.
  Dim tiles, fullTiles;
  int64_t tilesPerChunk;
  /// A group's products, for all positions, stay in the second-level cache until they are transformed.
  int64_t panelsPerGroup, groups;
  /// The tasks among which a chunk's groups are divided.
  int64_t shares;
  bool filtersStayInCache;

  int64_t chunkRows() const { return tilesPerChunk * tile.rows; }
};

WinogradTiling chooseWinogradTiling(tn::ConvOp conv, const Winograd &winograd, const Dim &patches,
                                    const Machine &machine);

} // namespace tenon::cpu
