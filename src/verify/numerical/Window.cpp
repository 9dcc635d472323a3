#include "verify/numerical/Window.h"

namespace tenon::numerical {

Window Window::choose(Choices &choose, bool mayExceedKernel) {
  const size_t rank = std::stoul(choose.word("rank", {"1", "2", "2", "2", "3"}));
  Window window{
      .autoPad = choose.word("auto_pad", {"NOTSET", "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}),
      .pads = Integers(2 * rank)};
  const bool dilated = choose.flag("dilated", 3);
  for (size_t axis = 0; axis < rank; ++axis) {
    window.kernel.push_back(choose.integer(onAxis("kernel", axis), 1, rank == 1 ? 11 : rank == 2 ? 7 : 3));
    window.strides.push_back(choose.seldomAbove(onAxis("stride", axis), 1, 4));
    window.dilations.push_back(dilated ? choose.integer(onAxis("dilation", axis), 1, 3) : 1);
    if (window.autoPad != "NOTSET")
      continue;
    const int64_t most = window.kernel[axis] + (mayExceedKernel ? 1 : -1);
    window.pads[axis] = choose.integer(onAxis("pad_begin", axis), 0, most);
    window.pads[rank + axis] = choose.integer(onAxis("pad_end", axis), 0, most);
  }
  return window;
}

int64_t Window::leastExtent(size_t axis) const {
  return isSame() ? 1 : std::max<int64_t>(1, span(axis) - padding(axis));
}

int64_t Window::slack() const { return rank() == 1 ? 70 : rank() == 2 ? 17 : 5; }

Attributes Window::attributes() const {
  Attributes result;
  if (autoPad != "NOTSET")
    result["auto_pad"] = autoPad;
  if (pads != Integers(2 * rank(), 0))
    result["pads"] = pads;
  if (strides != Integers(rank(), 1))
    result["strides"] = strides;
  if (dilations != Integers(rank(), 1))
    result["dilations"] = dilations;
  return result;
}

} // namespace tenon::numerical
