#include "targets/cpu/kernels/WinogradTiling.h"

namespace tenon::cpu {
namespace {

constexpr int64_t floatBytes = 4;
/// Stands in for a symbolic number of patches.
constexpr int64_t typicalPatches = 48;

/// Each chunk reads all the filters, so the further away they are, the more patches it needs.
int64_t patchesPerChunk(int64_t filterBytes, const Caches &caches) {
  constexpr int64_t fromSecondLevel = 8, fromThirdLevel = 18, fromMemory = 64;
  if (filterBytes <= caches.second / 2)
    return fromSecondLevel;
  return filterBytes <= 4 * caches.second ? fromThirdLevel : fromMemory;
}

/// Threads that share a chunk each transform its input, so it is divided only as far as they need.
int64_t sharesOfChunk(int64_t chunks, int64_t outputChannels) {
  constexpr int64_t wantedTasks = 16, channelsThatRepay = 64;
  const int64_t leastForTwoThreads = chunks % 2 == 0 ? 1 : 2;
  return std::min(llvm::divideCeilSigned(wantedTasks, chunks),
                  std::max(outputChannels / channelsThatRepay, leastForTwoThreads));
}

} // namespace

WinogradTiling chooseWinogradTiling(tn::ConvOp conv, const Winograd &winograd, const Dim &patches,
                                    const Machine &machine) {
  const int64_t lanes = conv.inputBlock();
  VectorUnit unit = machine.vectors;
  // A product of pairs needs a register before it is added.
  unit.registers -= winograd.isInteger() ? 1 : 0;
  const int64_t vectors = llvm::divideCeilSigned(conv.outputChannels(), lanes);
  WinogradTiling tiling{RegisterTile::choose(staticOr(patches, typicalPatches), vectors, unit,
                                             RegisterTile::LastPanel::Padded)};
  const RegisterTile &tile = tiling.tile;
  tiling.tiles = ceilDiv(patches, tile.rows);
  tiling.fullTiles = max(patches - tiling.tiles * (tile.rows - 1), 0);

  const int64_t channelBytes = winograd.positions() * floatBytes;
  const int64_t filterBytes =
      channelBytes * conv.inputChannels() * conv.outputChannels() / winograd.channelsPerLane();
  tiling.filtersStayInCache = filterBytes <= machine.caches.second / 2;
  const int64_t chunkTiles = llvm::divideCeilSigned(patchesPerChunk(filterBytes, machine.caches), tile.rows);
  tiling.tilesPerChunk = evenPiece(staticOr(tiling.tiles, chunkTiles), chunkTiles);

  const int64_t shares =
      sharesOfChunk(staticOr(ceilDiv(tiling.tiles, tiling.tilesPerChunk), 1), conv.outputChannels());
  const int64_t panels = llvm::divideCeilSigned(vectors, tile.vectors);
  const int64_t productBytes = channelBytes * tiling.chunkRows() * tile.vectors * lanes;
  tiling.panelsPerGroup =
      std::max<int64_t>(std::min(machine.caches.second / 4 / productBytes, panels / shares), 1);
  while (panels % tiling.panelsPerGroup != 0)
    --tiling.panelsPerGroup;
  tiling.groups = panels / tiling.panelsPerGroup;
  tiling.shares = std::min(shares, tiling.groups);
  return tiling;
}

} // namespace tenon::cpu
