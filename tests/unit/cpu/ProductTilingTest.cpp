#include "targets/cpu/kernels/Product.h"

#include <gtest/gtest.h>

namespace tenon::cpu {
namespace {

class Tiling : public testing::TestWithParam<std::string> {
protected:
  Tiling() {
    mlir::Builder builder(&context);
    operand =
        block.addArgument(mlir::RankedTensorType::get({}, builder.getF32Type()), builder.getUnknownLoc());
  }

  ProductTiling tile(const Dim &rows, const Dim &columns, const Dim &depth) const {
    Product product{.left = operand, .right = operand, .result = operand};
    product.batches = product.rightCount = 1;
    product.rows = rows;
    product.columns = columns;
    product.depth = depth;
    product.depthBlock = depthBlock;
    return chooseTiling(product, Machine{.vectors = unit});
  }

  static constexpr int64_t depthBlock = 8;
  const VectorUnit unit = llvm::cantFail(VectorUnit::named(GetParam()));

private:
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::Block block;
  /// Gives the element type.
  mlir::Value operand;
};

INSTANTIATE_TEST_SUITE_P(, Tiling, testing::Values("avx512", "avx2", "sse", "neon"),
                         [](const auto &test) { return test.param; });

TEST_P(Tiling, ATileFitsTheRegisters) {
  const Dim symbol = Dim::symbol(0);
  for (const Dim &rows : Shape{1, 2, 3, 5, 7, 13, 49, 196, 3136, symbol})
    for (const Dim &columns : Shape{1, 7, 16, 24, 33, 64, 100, 512, 1000, symbol}) {
      SCOPED_TRACE(formatShape({rows, columns}));
      const ProductTiling tiling = tile(rows, columns, 64);
      ASSERT_GE(tiling.rows, 1);
      ASSERT_GE(tiling.vectors, 1);
      EXPECT_EQ(tiling.lanes, unit.lanes(sizeof(float)));
      // The sums, one operand's share of a step, and one value of the other's.
      EXPECT_LE(tiling.rows * tiling.vectors + std::min(tiling.rows, tiling.vectors) + 1, unit.registers);
    }
}

TEST_P(Tiling, ALargeProductHasEnoughSumsToHideLatency) {
  const ProductTiling tiling = tile(784, 256, 256);
  EXPECT_GE(tiling.rows * tiling.vectors, 8);
}

TEST_P(Tiling, TilesCoverTheRowsExactly) {
  for (int64_t rows = 1; rows <= 300; ++rows) {
    const ProductTiling tiling = tile(rows, 96, 64);
    const int64_t full = tiling.fullTiles.value();
    const int64_t shorter = tiling.tiles.value() - full;
    ASSERT_GE(std::min(full, shorter), 0) << rows << " rows";
    ASSERT_EQ(full * tiling.rows + shorter * (tiling.rows - 1), rows);
    ASSERT_GE(tiling.tilesPerChunk, 1) << rows << " rows";
  }
}

TEST_P(Tiling, SlabsCoverTheDepth) {
  for (const int64_t depth : {0, 1, 8, 9, 500, 4096, 25088})
    for (const Dim &given : Shape{depth, Dim::symbol(0)}) {
      const ProductTiling tiling = tile(196, 64, given);
      const int64_t slabs = tiling.slabs.evaluate(depth);
      EXPECT_GE(slabs, 1) << depth;
      EXPECT_GE(slabs * tiling.blocksPerSlab, depth / depthBlock) << depth;
    }
}

} // namespace
} // namespace tenon::cpu
