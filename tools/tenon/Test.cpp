#include "Emulation.h"
#include "Offload.h"
#include "Output.h"
#include "Reports.h"
#include "Tolerances.h"
#include "driver/Compilation.h"
#include "driver/Gpu.h"
#include "driver/GpuSetUp.h"
#include "driver/Plugins.h"
#include "runtime/cpu_count.h"
#include "support/Files.h"
#include "support/Outputs.h"
#include "verify/bindings/LanguageBinding.h"
#include "verify/suites/Catalogue.h"
#include "verify/suites/JUnit.h"
#include "verify/suites/Runner.h"

#include <nlohmann/json.hpp>

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char *noCases = "FAILED: no case was found or selected\n";

Expected<std::vector<SuiteCase>> chooseCases(const Arguments &arguments, const GivenLimits &limits,
                                             std::shared_ptr<Tally> tally,
                                             std::shared_ptr<const LanguageBinding> binding) {
  const TestArguments &test = arguments.test;
  const Selection selection{test.filters, test.full, TENON_TRY(Shard::parse(test.shard))};
  if (test.suite != "numerical" && !(test.replay.empty() && test.saveTo.empty()))
    return badInput("--replay and --save-cases need --suite numerical");
  const SuiteOptions options{.compile = arguments.options,
                             .threads = std::max(1, arguments.threads),
                             .seed = arguments.seed,
                             .full = test.full,
                             .limits = limits,
                             .timeout = test.timeout,
                             .replay = test.replay,
                             .saveTo = test.saveTo,
                             .tally = std::move(tally),
                             .binding = std::move(binding)};
  return selectCases(
      TENON_TRY(findSuiteCases({test.suite, test.paths, test.modes, test.knownFailures, options})),
      selection);
}

void countByCase(std::vector<SuiteCase> &cases, const std::shared_ptr<Tally> &tally) {
  for (SuiteCase &suiteCase : cases)
    suiteCase.run = [tally, label = suiteCase.label(), run = std::move(suiteCase.run)] {
      tally->startCase(label);
      return run();
    };
}

Json identify(const std::string &name, const std::string &label, const std::string &path,
              const std::string &mode) {
  Json entry{{"name", name}, {"label", label}};
  if (!path.empty())
    entry["path"] = path;
  if (!mode.empty())
    entry["mode"] = mode;
  return entry;
}

ExitCode list(llvm::ArrayRef<SuiteCase> cases, bool json) {
  Json entries = Json::array();
  for (const SuiteCase &suiteCase : cases)
    if (json)
      entries.push_back(identify(suiteCase.name, suiteCase.label(), suiteCase.path, suiteCase.mode));
    else
      print(printable(suiteCase.label()) + "\n");
  if (json)
    setJsonResult({{"cases", entries}});
  else if (cases.empty())
    print(noCases);
  return cases.empty() ? ExitCode::CheckFailed : ExitCode::Success;
}

int jobCount(const TestArguments &test) { return test.jobs > 0 ? test.jobs : tenon_host_cpu_count(); }

Error startBinding(LanguageBinding &binding, const Arguments &arguments, size_t caseCount) {
  const std::string option = "--runtime " + arguments.test.runtime;
  if (arguments.options.target == "reference")
    return badInput("{} runs artefacts, and the reference target writes none; choose another target", option);
  return withContext(binding.start(std::clamp<int>(caseCount, 1, jobCount(arguments.test))), option);
}

Expected<SuiteResult> run(llvm::ArrayRef<SuiteCase> cases, const Arguments &arguments) {
  const TestArguments &test = arguments.test;
  std::optional<Progress> progress;
  size_t done = 0;
  const auto finished = [&](const CaseResult &result) {
    progress.reset();
    if (!arguments.json && result.countsAsFailed())
      print(printable(fmt::format("FAILED {}: {}", result.label, result.summary())) + "\n");
    progress.emplace(fmt::format("{} of {}", ++done, cases.size()));
  };
  const IsolationLimits limits{jobCount(test), test.timeout};
  return SuiteResult{test.suite.empty() ? "cases" : test.suite, TENON_TRY(runCases(cases, limits, finished))};
}

/// A missing GPU or compiler would otherwise fail every case.
Error checkSetUp(const CompileOptions &options) {
  if (!isGpuTarget(options.target))
    return Error::success();
  const IsolatedOutcome outcome =
      TENON_TRY(runIsolated(IsolationLimits().seconds, [&] { return checkGpuSetUp(options); }));
  return outcome.passed ? Error::success()
                        : badInput("no case can be run with these options: {}", outcome.reason);
}

/// As a case of its own, so that a service which reads only the JUnit file sees it too.
void failIfIdle(SuiteResult &result, const Usage &usage, const Arguments &arguments) {
  const std::string reason = complaintOfIdleness(usage, arguments.options.target);
  if (reason.empty() || !result.totals().isSuccess())
    return;
  const std::string name = "(use of the plug-in)";
  result.cases.push_back(
      {.name = name, .label = name, .status = CaseResult::Status::Failed, .reason = reason});
  if (!arguments.json)
    print(fmt::format("FAILED {}: {}\n", name, reason));
}

