// A blocked 3 x 3 convolution by Winograd's algorithm.
//
// The result is cut into patches, numbered across the whole batch. A task transforms the input of a chunk of
// patches into its scratch memory. Then, for each group of output channels, it does one matrix product for
// each position, and transforms the products into pixels while they are still in cache. Padding is masked
// out as the input is read.
//
// With 8-bit integers, each 32-bit lane of the transformed inputs and filters holds two channels.

#include "support/Planted.h"
#include "targets/cpu/code/Cast.h"
#include "targets/cpu/kernels/Product.h"
#include "targets/cpu/kernels/WinogradTiling.h"
#include "targets/cpu/kernels/WinogradTransforms.h"
#include "transforms/Algorithms.h"

#include <bit>

namespace tenon::cpu {
namespace {

constexpr int64_t lineFloats = 16;
/// The least distance, in floats, at which the filters are fetched ahead of their use.
constexpr int64_t leastLead = 1024;

class WinogradGenerator {
public:
  WinogradGenerator(Kernel &kernel, tn::ConvOp conv)
      : kernel(kernel), code(kernel.code), conv(conv),
        winograd(static_cast<int64_t>(conv.getWinograd()),
                 transforms::isIntegerLayer(conv) ? Winograd::Numbers::Integers : Winograd::Numbers::Floats),
        element(code.storageType(tn::elementTypeOf(conv))), lanes(conv.inputBlock()),
        depth(llvm::divideCeilSigned(conv.inputChannels(), winograd.channelsPerLane())),
        inputShape(tn::shapeOf(conv.getInput())), shape(tn::shapeOf(conv.getResult())),
        grid{shape[0], ceilDiv(shape[2], winograd.tile), ceilDiv(shape[3], winograd.tile)},
        tiling(chooseWinogradTiling(conv, winograd, product(grid), code.machine())),
        groupVectors(tiling.panelsPerGroup * tiling.tile.vectors),
        // An odd number of cache lines spreads the positions over the cache's sets.
        inputStride(oddLines(llvm::divideCeilSigned(depth, lanes) * tiling.chunkRows() * lanes)),
        productStride(oddLines(groupVectors * tiling.chunkRows() * lanes)),
        inputs(kernel.scratch(element, winograd.positions() * inputStride)),
        products(kernel.scratch(element, winograd.positions() * productStride)) {
    kernel.pack(conv.getWeights(),
                packWinogradFilters(winograd, {conv.outputChannels(), conv.inputChannels(), tiling.groups,
                                               tiling.panelsPerGroup, panelWidth()}));
  }

  void generate() {
    kernel.info.description =
        fmt::format("{3}winograd, F({0}x{0}), tile {1}x{2}", winograd.tile, tiling.tile.rows, panelWidth(),
                    winograd.isInteger() ? "integer " : "");
    const Dim chunks = ceilDiv(tiling.tiles, tiling.tilesPerChunk);
    const Pointer transformedChunk = code.allocateOnStack(code.getI64Type(), 1);
    code.storeScalar(transformedChunk, Int(-1).emit(code));
    kernel.forEachTask({chunks, tiling.shares}, [&](const Ints &task) {
      const Int tiles = code.dim(tiling.tiles);
      firstTile = task[0] * tiles / code.dim(chunks);
      endTile = (task[0] + 1) * tiles / code.dim(chunks);
      firstPatch = firstPatchOf(firstTile);
      patchCount = min(firstPatchOf(endTile), code.dim(product(grid))) - firstPatch;
      code.when(!equal(code.integer(code.loadScalar(transformedChunk)), task[0]), [&] { transformInputs(); });
      code.storeScalar(transformedChunk, task[0].emit(code));
      code.loop(task[1] * tiling.groups / tiling.shares, (task[1] + 1) * tiling.groups / tiling.shares,
                [&](const Int &group) {
                  multiply(group);
                  transformOutputs(group);
                });
    });
  }

private:
  static int64_t oddLines(int64_t floats) {
    return (llvm::divideCeilSigned(floats, lineFloats) | 1) * lineFloats;
  }
  int64_t panelWidth() const { return tiling.tile.vectors * lanes; }
  Vec load(const Pointer &from) { return {code, code.load(from, {lanes})}; }

