// The blocks of convolutional networks, which passes rewrite and kernels specialise.
#include "verify/fuzz/Layers.h"

namespace tenon::fuzz {
namespace {

/// `x`, unless it is too small for a network's layer.
Value featureMap(Sketch &s, const Value &x, int64_t fewestChannels = 2) {
  if (x.rank() == 4 && x.extent(1) >= fewestChannels && x.extent(1) <= 130 && x.extent(2) >= 2 &&
      x.extent(3) >= 2)
    return x;
  const int64_t channels =
      std::max(fewestChannels, s.flag() ? s.oneOf({3, 8, 16, 16, 24, 32, 48, 64}) : edgeSize(s, 50));
  const int64_t pixels = std::max<int64_t>(2 * s.style.inputSize / channels, 16);
  const int64_t width = 1 + edgeSize(s, std::min<int64_t>(pixels / 4, 32));
  return s.input(x.type(), {s.oneOf({1, 1, 1, 2}), channels,
                            s.between(2, std::min<int64_t>(pixels / width, 30)), width});
}

/// A square window, padded so that only the stride changes the size.
Value layer(Sketch &s, const Value &x, int64_t outputs, int64_t side, int64_t stride = 1,
            int64_t groups = 1) {
  return convolve(s, x,
                  {{outputs, x.extent(1) / groups, side, side},
                   {{"pads", Ints(4, side / 2)}, {"strides", Ints(2, stride)}, {"group", groups}}});
}

Value finished(Sketch &s, Value x) {
  if (s.chance(0.3))
    x = batchNorm(s, x);
  return s.chance(0.7) ? activation(s, x) : x;
}

void paddedConv(Sketch &s, const std::string & /*name*/, const Value &x) {
  Ints pads(2 * x.rank());
  for (int64_t axis = s.chance(0.1) ? 1 : 2; axis < x.rank(); ++axis)
    for (const int64_t side : {axis, axis + x.rank()})
      pads[side] = s.between(x.extent(axis) > 3 && s.chance(0.2) ? -1 : 0, 2);
  const Value padded = pad(s, x, pads, "constant", s.chance(0.8) ? 0 : 1);
  if (s.chance(0.8))
    convolve(s, padded, drawConvolution(s, padded));
  else
    s.add(s.oneOf({"MaxPool", "AveragePool"}), {padded}, drawWindow(s, padded, WindowUse::Pool).attributes);
}

void convAndAffine(Sketch &s, const std::string & /*name*/, const Value &x) {
  Value y = convolve(s, x, drawConvolution(s, x));
  const Ints byChannel = replaced(Ints(y.rank() - 1, 1), 0, y.extent(1));
  for (int64_t count = s.between(1, 2); count > 0; --count) {
    const Value other = s.weights(y.type(), s.chance(0.7) ? byChannel : narrowed(s, y.shape()));
    y = s.flag() ? batchNorm(s, y)
                 : s.add(s.oneOf({"Add", "Mul", "Sub"}), s.flag() ? Values{y, other} : Values{other, y});
  }
}

void wideConv(Sketch &s, const std::string & /*name*/, const Value &given) {
  const Value x = featureMap(s, given, 16);
  const int64_t outputs = s.oneOf({16, 17, 24, 31, 32, 48, 64});
  const bool padded = x.extent(2) < 3 || x.extent(3) < 3 || s.chance(0.7);
  finished(s, convolve(s, x,
                       {{outputs, x.extent(1), 3, 3}, {{"pads", padded ? Ints(4, 1) : s.several(4, 0, 2)}}}));
}

void residual(Sketch &s, const std::string & /*name*/, const Value &given) {
  const Value x = featureMap(s, given);
  const Value inner = s.flag() ? finished(s, layer(s, x, edgeSize(s, 33), s.oneOf({1, 3}))) : x;
  const Value y = layer(s, inner, x.extent(1), s.oneOf({1, 3}));
  const Value shortcut = s.chance(0.2) ? layer(s, x, x.extent(1), 1) : x;
  finished(s, s.add("Add", s.flag() ? Values{y, shortcut} : Values{shortcut, y}));
}

void invertedResidual(Sketch &s, const std::string & /*name*/, const Value &given) {
  const Value x = featureMap(s, given);
  const Value wide =
      s.chance(0.75) ? finished(s, layer(s, x, std::min<int64_t>(x.extent(1) * s.between(2, 4), 144), 1)) : x;
  const int64_t stride = s.oneOf({1, 1, 2});
  const Value mixed = finished(s, layer(s, wide, wide.extent(1), s.oneOf({3, 3, 5}), stride, wide.extent(1)));
  const Value y = layer(s, mixed, s.flag() ? x.extent(1) : edgeSize(s, 50), 1);
  if (y.shape() == x.shape())
    s.add("Add", {x, y});
}

void convAndPool(Sketch &s, const std::string & /*name*/, const Value &given) {
  const Value y = finished(s, layer(s, featureMap(s, given), edgeSize(s, 50), s.oneOf({1, 3, 3, 5})));
  if (s.chance(0.25)) {
    s.add("Flatten", {s.add("GlobalAveragePool", {y})});
    return;
  }
  const int64_t side = s.between(2, 3);
  const Attributes usual{
      {"kernel_shape", Ints(2, side)}, {"strides", Ints(2, 2)}, {"pads", Ints(4, side - 2)}};
  s.add(s.oneOf({"MaxPool", "MaxPool", "AveragePool"}), {y},
        s.flag() ? usual : drawWindow(s, y, WindowUse::Pool).attributes);
}

void squeezeExcite(Sketch &s, const std::string & /*name*/, const Value &given) {
  Value x = featureMap(s, given);
  if (s.flag())
    x = layer(s, x, x.extent(1), 3, 1, x.extent(1));
  const Value mean = s.flag() ? s.add("GlobalAveragePool", {x}) : addWithAxes(s, "ReduceMean", x, {2, 3});
  const Value gate = layer(s, activation(s, layer(s, mean, edgeSize(s, 17), 1)), x.extent(1), 1);
  const Value y = s.add("Mul", {x, s.add(s.oneOf({"Sigmoid", "HardSigmoid"}), {gate})});
  if (s.flag())
    layer(s, y, edgeSize(s, 33), 1);
}

void branchesJoined(Sketch &s, const std::string & /*name*/, const Value &given) {
  const Value x = featureMap(s, given);
  Values branches{s.flag() ? x : layer(s, x, s.oneOf({8, 16, 32}), 1)};
  for (int64_t more = s.between(1, 2); more > 0; --more)
    branches.push_back(finished(s, layer(s, x, edgeSize(s, 33), s.oneOf({1, 3}))));
  const Value y = s.add("Concat", branches, {{"axis", 1}});
  if (s.flag())
    layer(s, finished(s, y), edgeSize(s, 33), 1);
}

void channelShuffle(Sketch &s, const std::string & /*name*/, const Value &given) {
  Value x = featureMap(s, given);
  if (x.extent(1) % 2 != 0 || s.flag())
    x = layer(s, x, 2 * edgeSize(s, 33), 1);
  const int64_t half = x.extent(1) / 2;
  const Values halves = split(s, x, 1, {half, half});
  const Value both = s.add("Concat", {halves[0], finished(s, layer(s, halves[1], half, 1))}, {{"axis", 1}});
  const Value groups = reshape(s, both, {0, 2, half, x.extent(2), x.extent(3)});
  const Value y = reshape(s, transpose(s, groups, {0, 2, 1, 3, 4}), {0, -1, x.extent(2), x.extent(3)});
  if (s.flag())
    layer(s, slice(s, y, 1, half, 2 * half), half, 3, 1, half);
}

/// As models from TensorFlow wrap each layer.
void channelsLast(Sketch &s, const std::string & /*name*/, const Value &given) {
  Value x = given;
  for (int64_t count = s.between(1, 2); count > 0; --count) {
    if (s.chance(0.3))
      x = pad(s, x, {0, s.flag(), s.flag(), 0, 0, 1, 1, 0}, "constant", 0);
    x = transpose(s, layer(s, transpose(s, x, {0, 3, 1, 2}), edgeSize(s, 17), s.oneOf({1, 3})), {0, 2, 3, 1});
    x = s.flag() ? activation(s, x) : s.add("Add", {x, s.weights(x.type(), {x.extent(3)})});
  }
  if (s.chance(0.3))
    addWithAxes(s, "ReduceMean", x, {1, 2}, {{"keepdims", s.flag()}});
}

} // namespace

Recipes convolutionPatterns() {
  return {
      {"branches-joined", branchesJoined, floats, 0, 5, 1, 3},
      {"channel-shuffle", channelShuffle, floats, 0, 5, 1, 2},
      {"channels-last", channelsLast, floats, 4, 4, 1, 3},
      {"conv-affine", convAndAffine, floats, 3, 5, 1, 7},
      {"conv-pool", convAndPool, floats, 0, 5, 1, 5},
      {"inverted-residual", invertedResidual, floats, 0, 5, 1, 5},
      {"pad-conv", paddedConv, floats, 3, 5, 1, 6},
      {"residual", residual, floats, 0, 5, 1, 5},
      {"squeeze-excite", squeezeExcite, floats, 0, 5, 1, 2},
      {"wide-conv", wideConv, floats, 0, 5, 1, 6},
  };
}

} // namespace tenon::fuzz
