#include "targets/cpu/kernels/IntegerProduct.h"

#include "support/Planted.h"
#include "targets/cpu/code/Cast.h"
#include "targets/cpu/kernels/RegisterTile.h"
#include "transforms/Algorithms.h"

namespace tenon::cpu {
namespace {

constexpr int64_t stepsPerTurn = 4;
constexpr int64_t longestCopy = 16;
constexpr int64_t cacheLineBytes = 64;
constexpr int64_t minChunkRows = 60, maxChunkRows = 240;
/// Stands in for a symbolic number of rows. Every tile size divides it.
constexpr int64_t typicalRows = 840;
/// From one signedness of a byte to the other.
constexpr int64_t signOffset = 128;

using Rows = llvm::SmallVector<Pointer>;

class IntegerProductGenerator {
public:
  IntegerProductGenerator(Kernel &kernel, const Product &product)
      : kernel(kernel), code(kernel.code), product(product), type(tn::elementTypeOf(product.left)),
        weightBytes(transforms::weightBytesOf(product.right)),
        form(weightBytes == 1 ? byteFormOf(code.machine()) : DotForm::Pairs), perStep(depthOf(form)),
        lanes(kernel.lanes(code.getI32Type())), depth(product.depth.value()),
        columns(product.columns.value()), steps(llvm::divideCeilSigned(depth * product.tapCount(), perStep)),
        flipsSign(form != DotForm::Pairs && isSignedInteger(type) != (form == DotForm::SignedBytes)),
        isStaged(form == DotForm::Pairs || flipsSign || depth % perStep != 0 ||
                 product.depthBlock % perStep != 0) {
    chooseTiles();
    const int64_t shift = isSignedInteger(type) ? signOffset : -signOffset;
    panels = {lanes, tile.vectors * lanes, perStep,
              steps, weightBytes,          product.zeroPoint + (flipsSign ? shift : 0)};
    kernel.pack(product.right, packIntegerPanels(product, panels));
    if (isStaged)
      stage = kernel.scratch(code.getIntegerType(32 / perStep), tilesPerChunk * tile.rows * stagedStride());
  }

  void generate() {
    kernel.info.description = fmt::format("integer product, tile {}x{}", tile.rows, panels.width);
    const Dim chunks = ceilDiv(tiles, tilesPerChunk);
    const Pointer stagedChunk = code.allocateOnStack(code.getI64Type(), 1);
    code.storeScalar(stagedChunk, Int(-1).emit(code));
    kernel.forEachTask(
        {product.batches, chunks, ceilDiv(product.columns, panels.width)}, [&](const Ints &task) {
          batch = task[0];
          firstTile = task[1] * code.dim(tiles) / code.dim(chunks);
          endTile = (task[1] + 1) * code.dim(tiles) / code.dim(chunks);
          if (isStaged) {
            const Int chunk = batch * code.dim(chunks) + task[1];
            code.when(!equal(code.integer(code.loadScalar(stagedChunk)), chunk), [&] { stageChunk(); });
            code.storeScalar(stagedChunk, chunk.emit(code));
          }
          const int64_t rest = columns % panels.width;
          const Bool isFull = rest == 0 ? Bool() : less(task[2], columns / panels.width);
          code.when(isFull, [&] { emitPanel(task[2] * tile.vectors, panels.width); });
          code.when(!isFull, [&] { emitPanel(task[2] * tile.vectors, rest); });
        });
  }

private:
  void chooseTiles() {
    VectorUnit unit = code.machine().vectors;
    // A product of pairs needs a register before it is added.
    unit.registers -= form == DotForm::Pairs ? 1 : 0;
    tile = RegisterTile::choose(staticOr(product.rows, typicalRows), llvm::divideCeilSigned(columns, lanes),
                                unit, RegisterTile::LastPanel::Narrower);
    tiles = ceilDiv(product.rows, tile.rows);
    fullTiles = max(product.rows - tiles * (tile.rows - 1), 0);
    const int64_t rowBytes = steps * static_cast<int64_t>(sizeof(int32_t));
    const int64_t most =
        std::clamp(code.machine().caches.first / 2 / rowBytes, minChunkRows, maxChunkRows) / tile.rows;
    tilesPerChunk = evenPiece(staticOr(tiles, most), most);
  }

  /// Rows that lay a large power of two apart would compete for the same sets of the cache.
  int64_t stagedStride() const { return (steps + (steps % 128 == 0 ? 16 : 0)) * perStep; }