/// Gives its description, which is null for a built-in target.
Expected<Json> notePlugin(SuiteResult &result, const CompileOptions &options) {
  if (!isPlugin(options))
    return Json();
  const Json plugin = TENON_TRY(describePlugin(options));
  result.properties.emplace_back("plugin", plugin["name"].get<std::string>() + " " +
                                               plugin["version"].get<std::string>());
  return plugin;
}

Json describe(const SuiteResult &result, const TalliedRun &tallied) {
  Json cases = Json::array();
  for (const CaseResult &one : result.cases) {
    Json &entry = cases.emplace_back(identify(one.name, one.label, one.path, one.mode));
    entry["status"] = nameOf(one.status);
    entry["seconds"] = one.seconds;
    if (!one.reason.empty())
      entry["reason"] = one.reason;
    if (!one.knownFailure.empty())
      entry["known_failure"] = one.knownFailure;
    if (const auto own = tallied.cases.find(one.label); own != tallied.cases.end())
      addTo(entry, own->second);
  }
  const Totals totals = result.totals();
  return {{"suite", result.suite},
          {"passed", totals.passed},
          {"failed", totals.failed},
          {"skipped", totals.skipped},
          {"cases", cases}};
}

void printSummary(const SuiteResult &result) {
  std::map<std::string, std::vector<std::string>> skipped;
  for (const CaseResult &one : result.cases)
    if (one.countsAsSkipped())
      skipped[one.summary()].push_back(one.label);
  for (const auto &[reason, labels] : skipped) {
    const std::string others = labels.size() > 1 ? fmt::format(" and {} more", labels.size() - 1) : "";
    print(printable(fmt::format("SKIPPED {}{}: {}", labels.front(), others, reason)) + "\n");
  }
  const Totals totals = result.totals();
  if (totals.passed + totals.failed == 0)
    print(result.cases.empty() ? noCases : "FAILED: every case was skipped\n");
  print(fmt::format("{} passed, {} failed, {} skipped\n", totals.passed, totals.failed, totals.skipped));
}

} // namespace

Expected<ExitCode> testCommand(const Arguments &arguments) {
  TENON_CHECK(checkOptions(arguments.options));
  const std::shared_ptr<Tally> tally = TENON_TRY(Tally::create());
  const std::shared_ptr<LanguageBinding> binding = TENON_TRY(LanguageBinding::named(arguments.test.runtime));
  const Tolerances tolerances = TENON_TRY(Tolerances::ofSuite(arguments));
  std::vector<SuiteCase> cases = TENON_TRY(chooseCases(arguments, tolerances.given(), tally, binding));
  if (arguments.test.list)
    return list(cases, arguments.json);

  if (!arguments.test.saveTo.empty())
    TENON_CHECK(withContext(checkCanWriteIn(arguments.test.saveTo), "--save-cases"));
  TENON_CHECK(checkSetUp(arguments.options));
  if (binding)
    TENON_CHECK(startBinding(*binding, arguments, cases.size()));
  countByCase(cases, tally);
  SuiteResult result = TENON_TRY(run(cases, arguments));
  const TalliedRun tallied = tally->read();
  failIfIdle(result, tallied.total, arguments);
  const Json plugin = TENON_TRY(notePlugin(result, arguments.options));
  if (binding)
    result.properties.emplace_back("runtime", arguments.test.runtime);
  tolerances.addTo(result);
  addTo(result, tallied.total);
  if (!arguments.test.junit.empty())
    TENON_CHECK(writeFile(arguments.test.junit, junitReport(result)));
  report::Report page = reportOf(arguments, result);
  tolerances.addTo(page);
  addTo(page, tallied.total, arguments.options.target);
  if (binding)
    page.facts.push_back(
        {fmt::format("Runs through {}", binding->title()), std::to_string(binding->runCount())});
  TENON_CHECK(writeReport(arguments, page));
  if (arguments.json) {
    Json json = describe(result, tallied);
    if (!plugin.is_null())
      json["plugin"] = plugin;
    tolerances.addTo(json);
    addTo(json, tallied.total);
    json["runtime"] = arguments.test.runtime;
    if (binding)
      json["binding_runs"] = binding->runCount();
    noteEmulation(arguments, json);
    setJsonResult(json);
  } else {
    print(emulationNotice(arguments) + textOf(tallied.total, arguments.options.target) + tolerances.text());
    if (binding)
      print(fmt::format("Runs through {}: {}\n", binding->title(), binding->runCount()));
    printSummary(result);
  }
  return result.totals().isSuccess() ? ExitCode::Success : ExitCode::CheckFailed;
}

} // namespace tenon::cli
