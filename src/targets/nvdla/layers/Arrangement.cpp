#include "targets/nvdla/layers/Arrangement.h"

#include <functional>
#include <numeric>

namespace tenon::nvdla::compiler {
namespace {

int64_t product(std::span<const int64_t> extents) {
  return std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies());
}

/// `offsets` holds, for each axis of the result, what each position adds to the place in `source`.
Arrangement gather(const Arrangement &source, const std::vector<Arrangement::Picks> &offsets) {
  Arrangement result{{}, {0}};
  for (const Arrangement::Picks &axis : offsets) {
    std::vector<int32_t> places;
    places.reserve(result.indices.size() * axis.size());
    for (const int32_t outer : result.indices)
      for (const int64_t offset : axis)
        places.push_back(outer < 0 || offset < 0 ? -1 : static_cast<int32_t>(outer + offset));
    result.indices = std::move(places);
    result.shape.push_back(std::ssize(axis));
  }
  for (int32_t &index : result.indices)
    if (index >= 0)
      index = source.indices[index];
  return result;
}

int64_t strideOf(std::span<const int64_t> shape, size_t axis) { return product(shape.subspan(axis + 1)); }

} // namespace

Arrangement Arrangement::identity(std::span<const int64_t> shape) {
  Arrangement result{{shape.begin(), shape.end()}, std::vector<int32_t>(product(shape))};
  std::iota(result.indices.begin(), result.indices.end(), 0);
  return result;
}

Arrangement::Picks Arrangement::evenlySpaced(int64_t first, int64_t count, int64_t step) {
  Picks picks(count);
  for (int64_t place = 0; place < count; ++place)
    picks[place] = first + place * step;
  return picks;
}

bool Arrangement::isIdentity() const {
  for (int32_t place = 0; place < std::ssize(indices); ++place)
    if (indices[place] != place)
      return false;
  return true;
}

Arrangement Arrangement::picked(const std::vector<Picks> &axes) const {
  std::vector<Picks> offsets = axes;
  for (size_t axis = 0; axis < offsets.size(); ++axis)
    for (int64_t &pick : offsets[axis])
      pick = pick < 0 || pick >= shape[axis] ? -1 : pick * strideOf(shape, axis);
  return gather(*this, offsets);
}

Arrangement Arrangement::pickedAlong(size_t axis, Picks picks) const {
  std::vector<Picks> axes;
  axes.reserve(shape.size());
  for (const int64_t extent : shape)
    axes.push_back(evenlySpaced(0, extent));
  axes[axis] = std::move(picks);
  return picked(axes);
}

Arrangement Arrangement::transposed(std::span<const int64_t> permutation) const {
  std::vector<Picks> offsets;
  for (const int64_t axis : permutation)
    offsets.push_back(evenlySpaced(0, shape[axis], strideOf(shape, axis)));
  return gather(*this, offsets);
}

Arrangement Arrangement::broadcast(std::span<const int64_t> target) const {
  std::vector<Picks> offsets;
  for (size_t axis = 0; axis < target.size(); ++axis) {
    const bool repeats = shape.empty() || shape[axis] == 1;
    offsets.push_back(evenlySpaced(0, target[axis], repeats ? 0 : strideOf(shape, axis)));
  }
  return gather(*this, offsets);
}

} // namespace tenon::nvdla::compiler
