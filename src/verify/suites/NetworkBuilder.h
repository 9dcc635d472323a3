// Writes a network layer by layer. Weights are scaled so that values keep their size from layer to layer.
#pragma once

#include "draft/Draft.h"

#include <random>

namespace tenon {

class NetworkBuilder {
public:
  using Attributes = std::map<std::string, draft::Attribute>;
  using Integers = std::vector<int64_t>;

  /// A float32 tensor, and the size of the axis that the next layer mixes.
  struct Value {
    std::string name;
    int64_t channels;
  };

  explicit NetworkBuilder(uint64_t seed) : seeds(seed) {}

  Value input(std::vector<draft::Extent> shape, int64_t channels);
  draft::Model finish(const Value &output);

  /// Adds a node that reads `x` and then `others`. The result has the channels of `x`.
  Value apply(const std::string &type, const Value &x, std::vector<std::string> others = {},
              Attributes attributes = {});

  /// Uniform within `spread` of `centre`.
  std::string weights(const Integers &shape, double spread, double centre = 0);
  /// For sums of `terms` products.
  std::string kernel(const Integers &shape, int64_t terms);
  std::string integers(const Integers &values);

  /// Padded so that a stride of 1 keeps the size.
  Value conv(const Value &x, int64_t channels, int64_t size, int64_t stride = 1, int64_t groups = 1);
  Value batchNorm(const Value &x);
  Value layerNorm(const Value &x);
  /// Along the last axis.
  Value dense(const Value &x, int64_t channels);

private:
  std::string addInitializer(Tensor tensor);

  draft::Graph graph;
  std::mt19937_64 seeds;
};

} // namespace tenon
