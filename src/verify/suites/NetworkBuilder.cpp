#include "verify/suites/NetworkBuilder.h"

#include "verify/SeededInputs.h"

#include <cmath>

namespace tenon {
namespace {

using Value = NetworkBuilder::Value;

constexpr int64_t opset = 20;
constexpr double biasSpread = 0.2;

} // namespace

Value NetworkBuilder::input(std::vector<draft::Extent> shape, int64_t channels) {
  graph.inputs.push_back({"input", ElementType::Float32, std::move(shape)});
  return {"input", channels};
}

draft::Model NetworkBuilder::finish(const Value &output) {
  graph.outputs.push_back({output.name, ElementType::Float32});
  return {{{"", opset}}, std::move(graph)};
}

Value NetworkBuilder::apply(const std::string &type, const Value &x, std::vector<std::string> others,
                            Attributes attributes) {
  const std::string name = fmt::format("{}_{}", type, graph.nodes.size());
  others.insert(others.begin(), x.name);
  graph.nodes.push_back({type, std::move(others), {name}, std::move(attributes), name});
  return {name, x.channels};
}

std::string NetworkBuilder::weights(const Integers &shape, double spread, double centre) {
  Tensor tensor = seededTensor(ElementType::Float32, shape, seeds());
  for (float &element : tensor.mutableElements<float>())
    element = static_cast<float>(centre + spread * element);
  return addInitializer(std::move(tensor));
}

std::string NetworkBuilder::kernel(const Integers &shape, int64_t terms) {
  return weights(shape, std::sqrt(3.0 / static_cast<double>(terms)));
}

std::string NetworkBuilder::integers(const Integers &values) {
  return addInitializer(Tensor::fromIntegers(ElementType::Int64, {std::ssize(values)}, values));
}

Value NetworkBuilder::conv(const Value &x, int64_t channels, int64_t size, int64_t stride, int64_t groups) {
  const int64_t depth = x.channels / groups;
  const Value y =
      apply("Conv", x,
            {kernel({channels, depth, size, size}, depth * size * size), weights({channels}, biasSpread)},
            {{"pads", Integers(4, size / 2)}, {"strides", Integers(2, stride)}, {"group", groups}});
  return {y.name, channels};
}

Value NetworkBuilder::batchNorm(const Value &x) {
  const Integers shape{x.channels};
  return apply("BatchNormalization", x,
               {weights(shape, 0.3, 1.2), weights(shape, biasSpread), weights(shape, biasSpread),
                weights(shape, 0.5, 1)});
}

Value NetworkBuilder::layerNorm(const Value &x) {
  return apply("LayerNormalization", x, {weights({x.channels}, 0.3, 1), weights({x.channels}, biasSpread)});
}

Value NetworkBuilder::dense(const Value &x, int64_t channels) {
  const Value product = apply("MatMul", x, {kernel({x.channels, channels}, x.channels)});
  return {apply("Add", product, {weights({channels}, biasSpread)}).name, channels};
}

std::string NetworkBuilder::addInitializer(Tensor tensor) {
  return graph.initializers.emplace(fmt::format("weights_{}", graph.initializers.size()), std::move(tensor))
      .first->first;
}

} // namespace tenon
