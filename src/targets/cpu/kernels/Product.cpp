#include "targets/cpu/kernels/Product.h"

#include "ir/Constants.h"
#include "support/Planted.h"
#include "targets/cpu/kernels/IntegerProduct.h"
#include "targets/cpu/kernels/RegisterTile.h"
#include "transforms/Algorithms.h"

namespace tenon::cpu {
namespace {

/// The most steps in one unrolled loop body.
constexpr int64_t unrolledSteps = 16;
constexpr int64_t cacheLineBytes = 64;
/// How early the left operand is fetched.
constexpr int64_t tilesAhead = 2;

/// One panel of the right operand, in one task.
struct Panel {
  Int batch;
  Int firstVector;
  int64_t vectors;
  /// The columns from its start to the matrix's end. Static if the panel's width is.
  Int columnsLeft;
};

/// A range of the depth, with its part of the panel.
struct Slab {
  Int firstBlock, blocks;
  Bool isFirst, isLast;
  Pointer weights;
};

class ProductGenerator {
public:
  ProductGenerator(Kernel &kernel, const Product &product)
      : kernel(kernel), code(kernel.code), product(product), tiling(chooseTiling(product, code.machine())),
        element(kernel.buffer(product.right).element), lanes(tiling.lanes), rows(code.dim(product.rows)),
        columns(code.dim(product.columns)), depth(code.dim(product.depth)),
        packed(tn::isConstant(product.right)) {
    if (packed)
      kernel.pack(product.right, packPanels(product, tiling));
    else
      slabCopy = kernel.scratch(element, (tiling.blocksPerSlab + 1) * stepsPerBlock() * tiling.panelWidth());
    if (tiling.slabs != 1)
      partialSums = kernel.scratch(element, tiling.tilesPerChunk * tiling.rows * tiling.panelWidth());
  }

  void generate() {
    kernel.info.description = fmt::format("product, tile {}x{}", tiling.rows, tiling.panelWidth());
    const int64_t width = tiling.panelWidth();
    const Shape grid{product.batches, ceilDiv(tiling.tiles, tiling.tilesPerChunk),
                     ceilDiv(product.columns, width)};
    kernel.forEachTask(grid, [&](const Ints &task) {
      const Int firstVector = task[2] * tiling.vectors;
      const Int rest = columns % width;
      const Bool isFull = rest.is(0) ? Bool() : less(task[2], columns / width);
      code.when(isFull, [&] { emitTask({task[0], firstVector, tiling.vectors, width}, task[1]); });
      code.when(!isFull, [&] {
        const int64_t vectors = rest.isStatic() ? ceilDiv(rest, lanes).value() : tiling.vectors;
        emitTask({task[0], firstVector, vectors, rest}, task[1]);
      });
    });
  }

private:
  int64_t stepsPerBlock() const { return product.tapCount() * product.depthBlock / product.depthPerStep(); }

  void emitTask(const Panel &panel, const Int &chunk) {
    const Int tiles = code.dim(tiling.tiles);
    const Int chunkTiles = ceilDiv(tiles, ceilDiv(tiles, tiling.tilesPerChunk));
    const Int firstTile = chunk * chunkTiles;
    const Int endTile = min(firstTile + chunkTiles, tiles);
    const Int fullTiles = code.dim(tiling.fullTiles);
    const Int slabs = code.dim(tiling.slabs);
    code.loop(0, slabs, [&](const Int &index) {
      Slab slab{index * tiling.blocksPerSlab, tiling.blocksPerSlab, equal(index, 0), equal(index, slabs - 1),
                slabCopy};
      if (tiling.slabs * tiling.blocksPerSlab != floorDiv(product.depth, product.depthBlock))
        slab.blocks = min(depth / product.depthBlock - slab.firstBlock, tiling.blocksPerSlab);
      if (packed)
        slab.weights =
            code.fix(packedPanel(panel) + slab.firstBlock * (stepsPerBlock() * panel.vectors * lanes));
      else
        copySlab(panel, slab);
      // The pause lets another thread reach the copy, even on one core.
      if (planted("shared-scratch", kernel.op))
        code.call("usleep", Int(5000).emit(code));
      code.loop(firstTile, min(endTile, fullTiles), [&](const Int &tile) {
        emitTile(panel, slab, tile - firstTile, tile * tiling.rows, tiling.rows);
      });
      if (tiling.fullTiles != tiling.tiles && tiling.rows > 1)
        code.loop(max(firstTile, fullTiles), endTile, [&](const Int &tile) {
          emitTile(panel, slab, tile - firstTile, tile * (tiling.rows - 1) + fullTiles, tiling.rows - 1);
        });
    });
  }

  Pointer packedPanel(const Panel &panel) {
    const Int vectorsBefore = product.rightIndex(panel.batch) * ceilDiv(columns, lanes) + panel.firstVector;
    return kernel.buffer(product.right) +
           vectorsBefore * (depth / product.depthPerStep()) * (lanes * product.tapCount());
  }

