#include "support/Planted.h"
#include "targets/cpu/kernels/Product.h"

#include <cstring>

namespace tenon::cpu {
namespace {

// Sized for the smallest caches in use: 32 KiB at the first level and 512 KiB at the second.
constexpr int64_t slabBytes = 20 << 10;
constexpr int64_t chunkBytes = 192 << 10;
/// With fewer rows, fetching a panel is not repaid. With more, the partial sums leave the cache.
constexpr int64_t minChunkRows = 96;
constexpr int64_t maxChunkRows = 256;
/// Each row takes a general register for its pointer.
constexpr int64_t maxRows = 8;
constexpr int64_t maxVectors = 8;
/// Stands in for a symbolic extent. Every tile size divides it.
constexpr int64_t typicalExtent = 840;

int64_t staticOr(const Dim &dim, int64_t otherwise) { return dim.isStatic() ? dim.value() : otherwise; }
int64_t divideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
/// The smallest size of piece that needs no more pieces than `limit` does.
int64_t evenPiece(int64_t total, int64_t limit) {
  return total <= 0 ? 1 : divideUp(total, divideUp(total, limit));
}

/// Cycles for one step of a tile, on a core with two multipliers of latency four and two load ports.
double stepCycles(int64_t rows, int64_t vectors) {
  const auto loads = static_cast<double>(rows + vectors);
  // Among tiles that saturate the multipliers, prefer the one that loads least.
  return std::max({static_cast<double>(rows * vectors) / 2, loads / 2, 4.5}) + loads / 50;
}

double productCycles(int64_t rows, int64_t vectors, int64_t tileRows, int64_t tileVectors) {
  const int64_t tiles = divideUp(rows, tileRows);
  const int64_t fullTiles = rows - tiles * (tileRows - 1);
  auto panelCycles = [&](int64_t width) {
    return static_cast<double>(fullTiles) * stepCycles(tileRows, width) +
           static_cast<double>(tiles - fullTiles) * stepCycles(tileRows - 1, width);
  };
  const int64_t fullPanels = vectors / tileVectors;
  const int64_t rest = vectors % tileVectors;
  return static_cast<double>(fullPanels) * panelCycles(tileVectors) + (rest != 0 ? panelCycles(rest) : 0);
}

void chooseTile(ProductTiling &tiling, int64_t rows, int64_t vectors, int64_t registers) {
  double best = HUGE_VAL;
  for (int64_t width = 1; width <= std::min(vectors, maxVectors); ++width) {
    // Beside the accumulators: the right operand's vectors, unless each is used once, and one broadcast.
    const int64_t fitting = std::max<int64_t>((registers - width - 1) / width, 1);
    const int64_t height = evenPiece(rows, std::min(fitting, maxRows));
    if (const double cycles = productCycles(rows, vectors, height, width); cycles < best) {
      best = cycles;
      tiling.rows = height;
      tiling.vectors = width;
    }
  }
}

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

} // namespace

int64_t Product::tapCount() const {
  int64_t count = 1;
  for (const Taps &axis : taps)
    count *= axis.count;
  return count;
}

ProductTiling chooseTiling(const Product &product, const VectorUnit &unit) {
  const auto elementBytes = static_cast<int64_t>(byteSizeOf(tn::elementTypeOf(product.left)));
  ProductTiling tiling{};
  tiling.lanes = unit.lanes(elementBytes);
  const int64_t vectors = staticOr(ceilDiv(product.columns, tiling.lanes), 2);
  chooseTile(tiling, staticOr(product.rows, typicalExtent), vectors, unit.registers);
  tiling.tiles = ceilDiv(product.rows, tiling.rows);
  tiling.fullTiles = max(product.rows - tiling.tiles * (tiling.rows - 1), 0);

  const int64_t rowBytes = std::max<int64_t>(staticOr(product.depth, typicalExtent), 1) * elementBytes;
  const int64_t chunkTiles = std::clamp(chunkBytes / rowBytes, minChunkRows, maxChunkRows) / tiling.rows;
  tiling.tilesPerChunk = evenPiece(staticOr(tiling.tiles, chunkTiles), chunkTiles);

  const Dim blocks = floorDiv(product.depth, product.depthBlock);
  const int64_t blockBytes = product.tapCount() * product.depthBlock * tiling.panelWidth() * elementBytes;
  const int64_t slabBlocks = std::max<int64_t>(slabBytes / blockBytes, 1);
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
  const int64_t paddedColumns = divideUp(layout.columns, tiling.lanes) * tiling.lanes;
  const auto pack = std::array{packPanel<uint8_t>, packPanel<uint16_t>, packPanel<uint32_t>,
                               packPanel<uint64_t>}[llvm::Log2_64(elementBytes)];
  auto write = [=, panelWidth = tiling.panelWidth()](const Tensor &weights, OutputFile &file) -> Error {
    std::string panel;
    for (int64_t matrix = 0; matrix < layout.count; ++matrix)
      for (int64_t column = 0; column < paddedColumns; column += panelWidth) {
        const int64_t width = std::min(panelWidth, paddedColumns - column);
        panel.assign(width * columnBytes, 0);
        pack(layout, weights.bytes() + matrix * layout.columns * columnBytes, column, width, panel.data());
        TENON_CHECK(file.write(panel));
      }
    return Error::success();
  };
  return {layout.count * paddedColumns * columnBytes, write};
}

} // namespace tenon::cpu