  Int firstPatchOf(const Int &tile) {
    return tile * (tiling.tile.rows - 1) + min(tile, code.dim(tiling.fullTiles));
  }

  /// A row or a column of a patch: where to read it, and whether it lies in the input.
  struct Source {
    Int index;
    Bool inside;
  };

  Source sourceOf(size_t axis, const Int &patch, int64_t offset) {
    const Dim &extent = inputShape[axis + 2];
    const Dim lowest = Dim(offset) - conv.getPadLow().getValues()[axis];
    const Dim excess = lowest + (grid[axis + 1] - 1) * winograd.tile - extent;
    const Int index = patch * winograd.tile + code.dim(lowest);
    if (staticOr(lowest, -1) >= 0 && staticOr(excess, 0) < 0)
      return {index, true};
    const Bool inside = inRange(index, code.dim(extent));
    return {select(inside, index, 0), inside};
  }

  /// Without a branch, and whatever the bits are.
  Vec zeroUnless(const Bool &keep, const Vec &value) {
    if (keep.is(true))
      return value;
    const Vec wide = Vec::repeated(code, select(keep, -1, 0).emit(code), 1);
    const Vec mask = Vec::repeated(code, wide.convert(code.getI32Type()).lane(0), lanes);
    return regroup(regroup(value, code.getI32Type()) & mask, value.element());
  }

  /// One vector of floats, or those of two blocks of bytes, in 16 bits and less their zero point.
  Vec loadInput(const Pointer &from, const Int &toNextBlock) {
    if (!winograd.isInteger())
      return load(from);
    const Vec bytes =
        typed(code, join(load(from), load(from + toNextBlock)), tn::elementTypeOf(conv.getInput()));
    return bytes.convert(code.getI16Type()) - static_cast<int64_t>(conv.getZeroPoint());
  }

  void transformInputs() {
    const Ints strides = rowMajorStrides(code.dims(inputShape));
    const int64_t size = winograd.patch();
    const int64_t blocks = inputShape[1].value(), perLane = winograd.channelsPerLane();
    code.loop(0, llvm::divideCeilSigned(depth, lanes), [&](const Int &block) {
      // A last block without a partner is read twice. Those channels have no filters.
      const Int toNextBlock =
          blocks % perLane == 0 ? strides[1] : select(less(block * perLane + 1, blocks), strides[1], 0);
      code.loop(0, patchCount, [&](const Int &row) {
        const Ints patch = unflatten(firstPatch + row, code.dims(grid));
        const Pointer plane =
            kernel.buffer(conv.getInput()) + patch[0] * strides[0] + block * perLane * strides[1];
        llvm::SmallVector<Source> columns;
        for (int64_t x = 0; x < size; ++x)
          columns.push_back(sourceOf(1, patch[2], x));
        std::vector<Line> halfway(size);
        for (int64_t y = 0; y < size; ++y) {
          const Source source = sourceOf(0, patch[1], y);
          const Pointer start = code.fix(plane + source.index * strides[2]);
          code.loadBarrier();
          Line line;
          for (const Source &column : columns)
            line.push_back(zeroUnless(source.inside & column.inside,
                                      loadInput(start + column.index * lanes, toNextBlock)));
          for (auto [column, value] : llvm::zip(halfway, transformInputLine(winograd, line)))
            column.push_back(value);
        }
        const Pointer to = code.fix(inputs + (block * tiling.chunkRows() + row) * lanes);
        for (int64_t x = 0; x < size; ++x) {
          const Line column = transformInputLine(winograd, halfway[x]);
          for (int64_t y = 0; y < size; ++y)
            code.store(to + (y * size + x) * inputStride, regroup(column[y], element), {lanes});
        }
      });
    });
  }

