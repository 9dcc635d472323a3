// Operations that combine the elements of an axis or a window.
#include "reference/Numbers.h"
#include "reference/Operations.h"
#include "reference/Runs.h"
#include "reference/Windows.h"

#include <cmath>

namespace tenon::reference {
namespace {

template <typename Wide>
struct Reduction {
  Wide identity;
  Wide (*combine)(Wide, Wide);
};

template <typename Wide>
Reduction<Wide> reductionFor(tn::ReduceKind kind, ElementType type) {
  switch (kind) {
  case tn::ReduceKind::Sum:
  case tn::ReduceKind::Mean:
    return {0, [](Wide a, Wide b) { return a + b; }};
  case tn::ReduceKind::Prod:
    return {1, [](Wide a, Wide b) { return a * b; }};
  case tn::ReduceKind::Max:
    return {lowestOf<Wide>(type), maximum<Wide>};
  case tn::ReduceKind::Min:
    return {highestOf<Wide>(type), minimum<Wide>};
  }
  llvm_unreachable("unknown kind");
}

template <typename Wide>
void reduce(tn::ReduceKind kind, const Tensor &input, Tensor &result) {
  const Reduction<Wide> reduction = reductionFor<Wide>(kind, input.type());
  std::vector<Wide> totals(result.size(), reduction.identity), values;
  constexpr int64_t runLength = 512;
  forEachRun(input.shape(), {rowMajorStrides(input.shape()), broadcastStrides(result.shape(), result.rank())},
             runLength, [&](const Run &run) {
               values.resize(run.length);
               load<Wide>(input, run.offsets[0], run.strides[0], values);
               for (auto [index, value] : llvm::enumerate(values)) {
                 Wide &total = totals[run.offsets[1] + index * run.strides[1]];
                 total = reduction.combine(total, value);
               }
             });
  if (kind == tn::ReduceKind::Mean)
    for (Wide &total : totals) {
      const int64_t count = input.size() / result.size();
      total = quotient<Wide>(total, count);
    }
  store<Wide>(result, 0, 1, totals);
}

template <typename Wide>
void pool(tn::PoolOp op, const Windows &windows, const Tensor &input, Tensor &result) {
  const bool average = op.getKind() == tn::PoolKind::Average;
  const Reduction<Wide> reduction =
      reductionFor<Wide>(average ? tn::ReduceKind::Sum : tn::ReduceKind::Max, input.type());
  const int64_t planes = input.shape()[0] * input.shape()[1], planeSize = elementCount(windows.input);
  const int64_t positions = elementCount(windows.output), lanes = result.size() / planes / positions;
  const std::vector<Wide> values = loadAll<Wide>(input);
  std::vector<Wide> totals(result.size(), reduction.identity);
  for (int64_t position = 0; position < positions; ++position) {
    std::vector<int64_t> taps = windows.tapsAt(position);
    std::erase(taps, Windows::pastPadding);
    const size_t padding = std::erase(taps, Windows::inPadding);
    const size_t divisor = taps.size() + (op.getCountPadding() ? padding : 0);
    for (int64_t plane = 0; plane < planes; ++plane)
      for (int64_t lane = 0; lane < lanes; ++lane) {
        Wide &total = totals[(plane * positions + position) * lanes + lane];
        for (int64_t tap : taps)
          total = reduction.combine(total, values[(plane * planeSize + tap) * lanes + lane]);
        if (average && divisor > 0)
          total /= static_cast<Wide>(divisor);
      }
  }
  store<Wide>(result, 0, 1, totals);
}

void softmax(std::span<double> row, bool logarithm) {
  double largest = -INFINITY, sum = 0;
  for (double x : row)
    largest = maximum(largest, x);
  for (double x : row)
    sum += std::exp(x - largest);
  for (double &x : row)
    x = logarithm ? x - largest - std::log(sum) : std::exp(x - largest) / sum;
}

} // namespace

Tensor compute(tn::ReduceOp op, const Call &call) {
  Tensor result = call.newResult();
  withWideType(result.type(),
               [&]<typename Wide>(Wide) { reduce<Wide>(op.getKind(), call.operands[0], result); });
  return result;
}

Tensor compute(tn::PoolOp op, const Call &call) {
  const Tensor &input = call.operands[0];
  Tensor result = call.newResult();
  const size_t rank = op.getWindow().size();
  const Windows windows{input.shape().slice(2, rank),
                        result.shape().slice(2, rank),
                        op.getWindow(),
                        op.getStrides(),
                        op.getDilations(),
                        call.valuesOf(op.getPadLow()),
                        call.valuesOf(op.getPadHigh())};
  if (result.size() > 0)
    withWideType(result.type(), [&]<typename Wide>(Wide) { pool<Wide>(op, windows, input, result); });
  return result;
}

Tensor compute(tn::SoftmaxOp op, const Call &call) {
  Tensor result = call.newResult();
  if (result.size() == 0)
    return result;
  const Extents strides = rowMajorStrides(call.resultShape);
  Extents rows = call.resultShape;
  std::vector<double> row(std::exchange(rows[op.getAxis()], 1));
  forEachRun(rows, {strides}, 1, [&](const Run &run) {
    load<double>(call.operands[0], run.offsets[0], strides[op.getAxis()], row);
    softmax(row, op.getLog());
    store<double>(result, run.offsets[0], strides[op.getAxis()], row);
  });
  return result;
}

} // namespace tenon::reference
