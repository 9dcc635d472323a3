#include "Commands.h"
#include "Emulation.h"
#include "Offload.h"
#include "Output.h"
#include "Tolerances.h"

#include "driver/Compilation.h"
#include "runtime/cpu_count.h"
#include "verify/fuzz/Campaign.h"

#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>
#include <nlohmann/json.hpp>

namespace tenon::cli {
namespace {

using Findings = std::vector<fuzz::Finding>;
using nlohmann::ordered_json;

constexpr int64_t defaultCount = 100;
constexpr size_t mostNumbersShown = 20;

fuzz::Settings settingsOf(const Arguments &arguments) {
  const FuzzArguments &given = arguments.fuzz;
  return {.seed = arguments.seed,
          .first = given.first,
          .count = given.count || given.seconds ? given.count : defaultCount,
          .seconds = given.seconds,
          .focus = given.focus,
          .options = arguments.options,
          .optimisationLevel =
              given.levelIsFixed ? std::optional(arguments.options.optimisationLevel) : std::nullopt,
          .threads = arguments.threads > 0 ? std::optional(arguments.threads) : std::nullopt,
          .judge = arguments.against == "onnxruntime" ? Verification::Judge::OnnxRuntime
                                                      : Verification::Judge::Reference,
          .jobs = given.jobs > 0 ? given.jobs : tenon_host_cpu_count(),
          .timeout = given.timeout,
          .folder = given.folder,
          .drawOnly = given.drawOnly};
}

ordered_json toJson(const Findings &findings) {
  ordered_json list = ordered_json::array();
  for (const fuzz::Finding &finding : findings) {
    ordered_json entry{{"graph", finding.graph}, {"message", finding.message}};
    if (!finding.folder.empty())
      entry.update({{"folder", finding.folder}, {"nodes", finding.nodes}, {"replay", finding.replay}});
    list.push_back(std::move(entry));
  }
  return list;
}

ordered_json toJson(const fuzz::Summary &summary, uint64_t seed, bool passed) {
  ordered_json groups = ordered_json::array();
  for (const auto &[cause, findings] : summary.findings)
    groups.push_back({{"cause", cause}, {"findings", toJson(findings)}});
  return {{"passed", passed},
          {"seed", seed},
          {"graphs", summary.graphs},
          {"graphs_passed", summary.passed},
          {"findings", summary.findingCount()},
          {"groups", groups},
          {"rounding", toJson(summary.rounding)},
          {"unjudged", toJson(summary.unjudged)},
          {"seconds", summary.seconds},
          {"nodes", summary.nodes},
          {"operators", summary.operators},
          {"types", summary.types}};
}

void printHeading(const std::string &heading, const Findings &findings) {
  std::vector<int64_t> numbers;
  for (const fuzz::Finding &finding : llvm::ArrayRef(findings).take_front(mostNumbersShown))
    numbers.push_back(finding.graph);
  if (!numbers.empty())
    print(fmt::format(
        "{}: graph{} {}{}\n", printable(heading), numbers.size() > 1 ? "s" : "", fmt::join(numbers, ", "),
        findings.size() > numbers.size() ? fmt::format(" and {} more", findings.size() - numbers.size())
                                         : ""));
}

void printGroup(const std::string &cause, const Findings &findings) {
  printHeading(cause, findings);
  const fuzz::Finding &smallest = *std::ranges::min_element(findings, {}, [](const fuzz::Finding &finding) {
    return std::pair(finding.folder.empty(), finding.nodes);
  });
  for (const llvm::StringRef line : llvm::split(smallest.message, '\n'))
    print(fmt::format("  {}\n", printable(line)));
  print(fmt::format("  Saved with {} node{} in {}\n", smallest.nodes, smallest.nodes == 1 ? "" : "s",
                    smallest.folder));
  if (!smallest.replay.empty())
    print(fmt::format("  {}\n", smallest.replay));
}

std::string totalsOf(const fuzz::Summary &summary, const fuzz::Settings &settings) {
  if (settings.drawOnly)
    return fmt::format("{} graphs of seed {} written to {}", summary.passed, settings.seed, settings.folder);
  return fmt::format("{} graphs of seed {} in {:.0f} s: {} passed, {} failed, {} only by rounding{}",
                     summary.graphs, settings.seed, summary.seconds, summary.passed, summary.findingCount(),
                     summary.rounding.size(),
                     summary.unjudged.empty() ? "" : fmt::format(", {} not judged", summary.unjudged.size()));
}

} // namespace

Expected<ExitCode> fuzzCommand(const Arguments &arguments) {
  TENON_CHECK(checkOptions(arguments.options));
  if (arguments.options.target == "reference" && arguments.against == "reference")
    return badInput("the reference cannot judge itself; add --against onnxruntime");
  fuzz::Settings settings = settingsOf(arguments);
  const Tolerances tolerances = TENON_TRY(Tolerances::ofSuite(arguments));
  settings.limits = tolerances.given();
  settings.tally = TENON_TRY(Tally::create());
  std::optional<Progress> progress(std::in_place, "Fuzzing");
  const fuzz::Summary summary = TENON_TRY(fuzz::runCampaign(
      settings, [&](const fuzz::Summary &soFar) { progress.emplace(totalsOf(soFar, settings)); }));
  progress.reset();

  const Usage usage = settings.tally->read().total;
  const std::string idle = settings.drawOnly ? "" : complaintOfIdleness(usage, arguments.options.target);
  const bool passed = summary.findings.empty() && summary.passed > 0 && idle.empty();
  if (arguments.json) {
    ordered_json json = toJson(summary, settings.seed, passed);
    if (!idle.empty())
      json["reason"] = idle;
    tolerances.addTo(json);
    addTo(json, usage);
    noteEmulation(arguments, json);
    setJsonResult(json);
  } else {
    for (const auto &[cause, findings] : summary.findings)
      printGroup(cause, findings);
    printHeading("Rounding that grew, with every step within its bound", summary.rounding);
    printHeading("ONNX Runtime cannot run", summary.unjudged);
    print(emulationNotice(arguments) + textOf(usage, arguments.options.target) + tolerances.text() +
          totalsOf(summary, settings) +
          (summary.passed == 0 ? "\nNo graph passed, so the run fails.\n" : "\n"));
    if (!idle.empty())
      print("FAILED: " + idle + "\n");
  }
  return passed ? ExitCode::Success : ExitCode::CheckFailed;
}

} // namespace tenon::cli