  void multiply(const Int &group) {
    const int64_t panelSize = depth * panelWidth();
    const Int fullTiles = code.dim(tiling.fullTiles);
    code.loop(0, winograd.positions(), [&](const Int &position) {
      code.loop(0, tiling.panelsPerGroup, [&](const Int &panel) {
        const Int number = (group * winograd.positions() + position) * tiling.panelsPerGroup + panel;
        const Pointer filters = code.fix(kernel.buffer(conv.getWeights()) + number * panelSize);
        auto multiplyTiles = [&](const Int &first, const Int &end, int64_t height) {
          code.loop(first, end, [&](const Int &tile) {
            const Int row = (firstPatchOf(tile) - firstPatch) * lanes;
            const Int column = panel * (tiling.tile.vectors * tiling.chunkRows() * lanes);
            multiplyTile(code.fix(inputs + position * inputStride + row), filters,
                         code.fix(products + position * productStride + column + row), tile - firstTile,
                         height);
          });
        };
        multiplyTiles(firstTile, min(endTile, fullTiles), tiling.tile.rows);
        if (tiling.fullTiles != tiling.tiles && tiling.tile.rows > 1)
          multiplyTiles(max(firstTile, fullTiles), endTile, tiling.tile.rows - 1);
      });
    });
  }

  void multiplyTile(const Pointer &left, const Pointer &filters, const Pointer &to, const Int &number,
                    int64_t height) {
    const int64_t blocks = depth / lanes, blockSize = lanes * panelWidth();
    const int64_t blockStride = tiling.chunkRows() * lanes;
    // The chunk's tiles fetch the next panel between them.
    const int64_t fetched =
        tiling.filtersStayInCache
            ? 0
            : llvm::divideCeilSigned(blockSize, tiling.tilesPerChunk * lineFloats) * lineFloats;
    const Pointer upcoming =
        code.fix(filters + std::max(depth * panelWidth(), leastLead) + number * (blocks * fetched));
    auto steps = [&](const Int &block, int64_t count, Values sums) {
      llvm::SmallVector<Pointer> rows;
      const Pointer first = code.fix(left + block * blockStride),
                    right = code.fix(filters + block * blockSize);
      for (int64_t row = 0; row < height; ++row)
        rows.push_back(first + row * lanes);
      for (int64_t step = 0; step < count; ++step)
        sums = winograd.isInteger()
                   ? multiplyStep(code, DotForm::Pairs, rows, step,
                                  {code.address(right + step * panelWidth()), code.getI16Type()}, sums)
                   : multiplyStep(code, rows, step, right + step * panelWidth(), sums);
      return sums;
    };
    Values sums(height * tiling.tile.vectors, Vec::filled(code, element, lanes, 0));
    sums = code.loop(0, blocks, sums, [&](const Int &block, const Values &carried) {
      for (int64_t offset = 0; offset < fetched; offset += lineFloats)
        code.prefetch(upcoming + block * fetched + offset);
      return steps(block, lanes, carried);
    });
    sums = steps(blocks, depth % lanes, sums);
    for (int64_t index = 0; index < std::ssize(sums); ++index)
      code.store(to + index % tiling.tile.vectors * blockStride + index / tiling.tile.vectors * lanes,
                 sums[index], {lanes});
  }

  void transformOutputs(const Int &group) {
    const Int firstBlock = group * groupVectors;
    code.loop(0, min(code.dim(shape[1]) - firstBlock, groupVectors), [&](const Int &vector) {
      const Vec bias = loadBias(firstBlock + vector);
      code.loop(0, patchCount, [&](const Int &row) {
        const Pointer from = code.fix(products + (vector * tiling.chunkRows() + row) * lanes);
        const int64_t size = winograd.patch();
        std::vector<Line> halfway(winograd.tile);
        for (int64_t x = 0; x < size; ++x) {
          code.loadBarrier();
          Line column;
          for (int64_t y = 0; y < size; ++y)
            column.push_back(load(from + (y * size + x) * productStride));
          for (auto [line, value] : llvm::zip(halfway, transformOutputLine(winograd, column)))
            line.push_back(value);
        }
        storePatch(unflatten(firstPatch + row, code.dims(grid)), firstBlock + vector, halfway, bias);
      });
    });
  }

