#include "Emulation.h"
#include "EvalResults.h"
#include "Offload.h"
#include "Output.h"
#include "Reports.h"
#include "Session.h"
#include "data/Words.h"
#include "driver/Folding.h"
#include "support/Files.h"

#include <llvm/Support/FileSystem.h>
#include <nlohmann/json.hpp>

namespace tenon::cli {
namespace {

/// A value above 1 can only be a percentage, and then so is the margin.
Expected<std::optional<Expectation>> expectationOf(const EvalArguments &eval) {
  if (eval.expect.empty())
    return std::nullopt;
  llvm::StringRef valueText = eval.expect, marginText = eval.margin.empty() ? "0.5%" : eval.margin.c_str();
  const bool valueHasSign = valueText.consume_back("%"), marginHasSign = marginText.consume_back("%");
  const double value = data::parseNumber(valueText).value_or(-1),
               margin = data::parseNumber(marginText).value_or(-1);
  const double unit = valueHasSign || value > 1 ? 100 : 1;
  const Expectation expectation{value / unit, margin / (marginHasSign ? 100 : unit)};
  if (!(expectation.value >= 0 && expectation.value <= 1))
    return badInput("--expect {}: give a fraction or a percentage, as in 0.923 or 92.3%", eval.expect);
  if (!(expectation.margin >= 0 && expectation.margin < 1))
    return badInput("--margin {}: give a fraction below 1 or a percentage, as in 0.005 or 0.5%", eval.margin);
  return expectation;
}

struct Configuration {
  std::string model;
  CompileOptions options;
  DataSet data;
};

Expected<Configuration> configure(const std::string &model, CompileOptions options, DataOptions data,
                                  Labels labels) {
  data.preprocessing = TENON_TRY(preprocessingFor(model, options, data.preprocessing));
  const DataSet set = TENON_TRY(openDataFor(model, options, data, labels));
  return Configuration{model, options, set};
}

/// The data for a model without the preprocessing that is folded into the one under test.
DataOptions unfolded(DataOptions data, const Folding &folding) {
  if (!folding.empty()) {
    data.preprocessing.mean = folding.mean;
    data.preprocessing.deviation = folding.deviation;
  }
  return data;
}

/// `reference` keeps the approximations, so that only a fault or rounding can differ. A precision drops them.
Expected<Configuration> configureOther(const Arguments &arguments, const Configuration &own) {
  const std::string &against = arguments.eval.against;
  const Folding folding = TENON_TRY(foldingOf(own.model, own.options));
  if (!llvm::is_contained({"reference", "fp32", "bf16", "fp16", "int8"}, against)) {
    if (!llvm::sys::fs::exists(against))
      return badInput(
          "--against {}: give reference, fp32, bf16, fp16, int8, or the path of a model or an artefact",
          against);
    const bool foldsToo = !TENON_TRY(foldingOf(against, {})).empty();
    return configure(against, {}, foldsToo ? arguments.data : unfolded(arguments.data, folding),
                     Labels::IfPresent);
  }
  if (isArtefact(own.model))
    return badInput("{} is already compiled; give --against the model that it came from", own.model);
  Configuration other = own;
  other.options.config.clear();
  other.options.targetOptions.clear();
  if (!folding.empty())
    other =
        TENON_TRY(configure(own.model, other.options, unfolded(arguments.data, folding), Labels::IfPresent));
  if (against == "reference") {
    other.options.target = against;
    return other;
  }
  other.options.target = "cpu";
  other.options.precision = against;
  other.options.tuning.clear();
  if (against != "int8")
    other.options.calibration.clear();
  return other;
}

Expected<Evaluation> evaluateWithProgress(const Arguments &arguments, const Configuration &configuration,
                                          std::string_view activity) {
  Progress progress(activity);
  const auto onProgress = [&](int64_t done, int64_t total) {
    progress.update(done, total);
    return true;
  };
  return evaluate(configuration.model, configuration.options, arguments.threads, configuration.data,
                  {.output = arguments.eval.scores,
                   .threshold = arguments.eval.threshold,
                   .onProgress = onProgress,
                   .onCompiled = [](const Executable &model) { warnOfFallbacks(model.placement()); }});
}

} // namespace

Expected<ExitCode> evalCommand(const Arguments &arguments) {
  const EvalArguments &eval = arguments.eval;
  TENON_CHECK(checkOptionsApply(arguments));
  const std::optional<Expectation> expectation = TENON_TRY(expectationOf(eval));
  const bool needsLabels = expectation || (eval.against.empty() && !eval.predictions);
  const Configuration own = TENON_TRY(configure(arguments.model, arguments.options, arguments.data,
                                                needsLabels ? Labels::Required : Labels::IfPresent));
  std::optional<Configuration> other;
  if (!eval.against.empty())
    other = TENON_TRY(configureOther(arguments, own));
  if (other && other->data.size() != own.data.size())
    return badInput("the data is {} samples for {}, but {} for {}", own.data.size(), own.model,
                    other->data.size(), other->model);

  EvalResults results{.data = own.data,
                      .evaluation = TENON_TRY(evaluateWithProgress(arguments, own, "Evaluating")),
                      .expectation = expectation};
  if (other)
    results.other = TENON_TRY(evaluateWithProgress(arguments, *other, "Comparing"));

  if (eval.predictions)
    TENON_CHECK(writeFile(*eval.predictions, predictionsCsv(results)));
  TENON_CHECK(writeReport(arguments, reportOf(arguments, results)));
  if (arguments.json) {
    nlohmann::ordered_json json = jsonOf(arguments, results);
    noteEmulation(arguments, json);
    setJsonResult(json);
  } else {
    print(emulationNotice(arguments) + textOf(arguments, results));
  }
  return results.passed().value_or(true) ? ExitCode::Success : ExitCode::CheckFailed;
}

} // namespace tenon::cli
