// The generator behind dense convolutions and matrix products.
//
// Both are result[row, column] = sum over taps and depth of left[row, tap, depth] * right[tap, depth,
// column]. For a convolution the rows are output pixels, the columns output channels and the depth input
// channels. A tile of rows x vectors stays in registers; each step broadcasts one left element for each row
// and multiplies it by the tile's vectors of the right operand. Each row has its own pointer, so a tile can
// span image rows, and one generator serves any stride, dilation, layout and number of axes.
//
// The right operand is read from panels, one tile wide, in exactly the order of the steps:
// [block of depth][tap][depth in the block][column]. A constant is packed so at compile time.
#pragma once

#include "targets/cpu/kernels/Elements.h"

namespace tenon::cpu {

struct Product {
  struct Taps {
    int64_t count;
    Int stride;
  };

  Value left, right, result;
  /// Optional. Has `columns` entries for each right matrix.
  Value bias;
  Dim batches, rows, columns, depth;
  /// Is taken from each element of an 8-bit left operand.
  int64_t zeroPoint = 0;

  /// In the left operand the depth comes in contiguous blocks, `blockStride` apart.
  int64_t depthBlock = 1;
  Int blockStride;
  llvm::SmallVector<Taps> taps;
  std::function<Int(const Int &batch)> leftOffset;
  std::function<Int(const Int &row)> rowOffset;

  /// The right operand is `rightCount` matrices, one after another, whose taps are contiguous.
  Dim rightCount;
  Int columnStride, depthStride;
  std::function<Int(const Int &batch)> rightIndex;

  /// Where the `vector`th vector of a row goes in the result.
  std::function<Coordinates(const Int &batch, const Int &row, const Int &vector)> coordinates;
  /// Whether the result has room for the last vector's spare lanes.
  bool wholeVectors = false;

  int64_t tapCount() const;
  /// The elements of the depth that one step takes: two if the left operand is bfloat16 and the right is not.
  int64_t depthPerStep() const { return tn::elementTypeOf(left) == tn::elementTypeOf(right) ? 1 : 2; }
};

/// How a product is cut up for the registers and the caches.
struct ProductTiling {
  int64_t lanes;
  int64_t rows, vectors; ///< The tile.
  /// The first tiles have `rows` rows and the rest one fewer, so that none is left with too few to keep
  /// the multipliers busy. If symbolic rows turn out too few even for that, the last row is repeated.
  Dim tiles, fullTiles;
  /// A task is one panel over a chunk of tiles, whose left elements stay in the second-level cache.
  int64_t tilesPerChunk;
  /// The chunk takes the panel a slab of depth at a time, which stays in the first-level cache.
  int64_t blocksPerSlab;
  Dim slabs;
  /// A single tile waits for memory, which is faster when several parts of the panel are read in turn.
  int64_t streams;
  /// Each tile fetches this share of the next slab, so that no tile waits for main memory.
  int64_t prefetchShares;

  int64_t panelWidth() const { return vectors * lanes; }
};

ProductTiling chooseTiling(const Product &product, const Machine &machine);
Packing packPanels(const Product &product, const ProductTiling &tiling);
void generateProduct(Kernel &kernel, const Product &product);

/// Applies the rest of the kernel's body to a grid of accumulators of `anchor`, and stores the results.
/// `positionOf` gives the place of each, and `isWanted`, if given, says which are stored.
void emitEpilogue(Kernel &kernel, Value anchor, const Values &accumulators, int64_t columns,
                  llvm::function_ref<Position(const Int &row, int64_t column)> positionOf,
                  llvm::function_ref<Bool(const Int &row, int64_t column)> isWanted = {});
/// Starts fetching the memory that the epilogue will read and write at these coordinates.
void prefetchEpilogue(Kernel &kernel, const Coordinates &coordinates);

} // namespace tenon::cpu
