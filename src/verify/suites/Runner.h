// Chooses among a suite's cases, and runs them.
#pragma once

#include "verify/Isolation.h"
#include "verify/Suite.h"
#include "verify/suites/Results.h"

namespace tenon {

/// Every `count`-th case, starting at the `number`-th. So the shards differ in size by one at most, and
/// together hold each case once.
struct Shard {
  size_t number = 1, count = 1;

  /// "2/3".
  static Expected<Shard> parse(std::string_view text);
};

struct Selection {
  /// Regular expressions. With any, a case needs one that is found in its name or its label.
  std::vector<std::string> filters;
  bool full = false;
  Shard shard;
};

Expected<std::vector<SuiteCase>> selectCases(std::vector<SuiteCase> cases, const Selection &selection);

/// Calls `finished` as each case ends. The results are in the order of `cases`.
Expected<std::vector<CaseResult>> runCases(llvm::ArrayRef<SuiteCase> cases, IsolationLimits limits,
                                           llvm::function_ref<void(const CaseResult &)> finished);

} // namespace tenon
