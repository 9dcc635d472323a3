#include "verify/suites/Networks.h"

#include "verify/suites/NetworkBuilder.h"

#include <cmath>

namespace tenon {
namespace {

using Value = NetworkBuilder::Value;
using Integers = NetworkBuilder::Integers;

constexpr int64_t classes = 10, features = 20, heads = 4;

Value image(NetworkBuilder &net) { return net.input({"batch", int64_t{3}, "height", "width"}, 3); }

draft::Model classify(NetworkBuilder &net, const Value &x) {
  const Value pooled = net.apply("Flatten", net.apply("GlobalAveragePool", x));
  return net.finish(net.apply("Gemm", pooled,
                              {net.kernel({classes, x.channels}, x.channels), net.weights({classes}, 0.2)},
                              {{"transB", int64_t{1}}}));
}

Value residualBlock(NetworkBuilder &net, const Value &x, int64_t stride) {
  const int64_t channels = x.channels * stride;
  const Value hidden = net.apply("Relu", net.batchNorm(net.conv(x, channels, 3, stride)));
  const Value branch = net.batchNorm(net.conv(hidden, channels, 3));
  const Value shortcut = stride == 1 ? x : net.batchNorm(net.conv(x, channels, 1, stride));
  return net.apply("Relu", net.apply("Add", branch, {shortcut.name}));
}

draft::Model residualCnn(int64_t width, uint64_t seed) {
  NetworkBuilder net(seed);
  const Value stem = net.apply("Relu", net.batchNorm(net.conv(image(net), width, 7, 2)));
  const Value pooled = net.apply(
      "MaxPool", stem, {},
      {{"kernel_shape", Integers{3, 3}}, {"strides", Integers{2, 2}}, {"pads", Integers{1, 1, 1, 1}}});
  return classify(net, residualBlock(net, residualBlock(net, pooled, 1), 2));
}

Value squeezeAndExcite(NetworkBuilder &net, const Value &x) {
  const Value squeezed = net.apply("Relu", net.conv(net.apply("GlobalAveragePool", x), x.channels / 4, 1));
  return net.apply("Mul", x, {net.apply("HardSigmoid", net.conv(squeezed, x.channels, 1)).name});
}

Value invertedBlock(NetworkBuilder &net, const Value &x, int64_t size, int64_t stride) {
  const int64_t wide = 3 * x.channels;
  const Value expanded = net.apply("HardSwish", net.batchNorm(net.conv(x, wide, 1)));
  const Value filtered = net.batchNorm(net.conv(expanded, wide, size, stride, wide));
  const Value clipped = net.apply("Clip", filtered, {net.weights({}, 0, 0), net.weights({}, 0, 6)});
  const Value y =
      net.batchNorm(net.conv(stride == 1 ? clipped : squeezeAndExcite(net, clipped), x.channels, 1));
  return stride == 1 ? net.apply("Add", y, {x.name}) : y;
}

draft::Model mobileCnn(int64_t width, uint64_t seed) {
  NetworkBuilder net(seed);
  const Value stem = net.apply("HardSwish", net.batchNorm(net.conv(image(net), width, 3, 2)));
  return classify(net, invertedBlock(net, invertedBlock(net, stem, 3, 1), 5, 2));
}

/// One level of a U-Net. It takes images whose sides are even.
draft::Model encoderDecoder(int64_t width, uint64_t seed) {
  NetworkBuilder net(seed);
  const Value fine = net.apply("LeakyRelu", net.conv(image(net), width, 3));
  const Value pooled =
      net.apply("AveragePool", fine, {}, {{"kernel_shape", Integers{2, 2}}, {"strides", Integers{2, 2}}});
  const Value coarse = net.apply("InstanceNormalization", net.conv(pooled, 2 * width, 3),
                                 {net.weights({2 * width}, 0.3, 1), net.weights({2 * width}, 0.2)});
  const Value raised =
      net.apply("ConvTranspose", net.apply("Relu", coarse), {net.kernel({2 * width, width, 2, 2}, 2 * width)},
                {{"strides", Integers{2, 2}}});
  const Value joined = net.apply("Concat", raised, {fine.name}, {{"axis", int64_t{1}}});
  return net.finish(net.apply("Softmax", net.conv(joined, classes, 1), {}, {{"axis", int64_t{1}}}));
}

Value selfAttention(NetworkBuilder &net, const Value &x) {
  const int64_t headSize = x.channels / heads;
  const auto project = [&](const Integers &order) {
    const Value projected = net.dense(x, x.channels);
    const Value split = net.apply("Reshape", projected, {net.integers({0, 0, heads, headSize})});
    return net.apply("Transpose", split, {}, {{"perm", order}});
  };
  const Value query = project({0, 2, 1, 3}), key = project({0, 2, 3, 1}), value = project({0, 2, 1, 3});
  const Value products = net.apply("MatMul", query, {key.name});
  const Value scores = net.apply("Div", products, {net.weights({}, 0, std::sqrt(headSize))});
  const Value mixed = net.apply("MatMul", net.apply("Softmax", scores), {value.name});
  const Value byToken = net.apply("Transpose", mixed, {}, {{"perm", Integers{0, 2, 1, 3}}});
  return net.dense(net.apply("Reshape", byToken, {net.integers({0, 0, x.channels})}), x.channels);
}

draft::Model transformer(int64_t width, uint64_t seed) {
  NetworkBuilder net(seed);
  const Value tokens = net.dense(net.input({"batch", "length", features}, features), 2 * width);
  const Value attended = net.apply("Add", selfAttention(net, net.layerNorm(tokens)), {tokens.name});
  const Value hidden = net.apply("Gelu", net.dense(net.layerNorm(attended), 8 * width));
  return net.finish(net.layerNorm(net.apply("Add", net.dense(hidden, 2 * width), {attended.name})));
}

/// Takes and gives [length, batch, channels].
Value recurrentLayer(NetworkBuilder &net, const Value &x, const std::string &type, int64_t hidden,
                     int64_t directions) {
  const int64_t gates = (type == "LSTM" ? 4 : 3) * hidden;
  const Value states = net.apply(
      type, x,
      {net.kernel({directions, gates, x.channels}, x.channels),
       net.kernel({directions, gates, hidden}, hidden), net.weights({directions, 2 * gates}, 0.2)},
      {{"hidden_size", hidden}, {"direction", std::string(directions == 2 ? "bidirectional" : "forward")}});
  const Value byBatch = net.apply("Transpose", states, {}, {{"perm", Integers{0, 2, 1, 3}}});
  return {net.apply("Reshape", byBatch, {net.integers({0, 0, directions * hidden})}).name,
          directions * hidden};
}

draft::Model recurrent(int64_t width, uint64_t seed) {
  NetworkBuilder net(seed);
  const Value frames = net.input({"length", "batch", features}, features);
  const Value states = recurrentLayer(net, recurrentLayer(net, frames, "LSTM", width, 2), "GRU", width, 1);
  return net.finish(net.apply("LogSoftmax", net.dense(states, classes)));
}

} // namespace

std::vector<Network> builtInNetworks() {
  return {{"residual_cnn", residualCnn, {2, 3, 45, 38}},
          {"mobile_cnn", mobileCnn, {2, 3, 33, 30}},
          {"encoder_decoder", encoderDecoder, {1, 3, 18, 22}},
          {"transformer", transformer, {2, 19, features}},
          {"recurrent", recurrent, {9, 3, features}}};
}

} // namespace tenon
