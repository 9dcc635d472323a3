// Pairs a test's results with its reference's by name, and judges each pair.
#pragma once

#include "tenon/testing/reference.hpp"
#include "tenon/testing/tolerance.hpp"
#include "tenon/testing/verdict.hpp"
#include "testing/Limits.h"

#include <string_view>

namespace tenon::testing {

struct Sides {
  const Tensors &inputs, &results;
  /// Those of one step, under the results' names.
  const Named<const Expected *> &expected;
  /// In a training check, from 1.
  int step;
  bool isLastStep;
};

/// Adds a check for each name on either side or among the tolerances, and a failed one if nothing was
/// compared.
void judgePairs(Verdict &verdict, const Sides &sides, Rounding rounding, const Tolerances &tolerances,
                int listed);

} // namespace tenon::testing
