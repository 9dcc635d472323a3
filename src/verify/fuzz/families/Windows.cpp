// Convolutions, pools and their inverses.
#include "verify/fuzz/Layers.h"

namespace tenon::fuzz {
namespace {

void conv(Sketch &s, const std::string & /*op*/, const Value &x) { convolve(s, x, drawConvolution(s, x)); }

void fusedConv(Sketch &s, const std::string &op, const Value &x) {
  Convolution convolution = drawConvolution(s, x);
  const std::string name = s.oneOf({"Relu", "Tanh", "Sigmoid", "Clip", "HardSigmoid"});
  convolution.attributes["activation"] = name;
  if (name == "Clip" || name == "HardSigmoid")
    convolution.attributes["activation_params"] = std::vector{s.real(0, 0.4), s.real(0.5, 1)};
  s.add(op,
        {x, filters(s, x.type(), convolution.weightShape, convolution.depth()),
         perhaps(s, s.weights(x.type(), {convolution.outputs()}))},
        convolution.attributes);
}

void convTranspose(Sketch &s, const std::string &op, const Value &x) {
  const int64_t axes = x.rank() - 2, channels = x.extent(1),
                groups = s.chance(0.7) ? 1 : s.divisorOf(channels);
  const int64_t perGroup =
      edgeSize(s, std::clamp<int64_t>(channels * s.style.inputSize / x.tensor.size() / groups, 1, 33));
  const Ints kernel = s.several(axes, 1, axes == 3 ? 2 : 4), strides = s.several(axes, 1, axes == 1 ? 3 : 2);
  Ints pads(2 * axes), extra(axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    pads[axis] = s.between(0, kernel[axis] / 2);
    pads[axis + axes] = s.between(0, (kernel[axis] - 1) / 2);
    extra[axis] = s.between(0, strides[axis] - 1);
  }
  Attributes attributes = someOf(s, {{"kernel_shape", kernel}, {"pads", pads}, {"output_padding", extra}});
  if (s.chance(0.2))
    attributes["dilations"] = s.several(axes, 1, 2);
  s.add(op,
        {x,
         filters(s, x.type(), joined({channels, perGroup}, kernel), channels / groups * elementCount(kernel)),
         perhaps(s, s.weights(x.type(), {groups * perGroup}))},
        attributes | Attributes{{"group", groups}, {"strides", strides}});
}

void pool(Sketch &s, const std::string &op, const Value &x) {
  const int64_t opset = s.style.opset;
  const bool dilates = opset >= (op == "MaxPool" ? 10 : 19);
  Attributes attributes = drawWindow(s, x, dilates ? WindowUse::DilatedPool : WindowUse::Pool).attributes;
  // Opset 22 settled what happens to a last window that starts in the padding.
  if (opset >= 22 && attributes.contains("pads") && !attributes.contains("dilations"))
    attributes["ceil_mode"] = s.flag();
  if (op == "AveragePool")
    attributes["count_include_pad"] = s.flag();
  if (op == "LpPool")
    attributes["p"] = s.between(1, 3);
  const bool withIndices = op == "MaxPool" && s.chance(0.15);
  if (withIndices)
    attributes["storage_order"] = s.flag();
  s.addWithOutputs(withIndices ? 2 : 1, op, {x}, attributes);
}

void maxUnpool(Sketch &s, const std::string &op, const Value &x) {
  Ints kernel, shape = partOf(x.shape(), 0, 2);
  for (const int64_t extent : partOf(x.shape(), 2)) {
    kernel.push_back(std::min<int64_t>(extent, s.between(2, 3)));
    shape.push_back(extent / kernel.back() * kernel.back());
  }
  const Attributes window{{"kernel_shape", kernel}, {"strides", kernel}};
  s.add(op, s.addWithOutputs(2, "MaxPool", {shape == x.shape() ? x : s.input(x.type(), shape)}, window),
        window);
}

void col2Im(Sketch &s, const std::string &op, const Value &x) {
  const Ints block = s.several(2, 1, 3), strides = s.several(2, 1, 2), dilations = s.several(2, 1, 2);
  const Ints pads = s.several(4, 0, 1), image = s.several(2, 5, 9);
  int64_t positions = 1;
  for (const int axis : {0, 1})
    positions *= ((image[axis] + pads[axis] + pads[axis + 2] - (dilations[axis] * (block[axis] - 1)) - 1) /
                  strides[axis]) +
                 1;
  const Value columns =
      s.input(x.type(), {s.between(1, 2), s.between(1, 3) * elementCount(block), positions});
  s.add(op, {columns, s.list(image), s.list(block)},
        {{"strides", strides}, {"dilations", dilations}, {"pads", pads}});
}

void deformConv(Sketch &s, const std::string &op, const Value &x) {
  const int64_t batch = s.between(1, 2), groups = s.between(1, 2), offsetGroups = s.between(1, 2);
  const int64_t channels = 2 * s.between(1, 3), outputs = groups * edgeSize(s, 9);
  const Ints kernel = s.several(2, 1, 3), result = s.several(2, 1, 5);
  const int64_t taps = offsetGroups * elementCount(kernel);
  s.add(op,
        {s.input(x.type(), {batch, channels, result[0] + kernel[0] - 1, result[1] + kernel[1] - 1}),
         filters(s, x.type(), joined({outputs, channels / groups}, kernel), channels * elementCount(kernel)),
         s.input(x.type(), joined({batch, 2 * taps}, result)), perhaps(s, s.weights(x.type(), {outputs})),
         perhaps(s, s.weights(x.type(), joined({batch, taps}, result), Range{0, 1}))},
        {{"group", groups}, {"offset_group", offsetGroups}});
}

} // namespace

Recipes windowRecipes() {
  return {
      {"AveragePool", pool, floats, 3, 5, 1, 4},
      {"Col2Im", col2Im, floats, 0, 5, 18},
      {"Conv", conv, floats, 3, 5, 1, 14},
      {"ConvTranspose", convTranspose, floats, 3, 5, 1, 3},
      {"DeformConv", deformConv, ieeeFloats, 0, 5, 19},
      {"LpPool", pool, floats, 3},
      {"MaxPool", pool, floats | bytes, 3, 5, 1, 4},
      {"MaxUnpool", maxUnpool, floats, 3},
      {"com.microsoft.FusedConv", fusedConv, single, 4, 4},
  };
}

} // namespace tenon::fuzz
