// Steps an artefact, and then runs it again to tell a race from a steady fault.
#pragma once

#include "verify/localise/Stepping.h"

namespace tenon::localise {

struct Stepping {
  std::string artefact;
  int threads;
  /// The graph after its passes.
  const Graph &compiled;
  /// False if the model draws random numbers, which differ between the runs of one context.
  bool repeatable;
  llvm::ArrayRef<Tensor> inputs;
  const GivenLimits &limits;
};

/// `unwatched` are the outputs of an ordinary run, or none if that failed.
Expected<SteppedRun> checkKernels(const Stepping &stepping, llvm::ArrayRef<Tensor> unwatched);

} // namespace tenon::localise
