#include "basics/Halves.h"
#include "support/Planted.h"
#include "targets/cpu/kernels/Product.h"

#include "targets/cpu/kernels/RegisterTile.h"

#include <cstring>
#include <numeric>

#include "ir/Constants.h"

namespace tenon::cpu {
namespace {

/// The parts of the first-level and second-level caches that a slab and a chunk may fill, in eighths.
constexpr int64_t slabEighths = 5, chunkEighths = 3;
constexpr int64_t memoryStreams = 4;
/// A hardware prefetcher follows one stream in each page.
constexpr int64_t pageBytes = 4096;
constexpr int64_t maxPrefetchShares = 8;
/// With fewer rows, fetching a panel is not repaid. With more, the partial sums leave the cache.
constexpr int64_t minChunkRows = 96;
constexpr int64_t maxChunkRows = 256;
/// Stands in for a symbolic extent. Every tile size divides it.
constexpr int64_t divisibleExtent = 840;

/// A constant right operand's layout, in elements.
struct RightLayout {
  int64_t count, columns, depth, depthBlock, taps, columnStride, depthStride;
};

template <typename Element>
void packPanel(const RightLayout &layout, const std::byte *matrix, int64_t firstColumn, int64_t width,
               char *panel) {
  const int64_t used = std::min(width, layout.columns - firstColumn);
  for (int64_t block = 0; block < layout.depth; block += layout.depthBlock)
    for (int64_t tap = 0; tap < layout.taps; ++tap)
      for (int64_t k = block; k < std::min(block + layout.depthBlock, layout.depth); ++k) {
        const int64_t start = firstColumn * layout.columnStride + k * layout.depthStride +
                              (planted("taps-packed-backwards") ? layout.taps - 1 - tap : tap);
        for (int64_t column = 0; column < used; ++column)
          std::memcpy(panel + column * sizeof(Element),
                      matrix + (start + column * layout.columnStride) * sizeof(Element), sizeof(Element));
        panel += width * sizeof(Element);
      }
}

/// From [step][column] in float32 to [pair of steps][column][step in the pair] in bfloat16.
std::string inPairs(const std::string &panel, int64_t width) {
  std::string pairs(panel.size() / 2, 0);
  const int64_t steps = std::ssize(panel) / static_cast<int64_t>(sizeof(float)) / width;
  for (int64_t step = 0; step < steps; ++step)
    for (int64_t column = 0; column < width; ++column) {
      float value = 0;
      std::memcpy(&value, &panel[(step * width + column) * sizeof value], sizeof value);
      const uint16_t half = roundToBFloat16(value);
      std::memcpy(&pairs[((step / 2 * width + column) * 2 + step % 2) * sizeof half], &half, sizeof half);
    }
  return pairs;
}

} // namespace

int64_t Product::tapCount() const {
  int64_t count = 1;
  for (const Taps &axis : taps)
    count *= axis.count;
  return count;
}

ProductTiling chooseTiling(const Product &product, const Machine &machine) {
  const VectorUnit &unit = machine.vectors;
  const int64_t slabBytes = machine.caches.first * slabEighths / 8;
  const int64_t chunkBytes = machine.caches.second * chunkEighths / 8;
  const auto elementBytes = static_cast<int64_t>(byteSizeOf(tn::elementTypeOf(product.left)));
  ProductTiling tiling{};
  tiling.lanes = unit.lanes(elementBytes * product.depthPerStep());
  const int64_t vectors = staticOr(ceilDiv(product.columns, tiling.lanes), 2);
  const RegisterTile tile = RegisterTile::choose(staticOr(product.rows, divisibleExtent), vectors, unit,
                                                 RegisterTile::LastPanel::Narrower);
  tiling.rows = tile.rows;
  tiling.vectors = tile.vectors;
  tiling.tiles = ceilDiv(product.rows, tiling.rows);
  tiling.fullTiles = max(product.rows - tiling.tiles * (tiling.rows - 1), 0);

  const int64_t rowBytes = std::max<int64_t>(staticOr(product.depth, divisibleExtent), 1) * elementBytes;
  const int64_t chunkTiles = std::clamp(chunkBytes / rowBytes, minChunkRows, maxChunkRows) / tiling.rows;
  tiling.tilesPerChunk = evenPiece(staticOr(tiling.tiles, chunkTiles), chunkTiles);

  const Dim blocks = floorDiv(product.depth, product.depthBlock);
  const int64_t blockBytes = product.tapCount() * product.depthBlock * tiling.panelWidth() * elementBytes;
  const bool streamed = tiling.tiles == 1 && product.tapCount() == 1 && tn::isConstant(product.right) &&
                        blocks.value() * blockBytes >= memoryStreams * pageBytes;
  tiling.streams = streamed ? memoryStreams : 1;
  tiling.prefetchShares =
      std::gcd(std::min<int64_t>(std::bit_floor<uint64_t>(tiling.tilesPerChunk), maxPrefetchShares),
               tiling.panelWidth());
  const int64_t slabBlocks = streamed ? blocks.value() : std::max<int64_t>(slabBytes / blockBytes, 1);
  tiling.blocksPerSlab = evenPiece(staticOr(blocks, slabBlocks), slabBlocks);
  tiling.slabs = max(ceilDiv(blocks, tiling.blocksPerSlab), 1);
  return tiling;
}

Packing packPanels(const Product &product, const ProductTiling &tiling) {
  const RightLayout layout{product.rightCount.value(), product.columns.value(), product.depth.value(),
                           product.depthBlock,         product.tapCount(),      product.columnStride.value(),
                           product.depthStride.value()};
  const auto elementBytes = static_cast<int64_t>(byteSizeOf(tn::elementTypeOf(product.right)));
  const int64_t columnBytes = layout.depth * layout.taps * elementBytes;
  const int64_t paddedColumns = llvm::divideCeilSigned(layout.columns, tiling.lanes) * tiling.lanes;
  const auto pack = std::array{packPanel<uint8_t>, packPanel<uint16_t>, packPanel<uint32_t>,
                               packPanel<uint64_t>}[llvm::Log2_64(elementBytes)];
  const int64_t depthPerStep = product.depthPerStep();
  auto write = [=, panelWidth = tiling.panelWidth()](const Tensor &weights, OutputFile &file) -> Error {
    std::string panel;
    for (int64_t matrix = 0; matrix < layout.count; ++matrix)
      for (int64_t column = 0; column < paddedColumns; column += panelWidth) {
        const int64_t width = std::min(panelWidth, paddedColumns - column);
        panel.assign(width * columnBytes, 0);
        pack(layout, weights.bytes() + matrix * layout.columns * columnBytes, column, width, panel.data());
        TENON_CHECK(file.write(depthPerStep == 1 ? panel : inPairs(panel, width)));
      }
    return Error::success();
  };
  return {layout.count * paddedColumns * columnBytes / depthPerStep, write};
}

} // namespace tenon::cpu
