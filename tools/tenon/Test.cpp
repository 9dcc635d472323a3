#include "Output.h"
#include "driver/Compilation.h"
#include "verify/Isolation.h"
#include "verify/KnownFailures.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/Threading.h>
#include <nlohmann/json.hpp>

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

/// One case in one mode.
struct Trial {
  TestCase testCase;
  TestMode mode;
  /// Why it is expected to fail; empty if it is not.
  std::string knownFailure;
  IsolatedOutcome outcome;

  bool isAsExpected() const { return outcome.passed == knownFailure.empty(); }

  const char *status() const {
    if (knownFailure.empty())
      return outcome.passed ? "passed" : "failed";
    return outcome.passed ? "unexpected_pass" : "known_failure";
  }
};

Expected<std::vector<TestCase>> selectCases(const TestArguments &arguments) {
  std::vector<llvm::Regex> filters;
  for (const std::string &pattern : arguments.filters)
    if (std::string problem; !filters.emplace_back(pattern).isValid(problem))
      return badInput("--filter {}: {}", pattern, problem);
  std::vector<TestCase> cases = TENON_TRY(findTestCases(arguments.paths));
  if (!filters.empty())
    std::erase_if(cases, [&](const TestCase &testCase) {
      return llvm::none_of(filters, [&](const llvm::Regex &filter) { return filter.match(testCase.name); });
    });
  return cases;
}

Expected<std::vector<Trial>> planTrials(const TestArguments &arguments) {
  const std::vector<TestMode> modes = TENON_TRY(parseTestModes(arguments.modes));
  KnownFailures known;
  if (!arguments.knownFailures.empty())
    known = TENON_TRY(readKnownFailures(arguments.knownFailures));
  const std::vector<TestCase> cases = TENON_TRY(selectCases(arguments));
  std::vector<Trial> trials;
  for (const TestCase &testCase : cases)
    for (const TestMode mode : modes)
      trials.push_back({testCase, mode, known[{testCase.name, mode}]});
  return trials;
}

void printFailure(const Trial &trial) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(trial.outcome.reason, words);
  const std::string reason =
      trial.outcome.passed ? "passes, but is listed as a known failure" : llvm::join(words, " ");
  print(printable(fmt::format("FAILED {} ({}): {}", trial.testCase.name, nameOf(trial.mode), reason)) + "\n");
}

Json describe(const Trial &trial) {
  Json entry{{"name", trial.testCase.name},
             {"path", trial.testCase.folder},
             {"mode", nameOf(trial.mode)},
             {"status", trial.status()},
             {"seconds", trial.outcome.seconds}};
  if (!trial.outcome.passed)
    entry["reason"] = trial.outcome.reason;
  if (!trial.knownFailure.empty())
    entry["known_failure"] = trial.knownFailure;
  return entry;
}

ExitCode report(const std::vector<Trial> &trials, bool json) {
  int64_t passed = 0, failed = 0, skipped = 0;
  Json cases = Json::array();
  for (const Trial &trial : trials) {
    if (trial.isAsExpected())
      ++(trial.outcome.passed ? passed : skipped);
    else
      ++failed;
    cases.push_back(describe(trial));
  }
  if (json)
    printJson({{"passed", passed}, {"failed", failed}, {"skipped", skipped}, {"cases", cases}});
  else
    print(fmt::format("{}{} passed, {} failed, {} skipped\n",
                      trials.empty() ? "FAILED: no case was found or selected\n" : "", passed, failed,
                      skipped));
  return failed == 0 && !trials.empty() ? ExitCode::Success : ExitCode::CheckFailed;
}

} // namespace

Expected<ExitCode> testCommand(const Arguments &arguments) {
  TENON_CHECK(checkOptions(arguments.options));
  std::vector<Trial> trials = TENON_TRY(planTrials(arguments.test));
  const int processors = static_cast<int>(llvm::hardware_concurrency().compute_thread_count());
  const IsolationLimits limits{arguments.test.jobs > 0 ? arguments.test.jobs : processors,
                               arguments.test.timeout};
  auto check = [&](size_t number) {
    return runTestCase(trials[number].testCase, trials[number].mode, arguments.options,
                       std::max(1, arguments.threads));
  };
  std::optional<Progress> progress;
  size_t done = 0;
  auto finished = [&](size_t number, IsolatedOutcome outcome) {
    progress.reset();
    trials[number].outcome = std::move(outcome);
    if (!arguments.json && !trials[number].isAsExpected())
      printFailure(trials[number]);
    progress.emplace(fmt::format("{} of {}", ++done, trials.size()));
  };
  TENON_CHECK(runIsolated(trials.size(), limits, check, finished));
  progress.reset();
  return report(trials, arguments.json);
}

} // namespace tenon::cli
