#include "targets/nvdla/layers/Builder.h"

namespace tenon::nvdla::compiler {
namespace {

/// The side of the largest window that a convolution averages without PDP's help.
constexpr int64_t maxDirectSide = 16;
/// The largest window that PDP averages in int8.
constexpr int64_t maxCoarseArea = 9;

bool touchesInput(const Window &window, int64_t inputs, int64_t outputs) {
  return window.before < window.span() && window.after(inputs, outputs) < window.span();
}

/// Whether each window is made of whole tiles of PDP's largest window.
bool isTiled(const Window &window, int64_t inputs, int64_t outputs) {
  return window.before == 0 && window.dilation == 1 && (outputs == 1 || window.stride % maxPoolWindow == 0) &&
         (window.size % maxPoolWindow == 0 || (outputs == 1 && window.size >= inputs));
}

/// These two return a first pass over an axis, change `window` to what is left to do, and `length` from the
/// pass's inputs to its outputs.
Window takeTiles(Window &window, int64_t &length, int64_t outputs) {
  length = divideUp(std::min(length, window.reach(outputs)), maxPoolWindow);
  window = {divideUp(window.size, maxPoolWindow), divideUp(window.stride, maxPoolWindow)};
  return {maxPoolWindow, maxPoolWindow};
}

Window takeOverlapping(Window &window, int64_t &length, int64_t outputs) {
  const int64_t before = std::min(window.before, maxPoolWindow - 1);
  window.size -= maxPoolWindow - 1;
  window.before -= before;
  length = std::min(window.reach(outputs) - window.before, length + before);
  return {maxPoolWindow, 1, 1, before};
}

Window takeFirstPass(Window &window, int64_t &length, int64_t outputs) {
  if (window.size <= maxPoolWindow)
    return {};
  return isTiled(window, length, outputs) ? takeTiles(window, length, outputs)
                                          : takeOverlapping(window, length, outputs);
}

Result<MapId> addDirectPool(Builder &builder, MapId input, const Pooling &pooling, const Extent &result) {
  return addStrided(builder, pooling.rows, pooling.columns, result,
                    [&](const Window &rows, const Window &columns, const Extent &dense) -> Result<MapId> {
                      return builder.add(Pooling{pooling.mode, rows, columns}, input, dense);
                    });
}

bool suitsPdp(const Window &window, int64_t inputs, int64_t outputs) {
  return window.size <= maxPoolWindow && window.span() == window.size &&
         touchesInput(window, inputs, outputs);
}

/// What turns sums over `divisor` into the wanted averages.
Step correction(const Extent &result, double divisor, const std::vector<double> &rowDivisors,
                const std::vector<double> &columnDivisors) {
  Step step{Step::Multiply};
  step.values.reserve(result.size());
  for (int64_t plane = 0; plane < result.n * result.c; ++plane)
    for (const double row : rowDivisors)
      for (const double column : columnDivisors)
        step.values.push_back(row * column == 0 ? 0 : static_cast<float>(divisor / (row * column)));
  return step;
}

} // namespace

Result<MapId> addExtremePool(Builder &builder, MapId input, Pooling pooling, const Extent &result) {
  Extent extent = builder.extentOf(input);
  Window &rows = pooling.rows, &columns = pooling.columns;
  NVDLA_REQUIRE(rows.span() == rows.size && columns.span() == columns.size, "PDP has no dilation");
  NVDLA_REQUIRE(touchesInput(rows, extent.h, result.h) && touchesInput(columns, extent.w, result.w),
                "some of its windows hold only padding, which PDP does not allow");
  NVDLA_REQUIRE(std::max(rows.size, columns.size) <= maxExtent, "its window is more than {} a side",
                maxExtent);
  rows.dilation = columns.dilation = 1;
  while (std::max(rows.size, columns.size) > maxPoolWindow) {
    const Pooling first{pooling.mode, takeFirstPass(rows, extent.h, result.h),
                        takeFirstPass(columns, extent.w, result.w)};
    input = NVDLA_TRY(addDirectPool(builder, input, first, extent));
  }
  return addDirectPool(builder, input, pooling, result);
}

Result<MapId> addSumPool(Builder &builder, MapId input, Window rows, Window columns,
                         const std::vector<double> &rowDivisors, const std::vector<double> &columnDivisors) {
  Extent extent = builder.extentOf(input);
  const Extent result{extent.n, extent.c, std::ssize(rowDivisors), std::ssize(columnDivisors)};
  double divisor = 1;
  auto shrink = [&](Window &window, int64_t &length, int64_t outputs) {
    const bool shrinks = window.size > maxDirectSide && isTiled(window, length, outputs);
    divisor *= shrinks ? maxPoolWindow : 1;
    return shrinks ? takeTiles(window, length, outputs) : Window();
  };
  for (;;) {
    const Pooling first{PoolMode::Average, shrink(rows, extent.h, result.h),
                        shrink(columns, extent.w, result.w)};
    if (first.rows.size == 1 && first.columns.size == 1)
      break;
    input = NVDLA_TRY(addDirectPool(builder, input, first, extent));
  }
  NVDLA_REQUIRE(std::max(rows.size, columns.size) <= maxKernel,
                "its window is more than {} a side, and is not made of whole {}x{} tiles", maxKernel,
                maxPoolWindow, maxPoolWindow);

  const int64_t area = rows.size * columns.size;
  Step factors = correction(result, divisor * static_cast<double>(area), rowDivisors, columnDivisors);
  const bool isPlain = std::ranges::all_of(factors.values, [](float factor) { return factor == 1; });
  // PDP keeps its input's scale, which is too coarse for a mean of many or for one that is then enlarged.
  const bool keepsScale = !builder.hardware().isInt8() || (isPlain && area <= maxCoarseArea);
  MapId means = noMap;
  if (keepsScale && suitsPdp(rows, extent.h, result.h) && suitsPdp(columns, extent.w, result.w)) {
    rows.dilation = columns.dilation = 1;
    means = NVDLA_TRY(addDirectPool(builder, input, {PoolMode::Average, rows, columns}, result));
  } else {
    const std::vector<float> weights(extent.c * area, 1 / static_cast<float>(area));
    means = NVDLA_TRY(addConvolution(
        builder, input, {weights, extent.c, extent.c, rows, columns, {}, /*isSynthetic=*/true}, result));
  }
  return isPlain ? means : addStep(builder, means, std::move(factors));
}

} // namespace tenon::nvdla::compiler
