// Small networks of the common families, with seeded weights, for the models suite.
#pragma once

#include "draft/Draft.h"

namespace tenon {

struct Network {
  const char *name;
  /// `width` is a multiple of 8 that scales every layer. The one input's batch, and its other sizes that
  /// the weights do not fix, are symbols.
  draft::Model (*build)(int64_t width, uint64_t seed);
  /// The shape to run it at.
  std::vector<int64_t> inputShape;
};

std::vector<Network> builtInNetworks();

} // namespace tenon
