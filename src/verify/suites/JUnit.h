// The XML report that CI services read.
#pragma once

#include "verify/suites/Results.h"

namespace tenon {

/// Well-formed whatever bytes the names and reasons hold.
std::string junitReport(const SuiteResult &result);

} // namespace tenon
