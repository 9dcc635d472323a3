#include "Calibrate.h"
#include "Destinations.h"
#include "Ranking.h"
#include "Reports.h"
#include "accuracy/tune/Plot.h"
#include "accuracy/tune/Tuner.h"
#include "basics/Replacing.h"
#include "driver/Gpu.h"
#include "driver/Plugins.h"
#include "support/Files.h"
#include "support/Outputs.h"
#include "verify/CommandText.h"

#include <llvm/Support/Path.h>
#include <nlohmann/json.hpp>

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;
using tune::Trial;
using tune::TunerResult;

struct Paths {
  std::string tuning, plot, progress;
};

Expected<Paths> choosePaths(const Arguments &arguments) {
  const TuneArguments &own = arguments.tune;
  Paths paths{arguments.output, own.plot, own.progress};
  const std::string usual =
      llvm::sys::path::stem(arguments.model).str() + (own.format == "hpvm" ? ".tuning.txt" : ".tuning.json");
  if (paths.tuning.empty())
    paths.tuning = usual;
  // No file belongs beside /dev/null or /dev/stdout.
  const std::string &stem = replacing::isWrittenInPlace(paths.tuning) ? usual : paths.tuning;
  if (paths.plot.empty())
    paths.plot = stem + ".svg";
  if (paths.progress.empty())
    paths.progress = stem + ".progress";
  std::vector<Destination> destinations{
      {"--output", paths.tuning}, {"--plot", paths.plot}, {"--progress", paths.progress}};
  for (const auto &[option, path] : destinations)
    TENON_CHECK(checkDestination(arguments, option, path));
  if (arguments.report)
    destinations.emplace_back("--report", *arguments.report);
  TENON_CHECK(checkDistinct(destinations));
  if (replacing::isWrittenInPlace(paths.progress))
    return badInput("--progress {} is read back and then removed, so it must be a plain file",
                    paths.progress);
  forbidReading(paths.tuning, "--output");
  forbidReading(paths.plot, "--plot");
  return paths;
}

Expected<tune::KnobSet> chooseKnobs(const TuneArguments &own, bool forPlugin) {
  const bool forHpvm = own.format == "hpvm";
  std::vector<std::string> names = own.knobs;
  if (names.empty() && forPlugin)
    names = {"perf", "samp"};
  if (names.empty())
    names = forHpvm ? std::vector<std::string>{"fp16", "perf", "samp"}
                    : std::vector<std::string>{"int8", "bf16", "perf", "samp"};
  tune::KnobSet knobs{.perforation = llvm::is_contained(names, "perf"),
                      .sampling = llvm::is_contained(names, "samp")};
  for (const Precision precision : {Precision::Int8, Precision::Bf16, Precision::Fp16}) {
    if (!llvm::is_contained(names, nameOf(precision)))
      continue;
    if (forPlugin)
      return badInput("a plug-in has its own number format, so {} is no knob; choose among perf and samp",
                      nameOf(precision));
    if (forHpvm && precision != Precision::Fp16)
      return badInput("HPVM's files have no knob for {}; choose among fp16, perf and samp",
                      nameOf(precision));
    knobs.precisions.push_back(precision);
  }
  return knobs;
}

Error checkApplies(const Arguments &arguments) {
  if (isArtefact(arguments.model))
    return badInput("{} is already compiled; tune the model that it was compiled from", arguments.model);
  if (isGpuTarget(arguments.options.target))
    return badInput("tune works on the cpu target; tune there, and compile for {} with --tuning",
                    arguments.options.target);
  if (arguments.options.target != "cpu" && !isPlugin(arguments.options))
    return badInput("tune works on the cpu target, not on '{}'", arguments.options.target);
  if (arguments.options.precision != "fp32")
    return badInput("tune chooses each layer's precision; limit its choice with --knobs, not --precision");
  return Error::success();
}

Expected<TunerResult> runTuner(const Arguments &arguments, const Paths &paths) {
  const TuneArguments &own = arguments.tune;
  const tune::KnobSet knobs = TENON_TRY(chooseKnobs(own, isPlugin(arguments.options)));
  const RangeMethod method = TENON_TRY(methodOf(arguments.calibrate));
  // The tuner reads the two files itself.
  CompileOptions options = arguments.options;
  options.calibration = options.tuning = "";
  const DataSet data = TENON_TRY(openDataFor(arguments.model, options, arguments.data, Labels::Required));
  options.calibration = arguments.options.calibration;
  options.tuning = arguments.options.tuning;

  const tune::LaboratoryOptions laboratory = laboratoryOptionsOf(arguments);
  auto note = [&](const std::string &text) {
    laboratory.onProgress("", 0, 0);
    std::fputs(fmt::format("tenon: note: {}\n", printable(text)).c_str(), stderr);
  };
  return tune::tuneModel(arguments.model, options, data,
                         {.maxLoss = own.maxLoss,
                          .heldOutShare = own.heldOut,
                          .seed = arguments.seed,
                          .threads = arguments.threads,
                          .knobs = knobs,
                          .rangeMethod = method,
                          .laboratory = laboratory,
                          .progressPath = paths.progress,
                          .onNote = note});
}

Json describeTrial(const Trial &trial) {
  auto lossOf = [](const std::optional<tune::Damage> &damage) {
    return damage ? Json(damage->loss()) : Json();
  };
  return {{"summary", tune::summarise(trial.setting)},
          {"speedup", trial.speedup},
          {"loss", trial.damage.loss()},
          {"cautious_loss", trial.damage.cautiousLoss()},
          {"predicted_loss", lossOf(trial.predicted)},
          {"held_out_loss", lossOf(trial.heldOut)},
          {"rejected", trial.rejected}};
}

