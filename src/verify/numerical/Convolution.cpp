// Conv and ConvTranspose: over all their parameters, and in the forms that have kernels of their own.
#include "verify/numerical/Families.h"
#include "verify/numerical/Window.h"

namespace tenon::numerical {
namespace {

/// `in` and `out` are those of one group.
struct Channels {
  Size in, out;
  int64_t groups = 1;
};

/// Plain, grouped or depthwise.
Channels chooseChannels(Sketch &sketch, int64_t most) {
  const std::string grouping = sketch.choose.word("grouping", {"none", "none", "groups", "depthwise"});
  if (grouping == "depthwise")
    return {1, sketch.choose.seldomAbove("multiplier", 1, 3), sketch.choose.size("groups", 2, most)};
  const int64_t groups = grouping == "groups" ? sketch.choose.integer("groups", 2, 4) : 1;
  return {sketch.width("in", 1, most / groups), sketch.width("out", 1, most / groups), groups};
}

std::string addLayer(Sketch &sketch, const std::string &type, const std::string &name, const std::string &x,
                     const Channels &channels, const Window &window, Attributes attributes = {}) {
  Sizes shape = type == "Conv" ? Sizes{channels.out * channels.groups, channels.in}
                               : Sizes{channels.in * channels.groups, channels.out};
  shape.insert(shape.end(), window.kernel.begin(), window.kernel.end());
  attributes.merge(window.attributes());
  if (channels.groups != 1)
    attributes["group"] = channels.groups;
  if (sketch.choose.flag("kernel_shape"))
    attributes["kernel_shape"] = window.kernel;
  const Spread spread = Spread::forSumOf(channels.in.value * elementCount(window.kernel));
  const std::string weights = sketch.weights(name, shape, spread);
  const std::string bias = sketch.choose.flag(name + "_bias")
                               ? sketch.weights(name + "_bias", {channels.out * channels.groups})
                               : "";
  return sketch.node(type, {x, weights, bias}, std::move(attributes));
}

/// An image that holds the window, and whose extents shrink as the channels grow.
std::string addImage(Sketch &sketch, const Channels &channels, const Window &window, int64_t slack) {
  Sizes shape{sketch.extent("batch", 1, 2), channels.in * channels.groups};
  // An open extent would make the ranges of the others differ from run to run.
  int64_t products = (channels.in.symbol.empty() ? channels.in.value * channels.out.value : 1600) *
                     channels.groups * elementCount(window.kernel);
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t least = window.leastExtent(axis);
    const int64_t room = affordable(2, slack, products * (axis + 1 < window.rank() ? 4 : 1));
    shape.push_back(sketch.extent(onAxis("size", axis), least, least + room - 1));
    products *= shape.back().symbol.empty() ? shape.back().value - least + 1 : room;
  }
  return sketch.input("x", shape);
}

void addSingleConv(Sketch &sketch, const Channels &channels, const Window &window, int64_t slack) {
  const std::string x = addImage(sketch, channels, window, slack);
  sketch.outputAfterEpilogue(addLayer(sketch, "Conv", "w", x, channels, window),
                             byChannel(channels.out * channels.groups, window.rank()));
}

Window square(int64_t kernel, int64_t stride, int64_t pad) {
  return {"NOTSET", {kernel, kernel}, {stride, stride}, {1, 1}, Integers(4, pad)};
}

void anyConv(Sketch &sketch) {
  sketch.chooseFloatType();
  const Window window = Window::choose(sketch.choose, true);
  addSingleConv(sketch, chooseChannels(sketch, window.rank() == 3 ? 36 : 68), window, window.slack());
}

void threeByThree(Sketch &sketch) {
  const Channels channels{sketch.choose.size("in", 16, 132), sketch.choose.size("out", 16, 132)};
  Window window = square(3, 1, 1);
  if (sketch.choose.flag("uneven_pads", 3))
    for (size_t index = 0; index < window.pads.size(); ++index)
      window.pads[index] = sketch.choose.integer(onAxis("pad", index), 0, 2);
  addSingleConv(sketch, channels, window, 32);
}

/// Few channels on one side or both, as at the ends of a network.
void narrow(Sketch &sketch) {
  const std::string side = sketch.choose.word("narrow", {"both", "in", "out"});
  const Channels channels{sketch.choose.size("in", 1, side == "out" ? 66 : 12),
                          sketch.choose.size("out", 1, side == "in" ? 66 : 12)};
  const int64_t pad = sketch.choose.integer("radius", 0, 3);
  addSingleConv(sketch, channels, square(2 * pad + 1, sketch.choose.seldomAbove("stride", 1, 2), pad), 50);
}

/// Pointwise, then depthwise or dense, then pointwise: the blocks of residual and mobile networks.
void chain(Sketch &sketch) {
  Choices &choose = sketch.choose;
  const int64_t outer = choose.size("outer", 1, 40);
  const bool dense = choose.flag("dense", 3);
  const int64_t inner = choose.size("inner", 2, dense ? 36 : 100);
  const int64_t radius = dense ? 1 : choose.seldomAbove("radius", 1, 2);
  const int64_t stride = choose.seldomAbove("stride", 1, 2);
  const std::string activation = choose.word("between", {"Relu", "Clip", "HardSwish"});
  auto activate = [&](const std::string &value) {
    return sketch.node(activation, activation == "Clip" ? Names{value, sketch.scalar(0), sketch.scalar(1.5)}
                                                        : Names{value});
  };
  const std::string x = sketch.input("x", {sketch.extent("batch", 1, 2), outer, sketch.extent("size0", 1, 20),
                                           sketch.extent("size1", 1, 30)});
  std::string y = activate(addLayer(sketch, "Conv", "expand", x, {outer, inner}, square(1, 1, 0)));
  y = activate(addLayer(sketch, "Conv", "middle", y, dense ? Channels{inner, inner} : Channels{1, 1, inner},
                        square(2 * radius + 1, stride, radius)));
  y = addLayer(sketch, "Conv", "project", y, {inner, outer}, square(1, 1, 0));
  sketch.output({stride == 1 && choose.flag("residual") ? sketch.node("Add", {y, x}) : y});
}

void transposed(Sketch &sketch) {
  Choices &choose = sketch.choose;
  sketch.chooseFloatType();
  const Window window = Window::choose(choose, false);
  const Channels channels = chooseChannels(sketch, window.rank() == 3 ? 18 : 36);
  const bool givesShape = window.autoPad != "VALID" && choose.flag("output_shape", 3);
  Sizes shape{sketch.extent("batch", 1, 2), channels.in * channels.groups};
  Integers extras, wanted;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t stride = window.strides[axis];
    extras.push_back(
        choose.seldomAbove(onAxis("output_padding", axis), 0, std::max(stride, window.dilations[axis]) - 1));
    if (givesShape)
      wanted.push_back(choose.integer(onAxis("output_size", axis), 1, window.slack()));
    // The uncut result must hold what is wanted of it.
    const int64_t missing =
        (givesShape ? wanted.back() : window.padding(axis) + 1) - window.span(axis) - extras.back();
    const int64_t least = 1 + std::max<int64_t>(0, (missing + stride - 1) / stride);
    shape.push_back(
        sketch.extent(onAxis("size", axis), least, least + (givesShape ? 2 : window.slack() / 2)));
  }
  Attributes attributes;
  if (extras != Integers(window.rank(), 0))
    attributes["output_padding"] = extras;
  if (givesShape)
    attributes["output_shape"] = wanted;
  const std::string x = sketch.input("x", shape);
  sketch.outputAfterEpilogue(addLayer(sketch, "ConvTranspose", "w", x, channels, window, attributes),
                             byChannel(channels.out * channels.groups, window.rank()));
}

} // namespace

std::vector<Family> convolutionFamilies() {
  return {{"conv", anyConv, 4},
          {"conv-3x3", threeByThree, 3},
          {"conv-narrow", narrow, 2},
          {"conv-chain", chain, 2},
          {"conv-transpose", transposed, 3}};
}

} // namespace tenon::numerical
