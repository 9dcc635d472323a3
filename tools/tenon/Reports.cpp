#include "Reports.h"

#include "Emulation.h"
#include "driver/Gpu.h"
#include "driver/Plugins.h"
#include "support/Files.h"
#include "targets/plugin/Plugin.h"
#include "verify/Verification.h"
#include "verify/suites/Results.h"

#include <fmt/ranges.h>

namespace tenon::cli {
namespace {

std::string titleOf(const Cause &cause) {
  const std::string what = cause.kind == Cause::Kind::Race       ? "A race"
                           : cause.kind == Cause::Kind::Rounding ? "Rounding that grew"
                                                                 : "A fault";
  switch (cause.part) {
  case Cause::Part::Importer:
    return fmt::format("{} in the importer of {}", what, cause.name);
  case Cause::Part::Pass:
    return fmt::format("{} in the pass {}", what, cause.name);
  case Cause::Part::Kernel:
    return fmt::format("{} in the {} kernel", what, cause.name);
  case Cause::Part::Planner:
    return fmt::format("{} in the plan of memory", what);
  case Cause::Part::Plugin:
    return fmt::format("{} in the plug-in{}", what, cause.name.empty() ? "" : "'s " + cause.name);
  case Cause::Part::Outside:
    break;
  }
  return "A difference that starts outside Tenon's compiler";
}

/// The step that the cause names, or else the last of those that hold most of its nodes.
std::optional<int64_t> firstBadStep(const Cause &cause, const std::vector<StepCheck> &steps) {
  if (cause.step && *cause.step < std::ssize(steps))
    return cause.step;
  std::optional<int64_t> best;
  int64_t most = 1;
  for (const auto [number, step] : llvm::enumerate(steps))
    if (const int64_t held = llvm::count_if(
            cause.nodes, [&](const std::string &node) { return llvm::is_contained(step.nodes, node); });
        held >= most) {
      most = held;
      best = static_cast<int64_t>(number);
    }
  return best;
}

report::Finding findingOf(const Cause &cause, const std::vector<StepCheck> &steps) {
  const bool hasEvidence = cause.comparison.compared > 0 || !cause.comparison.reason.empty();
  return {.title = titleOf(cause),
          .explanation = cause.explanation,
          .evidence = hasEvidence ? fmt::format("{}: {}", cause.tensor, cause.comparison.describe()) : "",
          .nodes = cause.nodes,
          .layer = firstBadStep(cause, steps)};
}

report::Layer layerOf(const StepCheck &step) {
  if (step.runs == 0 && step.passed)
    return {step.nodes, step.operations, step.generator + " (not run)", step.resultType, step.after};
  return {.nodes = step.nodes,
          .operations = step.operations,
          .kernel = step.generator,
          .resultType = step.resultType,
          .after = step.after,
          .passed = step.passed,
          .shareOfBound = step.shareOfBound,
          .maxAbsoluteError = step.maxAbsoluteError,
          .accumulatedError = step.accumulatedError,
          .milliseconds = step.seconds * 1e3};
}

report::Fact describeOptions(const CompileOptions &options) {
  if (const auto loaded = plugin::isPluginPath(options.target)
                              ? llvm::expectedToOptional(plugin::Plugin::open(options))
                              : std::nullopt)
    return {"Target", fmt::format("{} {} in {}, from {}", loaded->table->name, loaded->table->version,
                                  loaded->table->format.name, options.target)};
  if (options.target == "nvdla")
    return {"Target",
            fmt::format("{} in {}", options.config.empty() ? "nvdla" : options.config, options.precision)};
  if (isGpuTarget(options.target))
    return {"Target",
            fmt::format("{} in {}, -O{}", options.target, options.precision, options.optimisationLevel)};
  return {"Target", fmt::format("{}, -O{}, CPU {}", options.target, options.optimisationLevel, options.cpu)};
}

std::vector<report::Fact> factsOf(const Arguments &arguments, const Verification &verification) {
  std::vector<std::string> inputs;
  llvm::transform(verification.inputs, std::back_inserter(inputs), std::mem_fn(&ModelValue::describe));
  std::vector<report::Fact> facts{
      {"Against", arguments.expected.empty() ? arguments.against : listBriefly(arguments.expected)},
      {"Inputs", listBriefly(inputs)},
      {"From",
       arguments.inputs.empty() ? fmt::format("seed {}", arguments.seed) : listBriefly(arguments.inputs)},
      {"Threads", verification.threads > 0 ? std::to_string(verification.threads) : "one for each CPU"}};
  if (verification.artefact.empty())
    facts.push_back(describeOptions(verification.options));
  else if (!verification.source.empty())
    facts.push_back({"Source", verification.source});
  return facts;
}

report::Case caseOf(const CaseResult &result) {
  using enum report::Case::Status;
  const auto status = result.countsAsFailed() ? Failed : result.countsAsSkipped() ? Skipped : Passed;
  return {result.label, status, status == Passed ? "" : result.summary(), result.seconds};
}

} // namespace

Error writeReport(const Arguments &arguments, const report::Report &report) {
  if (!arguments.report)
    return Error::success();
  report::Report page = report;
  noteEmulation(arguments, page);
  return writeFile(*arguments.report, report::renderPage(page));
}

std::string listBriefly(const std::vector<std::string> &items) {
  constexpr size_t most = 3;
  const std::string first = fmt::format("{}", fmt::join(llvm::ArrayRef(items).take_front(most), ", "));
  if (items.size() > most)
    return fmt::format("{} and {} more", first, items.size() - most);
  return items.empty() ? "none" : first;
}

report::Report reportOf(const Arguments &arguments, const Verification &verification,
                        const Diagnosis &diagnosis) {
  report::Report report{.command = "verify",
                        .subject = arguments.model,
                        .passed = diagnosis.passed,
                        .reason = diagnosis.reason,
                        .facts = factsOf(arguments, verification),
                        .notes = diagnosis.notes};
  if (diagnosis.cause)
    report.finding = findingOf(*diagnosis.cause, diagnosis.steps);
  llvm::transform(diagnosis.steps, std::back_inserter(report.layers), layerOf);
  for (const auto [name, result] : llvm::zip(diagnosis.outputNames, diagnosis.outputs))
    report.outputs.push_back({name, result.passed, result.rmsRelativeError, result.describe()});
  for (const PassCheck &pass : diagnosis.passes)
    report.passes.push_back({pass.name, pass.passed, pass.rmsRelativeError, ""});
  return report;
}

report::Report reportOf(const Arguments &arguments, const SuiteResult &result) {
  const TestArguments &test = arguments.test;
  const Totals totals = result.totals();
  report::Report report{.command = "test",
                        .subject = test.suite.empty() ? listBriefly(test.paths) : test.suite,
                        .passed = totals.isSuccess(),
                        .reason = totals.passed + totals.failed == 0 ? "No case was run." : "",
                        .facts = {{"Cases", fmt::format("{} passed, {} failed, {} skipped", totals.passed,
                                                        totals.failed, totals.skipped)},
                                  describeOptions(arguments.options),
                                  {"Seed", std::to_string(arguments.seed)}}};
  if (!test.filters.empty())
    report.facts.push_back({"Filter", listBriefly(test.filters)});
  if (test.shard != TestArguments().shard)
    report.facts.push_back({"Shard", test.shard});
  llvm::transform(result.cases, std::back_inserter(report.cases), caseOf);
  return report;
}

} // namespace tenon::cli