  Int firstRowOf(const Int &number) { return number * (tile.rows - 1) + min(number, code.dim(fullTiles)); }
  /// Past the last row, that one is repeated.
  Int clamped(const Int &row) { return min(row, code.dim(product.rows) - 1); }

  Rows rowsInPlace(const Int &number, int64_t height) {
    Rows rows;
    for (int64_t row = 0; row < height; ++row)
      rows.push_back(code.fix(kernel.buffer(product.left) + product.leftOffset(batch) +
                              product.rowOffset(clamped(firstRowOf(number) + row))));
    return rows;
  }

  Rows stagedRows(const Int &number, int64_t height) {
    const Pointer first = code.fix(stage + (number - firstTile) * (tile.rows * stagedStride()));
    Rows rows;
    for (int64_t row = 0; row < height; ++row)
      rows.push_back(first + row * stagedStride());
    return rows;
  }

  /// Gets the offset of a contiguous run in a row of the left operand, its place in the order of use, and its
  /// length.
  using RunVisitor =
      llvm::function_ref<Values(const Int &offset, const Int &place, int64_t length, const Values &)>;

  Values forEachRun(llvm::ArrayRef<Product::Taps> taps, const Values &carried, RunVisitor visit) {
    const int64_t blocks = depth / product.depthBlock;
    auto visitBlock = [&](const Int &block, int64_t length, const Values &before) {
      return forEachTap(taps, block * product.blockStride, 0, before,
                        [&](const Int &offset, const Int &tap, int64_t, const Values &values) {
                          const int64_t run = length * product.tapCount() / countOf(taps);
                          return visit(offset, block * (product.depthBlock * product.tapCount()) + tap * run,
                                       run, values);
                        });
    };
    const Values whole = code.loop(0, blocks, carried, [&](const Int &block, const Values &before) {
      return visitBlock(block, product.depthBlock, before);
    });
    return depth % product.depthBlock == 0 ? whole : visitBlock(blocks, depth % product.depthBlock, whole);
  }

  static int64_t countOf(llvm::ArrayRef<Product::Taps> taps) {
    return taps.empty() ? 1 : taps.front().count * countOf(taps.drop_front());
  }

  Values forEachTap(llvm::ArrayRef<Product::Taps> taps, const Int &offset, const Int &tap,
                    const Values &carried, RunVisitor visit) {
    if (taps.empty())
      return visit(offset, tap, 0, carried);
    return code.loop(0, taps.front().count, carried, [&](const Int &index, const Values &before) {
      return forEachTap(taps.drop_front(), offset + index * taps.front().stride,
                        tap * taps.front().count + index, before, visit);
    });
  }

  void stageChunk() {
    // In the plain layout, it is the taps of the last axis that lie together.
    const bool alongTaps = product.depthBlock == 1 && !product.taps.empty();
    const Int stride = alongTaps ? product.taps.back().stride : 1;
    code.loop(firstTile, endTile, [&](const Int &number) {
      const Rows from = rowsInPlace(number, tile.rows), to = stagedRows(number, tile.rows);
      forEachRun(llvm::ArrayRef(product.taps).drop_back(alongTaps ? 1 : 0), {},
                 [&](const Int &offset, const Int &place, int64_t length, const Values &) {
                   for (int64_t row = 0; row < tile.rows; ++row)
                     copyRun(from[row] + offset, stride, to[row] + place, length);
                   return Values();
                 });
    });
  }

  void copyRun(const Pointer &from, const Int &stride, const Pointer &to, int64_t length) {
    code.loopInVectors(length, longestCopy, {}, [&](const Int &start, const Lanes &part, const Values &) {
      const Vec bytes = typed(code, code.load(from + start * stride, part, stride), type);
      code.store(to + start, flipsSign ? bytes ^ signOffset : bytes.convert(to.element), part);
      return Values();
    });
  }

  /// One panel of the weights, in one task.
  struct Panel {
    Int firstVector;
    int64_t columns, vectors;
    Pointer weights;
    Values initialSums;
  };

