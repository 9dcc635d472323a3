#include "verify/fuzz/Layers.h"

#include <numbers>

namespace tenon::fuzz {

Value cast(Sketch &s, const Value &x, ElementType type) {
  return s.add("Cast", {x}, {{"to", static_cast<int64_t>(type)}});
}

Value reshape(Sketch &s, const Value &x, const Ints &shape) { return s.add("Reshape", {x, s.list(shape)}); }

Value transpose(Sketch &s, const Value &x, const Ints &permutation) {
  return s.add("Transpose", {x}, {{"perm", permutation}});
}

Value slice(Sketch &s, const Value &x, int64_t axis, int64_t start, int64_t end) {
  if (s.style.opset < 10)
    return s.add("Slice", {x}, {{"starts", Ints{start}}, {"ends", Ints{end}}, {"axes", Ints{axis}}});
  return s.add("Slice", {x, s.list({start}), s.list({end}), s.list({axis})});
}

Values split(Sketch &s, const Value &x, int64_t axis, const Ints &sizes) {
  if (s.style.opset < 13)
    return s.addWithOutputs(std::ssize(sizes), "Split", {x}, {{"axis", axis}, {"split", sizes}});
  return s.addWithOutputs(std::ssize(sizes), "Split", {x, s.list(sizes)}, {{"axis", axis}});
}

Value pad(Sketch &s, const Value &x, const Ints &pads, const std::string &mode, float fill) {
  if (s.style.opset < 11)
    return s.add("Pad", {x}, {{"pads", pads}, {"mode", mode}, {"value", fill}});
  const bool hasFill = mode == "constant" && (fill != 0 || s.flag());
  return s.add("Pad",
               {x, s.list(pads), hasFill ? s.weights(Tensor::fromDoubles(x.type(), {}, {fill})) : Value()},
               {{"mode", mode}});
}

Value clip(Sketch &s, const Value &x, Range range) {
  if (s.style.opset < 11)
    return s.add("Clip", {x},
                 {{"min", static_cast<float>(range.low)}, {"max", static_cast<float>(range.high)}});
  return s.add("Clip", {x, s.scalar(x.type(), range.low), s.scalar(x.type(), range.high)});
}

Value within(Sketch &s, const Value &x, Range range) { return liesWithin(x, range) ? x : clip(s, x, range); }

Value addWithAxes(Sketch &s, const std::string &type, const Value &x, const Ints &axes,
                  const Attributes &attributes) {
  if (axes.empty())
    return s.add(type, {x}, attributes);
  if (s.style.opset >= (type.starts_with("Reduce") && type != "ReduceSum" ? 18 : 13))
    return s.add(type, {x, s.list(axes)}, attributes);
  return s.add(type, {x}, attributes | Attributes{{"axes", axes}});
}

Value withNumber(Sketch &s, const std::string &type, const Value &x, double number) {
  return s.add(type, {x, s.scalar(x.type(), number)});
}

Value spelledOutGelu(Sketch &s, const Value &x) {
  Value curve;
  if (s.chance(0.7)) {
    curve = s.add("Erf", {withNumber(s, "Div", x, std::numbers::sqrt2)});
  } else {
    const Value cubic = s.add("Add", {x, withNumber(s, "Mul", withNumber(s, "Pow", x, 3), 0.044715)});
    curve = s.add("Tanh", {withNumber(s, "Mul", cubic, 0.7978845608)});
  }
  const Value gate = withNumber(s, "Add", curve, 1);
  return s.flag() ? withNumber(s, "Mul", s.add("Mul", {x, gate}), 0.5)
                  : s.add("Mul", {withNumber(s, "Mul", x, 0.5), gate});
}

Value activation(Sketch &s, const Value &x) {
  switch (s.between(0, 9)) {
  case 0:
  case 1:
    return clip(s, x, {0, s.oneOf({6.0, 1.0})});
  case 2:
    return s.add("Mul", {x, s.add(s.oneOf({"Sigmoid", "HardSigmoid"}), {x})});
  case 3:
    return s.add(s.style.opset >= 20 ? s.oneOf({"Gelu", "HardSwish"}) : "Tanh", {x});
  case 4:
    return s.add(s.oneOf({"LeakyRelu", "Sigmoid", "Tanh"}), {x});
  default:
    return s.add("Relu", {x});
  }
}

Value linear(Sketch &s, const Value &x, int64_t outputs) {
  Value product = s.add("MatMul", {x, filters(s, x.type(), {x.extent(-1), outputs}, x.extent(-1))});
  if (s.chance(0.3))
    return product;
  const Value bias = s.weights(x.type(), {outputs});
  return s.add("Add", s.flag() ? Values{product, bias} : Values{bias, product});
}

Value batchNorm(Sketch &s, const Value &x) {
  auto byChannel = [&](double low, double high) {
    return s.weights(x.type(), {x.extent(1)}, Range{low, high});
  };
  return s.add("BatchNormalization",
               {x, byChannel(-1.5, 1.5), byChannel(-1, 1), byChannel(-1, 1), byChannel(0.3, 2)},
               someOf(s, {{"epsilon", s.real(1e-5, 0.1)}}));
}

Window drawWindow(Sketch &s, const Value &x, WindowUse use) {
  const int64_t axes = x.rank() - 2;
  const std::string padding = s.oneOf({"", "", "", "", "", "VALID", "SAME_UPPER", "SAME_LOWER"});
  const bool same = padding.starts_with("SAME");
  const bool dilated = use != WindowUse::Pool && !same && s.chance(0.25);
  const bool strided = s.chance(0.4);
  Ints kernel(axes), strides(axes), dilations(axes), pads(2 * axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    kernel[axis] = axes == 3 ? s.between(1, 3) : s.oneOf({1, 2, 2, 3, 3, 3, 4, 5, 7});
    dilations[axis] = dilated ? s.between(1, 3) : 1;
    // Each window of a pool must hold an element.
    const bool mayPad =
        padding.empty() && (use == WindowUse::Convolution || dilations[axis] <= x.extent(axis + 2));
    for (const int64_t side : {axis, axis + axes})
      pads[side] = mayPad ? s.between(0, use == WindowUse::Convolution ? 3 : kernel[axis] / 2) : 0;
    const int64_t room = x.extent(axis + 2) + pads[axis] + pads[axis + axes];
    if (!same)
      kernel[axis] = std::min(kernel[axis], ((room - 1) / dilations[axis]) + 1);
    if (use != WindowUse::Convolution)
      for (const int64_t side : {axis, axis + axes})
        pads[side] = std::min(pads[side], kernel[axis] - 1);
    strides[axis] = strided ? s.between(1, same ? std::min<int64_t>(kernel[axis], 3) : 3) : 1;
  }
  Window window{kernel, {{"kernel_shape", kernel}}};
  if (padding.empty())
    window.attributes["pads"] = pads;
  else
    window.attributes["auto_pad"] = padding;
  if (strided)
    window.attributes["strides"] = strides;
  if (dilated)
    window.attributes["dilations"] = dilations;
  return window;
}

Convolution drawConvolution(Sketch &s, const Value &x) {
  const int64_t channels = x.extent(1);
  const int64_t groups = s.chance(0.6) ? 1 : (s.flag() ? channels : s.divisorOf(channels));
  const int64_t pixels = x.tensor.size() / channels;
  const int64_t room = std::clamp<int64_t>(4 * s.style.inputSize / pixels / groups, 1, 70);
  const int64_t perGroup = groups > 1 && groups == channels && s.chance(0.8) ? 1 : edgeSize(s, room);
  Window window = drawWindow(s, x, WindowUse::Convolution);
  if (s.flag())
    window.attributes.erase("kernel_shape");
  if (groups > 1)
    window.attributes["group"] = groups;
  return {joined({groups * perGroup, channels / groups}, window.kernel), window.attributes};
}

Value convolve(Sketch &s, const Value &x, const Convolution &convolution) {
  return s.add("Conv",
               {x, filters(s, x.type(), convolution.weightShape, convolution.depth()),
                perhaps(s, s.weights(x.type(), {convolution.outputs()}))},
               convolution.attributes);
}

} // namespace tenon::fuzz
