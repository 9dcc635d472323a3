// Pools. They have no weights, so the layer before them does.
#include "verify/numerical/Families.h"
#include "verify/numerical/Window.h"

namespace tenon::numerical {
namespace {

using enum ElementType;

/// A convolution leaves its result in the layout that a pool mostly meets. It also rounds, which could move
/// the index of a maximum, so `exact` rules it out.
std::string addImage(Sketch &sketch, const Sizes &extents, bool exact) {
  const Size channels = sketch.width("channels", 1, 36);
  Sizes shape{sketch.extent("batch", 1, 2), channels};
  shape.insert(shape.end(), extents.begin(), extents.end());
  if (!exact && sketch.choose.flag("after_conv")) {
    shape[1] = sketch.choose.size("in", 1, 17);
    Sizes kernel(shape.size(), 1);
    kernel[0] = channels;
    kernel[1] = shape[1];
    return sketch.node(
        "Conv", {sketch.input("x", shape), sketch.weights("w", kernel, Spread::forSumOf(shape[1].value))});
  }
  std::string x = sketch.input("x", shape);
  if (sketch.choose.flag("unscaled", 3))
    return x;
  return sketch.node("Mul", {x, sketch.weights("scale", byChannel(channels, extents.size()))});
}

void windowed(Sketch &sketch) {
  Choices &choose = sketch.choose;
  const std::string type =
      choose.word("operator", {"MaxPool", "MaxPool", "AveragePool", "AveragePool", "LpPool"});
  if (type == "MaxPool")
    sketch.chooseType({Float64, Float16, BFloat16, Int8, UInt8});
  else
    sketch.chooseFloatType();
  const Window window = Window::choose(choose, false);
  Attributes attributes = window.attributes();
  attributes["kernel_shape"] = window.kernel;
  if (choose.flag("ceil_mode", 3))
    attributes["ceil_mode"] = int64_t{1};
  if (type == "AveragePool" && choose.flag("count_include_pad"))
    attributes["count_include_pad"] = int64_t{1};
  if (type == "LpPool")
    attributes["p"] = choose.integer("p", 1, 4);
  const bool indices = type == "MaxPool" && choose.flag("indices", 3);
  if (indices && choose.flag("storage_order"))
    attributes["storage_order"] = int64_t{1};
  Sizes extents;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    // With less than its dilation, a window could hold only padding, for which ONNX gives no result.
    const int64_t least = std::max(window.leastExtent(axis), window.dilations[axis]);
    extents.push_back(sketch.extent(onAxis("size", axis), least, least + window.slack()));
  }
  const std::string x = addImage(sketch, extents, indices || !isFloat(sketch.type()));
  sketch.output(sketch.node(type, {x}, attributes, {true, indices}));
}

void global(Sketch &sketch) {
  Choices &choose = sketch.choose;
  sketch.chooseFloatType();
  const std::string type = choose.word("operator", {"GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"});
  Attributes attributes;
  if (type == "GlobalLpPool")
    attributes["p"] = choose.integer("p", 1, 4);
  const size_t rank = choose.integer("rank", 1, 3);
  Sizes extents;
  for (size_t axis = 0; axis < rank; ++axis)
    extents.push_back(sketch.extent(onAxis("size", axis), 1, rank == 1 ? 130 : rank == 2 ? 20 : 7));
  sketch.output({sketch.node(type, {addImage(sketch, extents, false)}, attributes)});
}

} // namespace

std::vector<Family> poolingFamilies() { return {{"pool", windowed, 5}, {"pool-global", global, 2}}; }

} // namespace tenon::numerical
