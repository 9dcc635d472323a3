// Checks a run of graphs in a few child processes.
//
// Starting LLVM costs as much as checking a graph, so each child takes many. It notes in a journal what it is
// about to do, which tells the parent the graph that a crash or a hang belongs to.
#pragma once

#include "verify/fuzz/Check.h"

#include <set>

namespace tenon::fuzz {

struct Result {
  int64_t graph = 0;
  /// 0 if Tenon broke down while the graph was being drawn.
  int64_t nodes = 0;
  std::set<std::string> operators, types;
  Verdict verdict;
};

/// Checks graphs from `first`, and starts none at `end` or after `seconds`. Gives the results in order.
Expected<std::vector<Result>> runWorkers(const Settings &settings, int64_t first, int64_t end,
                                         double seconds);

} // namespace tenon::fuzz
