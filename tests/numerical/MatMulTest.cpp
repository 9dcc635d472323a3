#include "Layers.h"
#include "Property.h"

namespace tenon::numerical {
namespace {

using enum ElementType;

TENON_PROPERTIES(MatMul);
TENON_PROPERTIES_ON_OTHER_UNITS(MatMulElsewhere);

struct Sizes {
  Dim rows, depth, columns;
};

void drawMatMul(Trial &trial, const Sizes &sizes, int64_t batchRank = 0, ElementType type = Float32) {
  Shape left;
  Shape right;
  for (int64_t axis = 0; axis < batchRank; ++axis) {
    const Dim extent = trial.extentOrEmpty(2, 4);
    left.push_back(trial.random.oneIn(4) ? 1 : extent);
    right.push_back(trial.random.oneIn(2) ? 1 : extent);
  }
  const bool transposed = trial.random.oneIn(2);
  left.append({sizes.rows, sizes.depth});
  right.append(transposed ? Shape{sizes.columns, sizes.depth} : Shape{sizes.depth, sizes.columns});
  const Value lhs = trial.input(type, left);
  const Value rhs = trial.operand(type, right);
  trial.expectSums(addEpilogue(trial, trial.builder.make<tn::MatMulOp>(lhs, rhs, transposed)), sizes.depth);
}

Sizes drawSizes(Trial &trial, int64_t limit) {
  return {trial.extentOrEmpty(1, limit), trial.extentOrEmpty(1, limit), trial.extentOrEmpty(1, limit)};
}

TEST_P(MatMulElsewhere, OfAnySize) {
  forAll(5, [](Trial &trial) { drawMatMul(trial, drawSizes(trial, 90)); });
}

TEST_P(MatMul, OfOneRow) {
  forAll(3, [](Trial &trial) { drawMatMul(trial, {1, trial.extent(1, 700), trial.extent(1, 300)}); });
}

TEST_P(MatMulElsewhere, WithBatchesThatBroadcast) {
  forAll(4, [](Trial &trial) {
    const Sizes sizes = drawSizes(trial, 35);
    drawMatMul(trial, sizes, trial.random.between(1, 3));
  });
}

TEST_P(MatMul, LargeEnoughForSeveralSlabsAndChunks) {
  forAll(3, [](Trial &trial) {
    drawMatMul(trial, {trial.extent(260, 330), trial.extent(500, 900), trial.random.between(9, 40)});
  });
}

TEST_P(MatMul, OfOtherTypes) {
  forAll(4, [](Trial &trial) {
    const ElementType type = trial.random.among({Float64, Int32, Int64, Float16, BFloat16, UInt32, Int8});
    const Sizes sizes = drawSizes(trial, 40);
    drawMatMul(trial, sizes, trial.random.between(0, 1), type);
  });
}

TEST_P(MatMul, OfNoDepthIsZero) {
  once([](Trial &trial) { drawMatMul(trial, {3, 0, 5}); });
}

} // namespace
} // namespace tenon::numerical
