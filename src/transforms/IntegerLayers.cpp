// What the weights of an integer layer allow.

#include "ir/Constants.h"
#include "ir/Types.h"
#include "transforms/Algorithms.h"

namespace tenon::transforms {

using namespace tn;

bool isIntegerLayer(mlir::Operation *op) {
  return mlir::isa_and_present<ConvOp, MatMulOp>(op) && mlirElementOf(op->getOperand(0)).isInteger(8) &&
         elementTypeOf(op->getOperand(1)) == ElementType::Int32;
}

int64_t weightBytesOf(mlir::Value weights) {
  const std::optional<Tensor> constant = constantValue(weights);
  if (!constant || constant->type() != ElementType::Int32 || constant->size() == 0)
    return 0;
  const Tensor aligned = constant->aligned();
  const auto [lowest, highest] = std::ranges::minmax(aligned.elements<int32_t>());
  if (lowest >= INT8_MIN && highest <= INT8_MAX)
    return 1;
  return lowest >= -UINT8_MAX && highest <= UINT8_MAX ? 2 : 0;
}

int64_t largestSum(const Tensor &weights, int64_t axis, ElementType input, int64_t zeroPoint) {
  const int64_t lowest = (input == ElementType::Int8 ? INT8_MIN : 0) - zeroPoint,
                highest = lowest + UINT8_MAX;
  // Padding counts as zero, which need not lie between the two.
  const int64_t below = std::max<int64_t>(-lowest, 0), above = std::max<int64_t>(highest, 0);
  const Tensor aligned = weights.aligned();
  const std::span<const int32_t> all = aligned.elements<int32_t>();
  const int64_t channels = weights.shape()[axis], inner = elementCount(weights.shape().drop_front(axis + 1));
  std::vector<int64_t> positive(channels), negative(channels);
  for (int64_t run = 0; run * inner < std::ssize(all); ++run)
    for (const int32_t weight : all.subspan(run * inner, inner)) {
      positive[run % channels] += std::max(weight, 0);
      negative[run % channels] -= std::min(weight, 0);
    }
  int64_t largest = 0;
  for (const auto [up, down] : llvm::zip(positive, negative))
    largest = std::max({largest, up * above + down * below, up * below + down * above});
  return largest;
}

} // namespace tenon::transforms
