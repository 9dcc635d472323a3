// Tries edits on a failing case, and keeps each one after which the same failure recurs.
#pragma once

#include "verify/reduce/Reduction.h"
#include "verify/reduce/Trial.h"

namespace tenon::reducer {

struct FailingCase {
  draft::Case subject;
  /// How to check it. Its own model and inputs are not used.
  Verification verification;
  Symptom symptom;
};

/// Nothing if neither an edit nor the case as given shows the symptom.
Expected<std::optional<FailingCase>> searchForSmallest(FailingCase failing, const ReductionLimits &limits);

} // namespace tenon::reducer
