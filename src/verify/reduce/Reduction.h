// Cuts a failing model down to the fewest nodes that still fail for the same cause.
#pragma once

#include "verify/Verification.h"

namespace tenon {

struct Reduction {
  int64_t nodesBefore = 0, nodesAfter = 0;
  /// The command that shows the failure on the reduced case.
  std::string replay;
  /// Of the reduced case; there is none for a crash.
  std::optional<Cause> cause;
  /// The internal error, crash or hang, if that is how the case fails.
  std::string breakdown;
};

struct ReductionLimits {
  /// A check that takes longer counts as a hang.
  double secondsPerTrial = 600;
  /// After this long, the smallest case so far is written.
  double seconds = 1800;
};

/// Writes the case to `folder` in ONNX's test layout. `failing` may end in a wrong answer, an internal error
/// or a crash, so each attempt runs in a process of its own. This process must have one thread.
Expected<Reduction> reduce(const Verification &failing, const std::string &folder,
                           const ReductionLimits &limits = {});

/// The same, but a model that passes gives nothing, and is no error.
Expected<std::optional<Reduction>> reduceIfFailing(const Verification &verification,
                                                   const std::string &folder,
                                                   const ReductionLimits &limits = {});

} // namespace tenon
