#include "verify/numerical/Axes.h"

namespace tenon::numerical {

Sizes chooseShape(Sketch &sketch, int64_t rank, int64_t firstShared, int64_t endShared) {
  const int64_t longAxis = rank - 1 - sketch.choose.seldomAbove("after_long_axis", 0, rank - 1);
  const int64_t longest = rank == 1   ? 1100
                          : rank == 2 ? 300
                                      : 70,
                others = rank <= 3   ? 18
                         : rank == 4 ? 9
                                     : 4;
  Sizes shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const std::string name = onAxis("size", axis);
    const int64_t most = axis == longAxis ? longest : others;
    shape.push_back(axis >= firstShared && axis < endShared ? sketch.width(name, 1, most)
                                                            : sketch.extent(name, 1, most));
  }
  return shape;
}

int64_t spellAxis(Choices &choose, int64_t axis, int64_t rank) {
  return choose.flag(onAxis("from_end", axis)) ? axis - rank : axis;
}

std::string onAxis(std::string_view name, size_t axis) { return fmt::format("{}{}", name, axis); }

Sizes byChannel(const Size &channels, size_t spatialRank) {
  Sizes shape(spatialRank + 1, 1);
  shape[0] = channels;
  return shape;
}

} // namespace tenon::numerical