Json describeResult(const TunerResult &result, const Paths &paths) {
  const Tuning &tuning = result.tuning;
  const TuningPoint &chosen = tuning.points[tuning.chosen];
  Json all{{"output", paths.tuning},
           {"plot", paths.plot},
           {"max_loss", tuning.maxLoss},
           {"search_samples", tuning.searchSamples},
           {"held_out_samples", tuning.heldOutSamples},
           {"resumed_measurements", result.journal.resumedCount()},
           {"fp32_ms", tuning.fp32Milliseconds},
           {"fp32_top1", chosen.top1 + chosen.loss / 100},
           {"chosen", tuning.chosen + 1},
           {"speedup", chosen.speedup},
           {"loss", chosen.loss},
           {"held_out_loss", chosen.heldOutLoss.value_or(0)}};
  for (const auto [place, point] : llvm::zip(result.search.paretoSet, tuning.points)) {
    Json record = describeTrial(result.search.trials[place]);
    for (const auto &[layer, knobs] : point.layers)
      record["knobs"][layer] = nameOf(knobs);
    all["points"].push_back(record);
  }
  for (const Trial &trial : result.search.trials)
    all["trials"].push_back(describeTrial(trial));
  all["ranking"] = describeRanking(result.ranking);
  return all;
}

std::vector<std::string> notesOn(const TunerResult &result) {
  std::vector<std::string> notes;
  for (const Trial &trial : result.search.trials)
    if (trial.rejected)
      notes.push_back(
          fmt::format("Dropped {}: it lost {:.2f} points in the search, but {:.2f} on the held-out samples",
                      tune::summarise(trial.setting), trial.damage.loss(), trial.heldOut->loss()));
  if (result.search.chosen == 0)
    notes.emplace_back("Nothing that was tried is both within the budget and faster than fp32");
  return notes;
}

std::string verdictOn(const Tuning &tuning) {
  const TuningPoint &chosen = tuning.points[tuning.chosen];
  const double loss = chosen.heldOutLoss.value_or(0);
  return fmt::format("Point {} is {:.2f} times as fast as fp32, and {} {:.2f} points on {} held-out samples",
                     tuning.chosen + 1, chosen.speedup, loss < 0 ? "gains" : "loses", std::abs(loss),
                     tuning.heldOutSamples);
}

void printResult(const Arguments &arguments, const TunerResult &result, const Paths &paths) {
  constexpr size_t rankedLayers = 5;
  if (!result.ranking.empty())
    print(formatRanking(result.ranking, rankedLayers) + "\n");
  const Tuning &tuning = result.tuning;
  print(fmt::format("The Pareto set of {} trials on {} samples, where fp32 takes {:.3g} ms{}:\n"
                    "  point  speed-up   top-1   loss  held-out loss  layers\n",
                    result.search.trials.size(), tuning.searchSamples, tuning.fp32Milliseconds,
                    arguments.tune.speed == "modelled" ? " and speed-ups are modelled" : ""));
  for (const auto [number, point, place] : llvm::enumerate(tuning.points, result.search.paretoSet))
    print(fmt::format("{} {:>5} {:>9.2f} {:>6.2f}% {:>6.2f} {:>14.2f}  {}\n",
                      number == tuning.chosen ? '>' : ' ', number + 1, point.speedup, 100 * point.top1,
                      point.loss, point.heldOutLoss.value_or(0),
                      tune::summarise(result.search.trials[place].setting)));
  print("\n");
  for (const std::string &note : notesOn(result))
    print(note + "\n");
  print(verdictOn(tuning) + "\n");
  print(printable(fmt::format("Wrote {} and {}; compile with --tuning {}", paths.tuning, paths.plot,
                              shellWord(paths.tuning))) +
        "\n");
}

report::Report reportOf(const Arguments &arguments, const TunerResult &result) {
  const Tuning &tuning = result.tuning;
  report::Report page{.command = "tune",
                      .subject = arguments.model,
                      .reason = verdictOn(tuning),
                      .facts = {{"Budget in points", fmt::format("{:g}", tuning.maxLoss)},
                                {"Data", listBriefly(arguments.data.data)},
                                {"Searched on", fmt::format("{} samples", tuning.searchSamples)},
                                {"Speeds from", tuning.processor},
                                {"fp32", fmt::format("{:.3g} ms", tuning.fp32Milliseconds)}},
                      .notes = notesOn(result)};
  for (const auto [number, point, place] : llvm::enumerate(tuning.points, result.search.paretoSet))
    page.points.push_back({tune::summarise(result.search.trials[place].setting), point.speedup, point.loss,
                           point.heldOutLoss.value_or(0), number == tuning.chosen});
  page.ranking = reportRanking(result.ranking);
  return page;
}

} // namespace

Expected<ExitCode> tuneCommand(const Arguments &arguments) {
  TENON_CHECK(checkApplies(arguments));
  const Paths paths = TENON_TRY(choosePaths(arguments));
  TunerResult result = TENON_TRY(runTuner(arguments, paths));
  const std::string text =
      TENON_TRY(arguments.tune.format == "hpvm" ? formatHpvmTuning(result.tuning, result.hpvmNodes)
                                                : formatTuning(result.tuning));
  TENON_CHECK(writeFile(paths.tuning, text));
  TENON_CHECK(
      writeFile(paths.plot, tune::plotTrials(result.search, arguments.tune.maxLoss, arguments.model)));
  TENON_CHECK(writeReport(arguments, reportOf(arguments, result)));
  TENON_CHECK(result.journal.discard());
  if (arguments.json)
    setJsonResult(describeResult(result, paths));
  else
    printResult(arguments, result, paths);
  return ExitCode::Success;
}

} // namespace tenon::cli