  /// A whole vector whose lanes past the last column read as zero.
  Value loadColumns(const Panel &panel, int64_t vector, const Pointer &from, const Int &stride) {
    const Int left = panel.columnsLeft - vector * lanes;
    const Bool active =
        left.isStatic() && left.value() >= lanes ? Bool() : less(code.laneNumbers(lanes), left);
    const Pointer start = from + (panel.firstVector + vector) * lanes * stride;
    return code.load(start, {lanes, active}, stride);
  }

  /// Packs a slab of a right operand that is not known until the run.
  void copySlab(const Panel &panel, const Slab &slab) {
    const int64_t taps = product.tapCount();
    const Pointer matrix =
        kernel.buffer(product.right) + product.rightIndex(panel.batch) * columns * depth * taps;
    auto copyBlock = [&](const Int &block, const Int &size) {
      code.loop(0, taps, [&](const Int &tap) {
        code.loop(0, size, [&](const Int &k) {
          const Pointer from =
              matrix + ((slab.firstBlock + block) * product.depthBlock + k) * product.depthStride + tap;
          const Pointer to =
              slab.weights + (block * stepsPerBlock() + tap * size + k) * (panel.vectors * lanes);
          for (int64_t vector = 0; vector < panel.vectors; ++vector)
            code.store(to + vector * lanes, loadColumns(panel, vector, from, product.columnStride), {lanes});
        });
      });
    };
    code.loop(0, slab.blocks, [&](const Int &block) { copyBlock(block, product.depthBlock); });
    code.when(slab.isLast, [&] { copyBlock(slab.blocks, depth % product.depthBlock); });
  }

  /// What the steps of one tile read.
  struct Tile {
    llvm::SmallVector<Pointer> rows;
    int64_t vectors;
    Pointer weights, upcoming;
  };

  void emitTile(const Panel &panel, const Slab &slab, const Int &number, const Int &firstRow,
                int64_t height) {
    auto rowAt = [&](const Int &index) {
      return rows.isStatic() || height == tiling.rows ? firstRow + index : min(firstRow + index, rows - 1);
    };
    const Pointer left =
        kernel.buffer(product.left) + product.leftOffset(panel.batch) + slab.firstBlock * product.blockStride;
    const Int slabSize = slab.blocks * (stepsPerBlock() * panel.vectors * lanes);
    Tile tile{{},
              panel.vectors,
              slab.weights,
              code.fix(slab.weights + slabSize +
                       (number % tiling.prefetchShares) * (slabSize / tiling.prefetchShares))};
    for (int64_t row = 0; row < height; ++row)
      tile.rows.push_back(code.fix(left + product.rowOffset(rowAt(row))));
    if (planted("tile-edge", kernel.op))
      tile.rows.back() = tile.rows[std::max<int64_t>(height - 2, 0)];

    const int64_t count = height * panel.vectors;
    auto partialSum = [&](int64_t index) {
      return partialSums + (number * (tiling.rows * tiling.vectors) + index) * lanes;
    };
    Values sums = code.branch(
        slab.isFirst, [&] { return initialSums(panel, height); },
        [&] {
          Values loaded;
          for (int64_t index = 0; index < count; ++index)
            loaded.push_back(code.load(partialSum(index), {lanes}));
          return loaded;
        });
    auto positionOf = [&](const Int &row, int64_t vector) {
      const Int used = product.wholeVectors ? lanes : panel.columnsLeft - vector * lanes;
      return Position(product.coordinates(panel.batch, rowAt(row), panel.firstVector + vector),
                      code.partialLanes(used, lanes));
    };
    if (isBeyondCache(product.result))
      code.when(slab.isLast, [&] { prefetchResults(panel, height, positionOf); });
    const Int streamed = tiling.streams == 1 ? 0 : slab.blocks / tiling.streams * tiling.streams;
    sums = emitStreams(tile, streamed / tiling.streams, sums);
    sums = code.loop(streamed, slab.blocks, sums, [&](const Int &block, const Values &carried) {
      prefetchNextRows(tile, block * product.blockStride);
      return emitTaps(tile, 0, block * product.blockStride, block * stepsPerBlock(), product.depthBlock,
                      carried);
    });
    code.when(!slab.isLast, [&] {
      for (int64_t index = 0; index < count; ++index)
        code.store(partialSum(index), sums[index], {lanes});
    });
    code.when(slab.isLast, [&] {
      Values totals = sums;
      if (const Int rest = depth % product.depthBlock; !rest.is(0) && !planted("depth-tail-lost", kernel.op))
        totals =
            emitTaps(tile, 0, slab.blocks * product.blockStride, slab.blocks * stepsPerBlock(), rest, sums);
      emitEpilogue(kernel, product.result, totals, panel.vectors, positionOf);
    });
  }

  Values initialSums(const Panel &panel, int64_t height) {
    Values row(panel.vectors, Vec::filled(code, element, lanes, 0));
    if (product.bias && !planted("dropped-bias", kernel.op))
      for (int64_t vector = 0; vector < panel.vectors; ++vector)
        row[vector] = loadColumns(panel, vector,
                                  kernel.buffer(product.bias) + product.rightIndex(panel.batch) * columns, 1);
    Values sums;
    for (int64_t index = 0; index < height; ++index)
      sums.append(row);
    return sums;
  }