  void emitPanel(const Int &firstVector, int64_t width) {
    const int64_t vectors = llvm::divideCeilSigned(columns, lanes);
    const Int vectorsBefore = product.rightIndex(batch) * vectors + firstVector;
    const Pointer packed{kernel.buffer(product.right).base, code.getIntegerType(8 * weightBytes)};
    const int64_t perVector = steps * perStep * lanes;
    const Pointer corrections{code.address(packed + product.rightCount.value() * vectors * perVector),
                              code.getI32Type()};
    Panel panel{firstVector, width, llvm::divideCeilSigned(width, lanes),
                code.fix(packed + vectorsBefore * perVector)};
    for (int64_t vector = 0; vector < panel.vectors; ++vector) {
      Vec start = Vec::filled(code, code.getI32Type(), lanes, 0);
      if (panels.zeroPoint != 0 && !planted("correction-lost", kernel.op))
        start = start.with(code.load(corrections + (vectorsBefore + vector) * lanes, {lanes}));
      if (product.bias) {
        const int64_t left = width - vector * lanes;
        start = start +
                start.with(code.load(kernel.buffer(product.bias) + product.rightIndex(batch) * columns +
                                         (firstVector + vector) * lanes,
                                     {lanes, left >= lanes ? Bool() : less(code.laneNumbers(lanes), left)}));
      }
      panel.initialSums.push_back(start);
    }
    const Int full = code.dim(fullTiles);
    code.loop(firstTile, min(endTile, full), [&](const Int &number) { emitTile(panel, number, tile.rows); });
    if (fullTiles != tiles && tile.rows > 1)
      code.loop(max(firstTile, full), endTile,
                [&](const Int &number) { emitTile(panel, number, tile.rows - 1); });
  }

  void emitTile(const Panel &panel, const Int &number, int64_t height) {
    Values sums;
    for (int64_t row = 0; row < height; ++row)
      sums.append(panel.initialSums);
    const Rows rows = isStaged ? stagedRows(number, height) : rowsInPlace(number, height);
    auto multiplyRun = [&](const Int &offset, const Int &place, int64_t length, Values carried) {
      prefetchNextPanel(panel, number - firstTile, place, length);
      const Pointer weights = code.fix(panel.weights + place * (panel.vectors * lanes));
      for (int64_t k = 0; k < length; k += perStep)
        carried = multiplyStep(code, form, rows, offset + k, weights + k * panel.vectors * lanes, carried);
      return carried;
    };
    if (isStaged) {
      const int64_t turns = steps / stepsPerTurn, turn = stepsPerTurn * perStep;
      sums = code.loop(0, turns, sums, [&](const Int &index, const Values &carried) {
        return multiplyRun(index * turn, index * turn, turn, carried);
      });
      sums = multiplyRun(turns * turn, turns * turn, steps % stepsPerTurn * perStep, sums);
    } else {
      sums = forEachRun(product.taps, sums, multiplyRun);
    }
    const Int firstRow = firstRowOf(number);
    emitEpilogue(kernel, product.result, sums, panel.vectors, [&](const Int &row, int64_t vector) {
      const Int at = product.rows.isStatic() ? firstRow + row : clamped(firstRow + row);
      return Position(
          product.coordinates(batch, at, panel.firstVector + vector),
          code.partialLanes(product.wholeVectors ? lanes : panel.columns - vector * lanes, lanes));
    });
  }

  /// Each tile of the chunk fetches a share, at the pace at which it reads its own panel.
  void prefetchNextPanel(const Panel &panel, const Int &tileInChunk, const Int &place, int64_t length) {
    if (columns * panels.bytesPerColumn() < code.machine().caches.first)
      return;
    const int64_t width = panel.vectors * lanes, size = steps * perStep * width;
    const int64_t pace = llvm::divideCeilSigned(width, tilesPerChunk);
    for (int64_t offset = 0; offset < length * pace; offset += cacheLineBytes / weightBytes)
      code.prefetch(panel.weights + size + tileInChunk * (size / tilesPerChunk) + place * pace + offset);
  }

  Kernel &kernel;
  Code &code;
  const Product &product;
  ElementType type;
  int64_t weightBytes;
  DotForm form;
  int64_t perStep, lanes, depth, columns, steps;
  bool flipsSign, isStaged;
  /// As in `ProductTiling`.
  RegisterTile tile{};
  Dim tiles, fullTiles;
  int64_t tilesPerChunk = 1;
  IntegerPanels panels{};
  Pointer stage;

  // The chunk of the task being emitted.
  Int batch, firstTile, endTile;
};

} // namespace

void generateIntegerProduct(Kernel &kernel, const Product &product) {
  IntegerProductGenerator(kernel, product).generate();
}

} // namespace tenon::cpu
