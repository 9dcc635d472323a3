// The suites that `tenon test` knows by name.
#pragma once

#include "verify/Suite.h"

namespace tenon {

/// What the command line says about which cases there are.
struct SuiteRequest {
  /// Empty for the cases in ONNX's test layout at `paths`.
  std::string suite;
  std::vector<std::string> paths;
  /// As `parseTestModes` takes them; empty for the suite's own.
  std::string modes;
  /// A file that KnownFailures.h describes; empty for the suite's own.
  std::string knownFailures;
  SuiteOptions options;
};

Expected<std::vector<SuiteCase>> findSuiteCases(const SuiteRequest &request);

} // namespace tenon