  /// The steps for the taps from `axis` on, over `size` elements of one block of depth.
  Values emitTaps(const Tile &tile, size_t axis, const Int &leftOffset, const Int &step, const Int &size,
                  const Values &sums) {
    if (axis == product.taps.size()) {
      if (packed && size.is(product.depthBlock))
        prefetch(tile, step);
      return code.unroll(size / product.depthPerStep(), unrolledSteps, sums,
                         [&](const Int &k, const Values &carried) {
                           return emitStep(tile, leftOffset + k * product.depthPerStep(), step + k, carried);
                         });
    }
    Int stepsInside = size / product.depthPerStep();
    for (const Product::Taps &inner : llvm::drop_begin(product.taps, axis + 1))
      stepsInside = stepsInside * inner.count;
    const int64_t limit = stepsInside.isStatic() ? unrolledSteps / stepsInside.value() : 0;
    return code.unroll(product.taps[axis].count, limit, sums, [&](const Int &tap, const Values &carried) {
      return emitTaps(tile, axis + 1, leftOffset + tap * product.taps[axis].stride, step + tap * stepsInside,
                      size, carried);
    });
  }

  Values emitStep(const Tile &tile, const Int &leftOffset, const Int &step, const Values &sums) {
    return multiplyStep(code, tile.rows, leftOffset, tile.weights + step * (tile.vectors * lanes), sums);
  }

  /// The steps of the first blocks, as `tiling.streams` parts of so many blocks that take turns.
  Values emitStreams(const Tile &tile, const Int &blocks, const Values &sums) {
    return code.loop(0, blocks, sums, [&](const Int &block, const Values &before) {
      return code.loop(0, stepsPerBlock(), before, [&](const Int &k, Values carried) {
        for (int64_t stream = 0; stream < tiling.streams; ++stream)
          carried = emitStep(tile,
                             block * product.blockStride + k * product.depthPerStep() +
                                 blocks * stream * product.blockStride,
                             block * stepsPerBlock() + k + blocks * (stream * stepsPerBlock()), carried);
        return carried;
      });
    });
  }

  bool isBeyondCache(Value value) const {
    return staticOr(tn::byteSizeOf(value), INT64_MAX) > code.machine().caches.second / 2;
  }

  void prefetchResults(const Panel &panel, int64_t height,
                       llvm::function_ref<Position(const Int &row, int64_t vector)> positionOf) {
    // Either the vectors of a row share a cache line, or those of neighbouring rows do.
    const int64_t perLine = std::max<int64_t>(cacheLineBytes / code.machine().vectors.bytes, 1);
    const int64_t rowStep = product.wholeVectors ? perLine : 1, vectorStep = perLine / rowStep;
    code.loop(0, ceilDiv(Int(height), rowStep), [&](const Int &turn) {
      for (int64_t vector = 0; vector < panel.vectors; vector += vectorStep)
        prefetchEpilogue(kernel, positionOf(turn * rowStep, vector).coordinates);
    });
  }

  /// Without taps, a tile reads short runs of the left operand, which the hardware does not foresee.
  void prefetchNextRows(const Tile &tile, const Int &leftOffset) {
    if (product.tapCount() != 1 || tiling.tiles == 1 || !isBeyondCache(product.left))
      return;
    const Int rowStride = product.rowOffset(1);
    if (!rowStride.isStatic())
      return;
    const int64_t rowBytes =
        rowStride.value() * static_cast<int64_t>(byteSizeOf(tn::elementTypeOf(product.left)));
    const int64_t rowsPerLine = std::max<int64_t>(cacheLineBytes / std::max<int64_t>(rowBytes, 1), 1);
    for (int64_t row = 0; row < std::ssize(tile.rows); row += rowsPerLine)
      code.prefetch(tile.rows[row] + leftOffset + rowStride * (tiling.rows * tilesAhead));
  }

  void prefetch(const Tile &tile, const Int &step) {
    const int64_t width = tile.vectors * lanes;
    const int64_t line = cacheLineBytes * 8 / element.getIntOrFloatBitWidth();
    const int64_t share = product.depthBlock / product.depthPerStep() * width / tiling.prefetchShares;
    if (width % tiling.prefetchShares != 0 || product.depthBlock == 1 || tiling.tiles == 1)
      return;
    for (int64_t offset = 0; offset < share; offset += line)
      code.prefetch(tile.upcoming + step * (width / tiling.prefetchShares) + offset);
  }

  Kernel &kernel;
  Code &code;
  const Product &product;
  ProductTiling tiling;
  mlir::Type element;
  int64_t lanes;
  Int rows, columns, depth;
  bool packed;
  Pointer slabCopy, partialSums;
};

} // namespace

void generateProduct(Kernel &kernel, const Product &product) {
  if (transforms::isIntegerLayer(product.result.getDefiningOp()))
    generateIntegerProduct(kernel, product);
  else
    ProductGenerator(kernel, product).generate();
}

} // namespace tenon::cpu
