// Orders the choices of all layers by the time that each saves for the disturbance that it adds. Taking them
// in that order leads from fp32 to the fastest setting, so the search has only to find how far it may go.
#pragma once

#include "approximate/Approximation.h"

#include <llvm/ADT/ArrayRef.h>

namespace tenon::tune {

/// The knobs of each layer that can have any.
using Setting = std::vector<Knobs>;

/// What some knobs do when they are set on one layer alone.
struct Choice {
  Knobs knobs;
  double time = 0, disturbance = 0;
};

struct Rung {
  Setting setting;
  /// Sums over the layers.
  double time = 0, disturbance = 0;
};

/// Each layer's first choice is fp32. Each rung changes one layer, and is faster than the one before.
std::vector<Rung> buildLadder(llvm::ArrayRef<std::vector<Choice>> layers);

} // namespace tenon::tune