  Vec loadBias(const Int &block) {
    if (!conv.getBias())
      return Vec::filled(code, element, lanes, 0);
    const int64_t channels = conv.outputChannels();
    const Bool active =
        channels % lanes == 0 ? Bool() : less(code.laneNumbers(lanes) + block * lanes, channels);
    return {code, code.load(kernel.buffer(conv.getBias()) + block * lanes, {lanes, active})};
  }

  /// Whether the pixel at `offset` in a patch is within the result.
  Bool isInside(size_t axis, const Int &patch, const Int &offset) {
    const Dim &extent = shape[axis + 2];
    if (extent.isStatic() && (extent.value() % winograd.tile == 0 ||
                              (offset.isStatic() && offset.value() < extent.value() % winograd.tile)))
      return true;
    return less(patch * winograd.tile + offset, code.dim(extent));
  }

  /// In a tensor that has `side` pixels for each patch.
  Position positionIn(const Ints &patch, const Int &block, int64_t side, const Int &y, int64_t x) const {
    return {{{patch[0]}, {block}, {patch[1] * side + y}, {patch[2] * side + x}, {0, 1}}, {lanes}};
  }

  Vec withoutGain(const Vec &pixel) const {
    if (!winograd.isInteger())
      return pixel;
    const int twos = std::countr_zero(static_cast<uint64_t>(winograd.gain));
    return (pixel * llvm::APInt(32, winograd.gain >> twos).multiplicativeInverse().getSExtValue()) >> twos;
  }

  void storePatch(const Ints &patch, const Int &block, const std::vector<Line> &halfway, const Vec &bias) {
    Values pixels;
    for (const Line &line : halfway)
      for (const Vec &pixel : transformOutputLine(winograd, line))
        pixels.push_back(withoutGain(planted("transform-imprecise", kernel.op) ? pixel * 1.001 : pixel) +
                         bias);
    auto positionOf = [&](const Int &y, int64_t x) { return positionIn(patch, block, winograd.tile, y, x); };
    auto isWanted = [&](const Int &y, int64_t x) {
      return isInside(0, patch[1], y) & isInside(1, patch[2], x);
    };
    auto pool = kernel.root().getDefiningOp<tn::PoolOp>();
    if (pool)
      storePooled(pool, patch, block, pixels);
    else
      emitEpilogue(kernel, conv.getResult(), pixels, winograd.tile, positionOf, isWanted);
  }

  void storePooled(tn::PoolOp pool, const Ints &patch, const Int &block, const Values &pixels) {
    Elements elements(kernel);
    auto pixelAt = [&](int64_t y, int64_t x) {
      Position position = positionIn(patch, block, winograd.tile, y, x);
      position.known[conv.getResult()] = pixels[y * winograd.tile + x];
      return elements.at(pool.getInput(), position);
    };
    const int64_t windows = winograd.tile / 2;
    for (int64_t index = 0; index < windows * windows; ++index) {
      const int64_t y = index / windows * 2, x = index % windows * 2;
      code.when(isInside(0, patch[1], y + 1) & isInside(1, patch[2], x + 1), [&] {
        Position pooled = positionIn(patch, block, windows, y / 2, x / 2);
        Vec peak = pixelAt(y, x);
        for (int64_t tap = 1; tap < 4; ++tap)
          peak = maximum(peak, pixelAt(y + tap / 2, x + tap % 2));
        pooled.known[kernel.root()] = peak;
        elements.storeResult(pooled);
      });
    }
  }

  Kernel &kernel;
  Code &code;
  tn::ConvOp conv;
  Winograd winograd;
  mlir::Type element;
  int64_t lanes;
  /// The steps of each product.
  int64_t depth;
  Shape inputShape, shape;
  /// Of patches: images, rows and columns.
  Shape grid;
  WinogradTiling tiling;
  int64_t groupVectors;
  /// Both are [position][block of channels][patch][lane], with these strides between positions.
  int64_t inputStride, productStride;
  Pointer inputs, products;

  // The chunk of the task being emitted.
  Int firstTile, endTile, firstPatch, patchCount;
};

} // namespace

void generateWinograd(Kernel &kernel, tn::ConvOp conv) { WinogradGenerator(kernel, conv).generate(); }

} // namespace tenon::cpu
