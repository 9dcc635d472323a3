// Counts what an accelerator ran of a suite's models, across the processes that check them.
#pragma once

#include "support/Error.h"
#include "verify/Diagnosis.h"

#include <atomic>

namespace tenon {

struct Tally {
  /// In memory that forked processes share.
  static Expected<std::shared_ptr<Tally>> create();

  /// Does nothing for a model that was compiled for the CPU.
  void add(const Diagnosis &diagnosis);

  /// All that were compiled for the accelerator, those of which it ran some, and those of which it ran all.
  std::atomic<int64_t> models, modelsUsingTarget, modelsWhollyOnTarget;
  std::atomic<int64_t> nodesOnTarget, nodesOnCpu;
};

} // namespace tenon
