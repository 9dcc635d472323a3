// How fast this machine can do float32 arithmetic.
#pragma once

#include "support/Error.h"

namespace tenon::profile {

struct Peak {
  double gigaflops = 0;
  std::string instructions;
};

/// The best of many short rounds on a pool of the runtime's threads. It takes about a tenth of a second.
Expected<Peak> measurePeak(int threads);

} // namespace tenon::profile
