#include "verify/suites/Results.h"

#include <llvm/ADT/StringExtras.h>

#include <array>

namespace tenon {

std::string CaseResult::summary() const {
  if (status == Status::UnexpectedPass)
    return "passes, but is listed as a known failure";
  if (status == Status::KnownFailure)
    return "known failure: " + knownFailure;
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(reason, words);
  return llvm::join(words, " ");
}

const char *nameOf(CaseResult::Status status) {
  constexpr std::array names{"passed", "failed", "skipped", "known_failure", "unexpected_pass"};
  return names[static_cast<size_t>(status)];
}

Totals SuiteResult::totals() const {
  Totals totals;
  for (const CaseResult &result : cases)
    if (result.countsAsFailed())
      ++totals.failed;
    else
      ++(result.countsAsSkipped() ? totals.skipped : totals.passed);
  return totals;
}

} // namespace tenon
