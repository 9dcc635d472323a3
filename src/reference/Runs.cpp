#include "reference/Runs.h"

#include <llvm/ADT/STLExtras.h>

namespace tenon::reference {
namespace {

struct Axis {
  int64_t extent;
  Extents strides;
};

/// One or more axes, innermost first. Neighbours that every tensor stores as one are merged, for longer runs.
std::vector<Axis> mergeAxes(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<Extents> strides) {
  std::vector<Axis> axes;
  for (size_t index = shape.size(); index-- > 0;) {
    if (shape[index] == 1)
      continue;
    Axis axis{shape[index], {}};
    for (const Extents &tensorStrides : strides)
      axis.strides.push_back(tensorStrides[index]);
    auto continues = [&](int64_t inner, int64_t outer) { return inner * axes.back().extent == outer; };
    if (!axes.empty() && std::ranges::equal(axes.back().strides, axis.strides, continues))
      axes.back().extent *= axis.extent;
    else
      axes.push_back(axis);
  }
  if (axes.empty())
    axes.push_back({1, Extents(strides.size(), 0)});
  return axes;
}

void move(Run &run, const Axis &axis, int64_t steps) {
  for (size_t tensor = 0; tensor < run.offsets.size(); ++tensor)
    run.offsets[tensor] += steps * axis.strides[tensor];
}

/// Moves to the next index of `axes`, or back to the first and returns false.
bool advance(Run &run, llvm::ArrayRef<Axis> axes, Extents &index) {
  for (auto [axis, coordinate] : llvm::zip(axes, index)) {
    move(run, axis, 1);
    if (++coordinate < axis.extent)
      return true;
    move(run, axis, -axis.extent);
    coordinate = 0;
  }
  return false;
}

} // namespace

void forEachRun(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<Extents> strides, int64_t maxLength,
                llvm::function_ref<void(const Run &)> visit) {
  if (llvm::is_contained(shape, 0))
    return;
  const std::vector<Axis> axes = mergeAxes(shape, strides);
  const Axis &inner = axes.front();
  Run run{0, Extents(strides.size(), 0), inner.strides};
  Extents index(axes.size() - 1, 0);
  // Finishing a band of columns before the next keeps a transposition's reads in the cache.
  for (int64_t done = 0; done < inner.extent; done += run.length) {
    run.length = std::min(maxLength, inner.extent - done);
    do
      visit(run);
    while (advance(run, llvm::ArrayRef(axes).drop_front(), index));
    move(run, inner, run.length);
  }
}

Extents broadcastStrides(llvm::ArrayRef<int64_t> shape, size_t rank) {
  Extents strides = rowMajorStrides(shape);
  for (auto [stride, extent] : llvm::zip(strides, shape))
    if (extent == 1)
      stride = 0;
  strides.resize(rank, 0);
  return strides;
}

} // namespace tenon::reference
