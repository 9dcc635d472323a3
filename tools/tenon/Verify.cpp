#include "verify/pipeline/Verify.h"
#include "Emulation.h"
#include "Offload.h"
#include "Output.h"
#include "Reports.h"
#include "Session.h"
#include "Tolerances.h"
#include "driver/Assembly.h"
#include "driver/Gpu.h"
#include "verify/DiagnosisJson.h"
#include "verify/OnnxRuntimeOracle.h"
#include "verify/plugin/PluginVerification.h"
#include "verify/reduce/Reduction.h"

#include <llvm/ADT/StringExtras.h>
#include <nlohmann/json.hpp>

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

Error checkThereIsAJudge(const Arguments &arguments) {
  if (!arguments.source.empty() && isArtefact(arguments.source))
    return badInput("--model {} is an artefact; give the model that it came from", arguments.source);
  if (!arguments.expected.empty())
    return Error::success();
  if (isArtefact(arguments.model) && arguments.source.empty())
    return badInput(
        "{} is an artefact; name the model that it came from with --model, or its outputs with --expected",
        arguments.model);
  if (arguments.options.target == "reference" && arguments.against == "reference" && arguments.source.empty())
    return badInput("the reference cannot judge itself; add --against onnxruntime or --expected");
  return Error::success();
}

/// For a MODEL that is a rewritten form of --model, such as the result of `tenon-opt`.
Expected<std::vector<ModelValue>> outputsOfSource(const Arguments &arguments, const Session &session) {
  if (arguments.against == "onnxruntime")
    return runInOnnxRuntime(arguments.source, session.signature, session.values);
  const auto reference = TENON_TRY(prepare(arguments.source, {.target = "reference"}, 1));
  Expected<std::vector<Tensor>> parts =
      reference->run(TENON_TRY(takeApart(session.inputPorts, session.values)));
  if (!parts)
    return withContext(parts.takeError(), arguments.source);
  return putTogether(portsOf(reference->signature().outputs), *parts);
}

Expected<Verification> readVerification(const Arguments &arguments) {
  const Session session = TENON_TRY(describeSession(arguments));
  TENON_CHECK(checkThereIsAJudge(arguments));
  const bool compiled = isArtefact(arguments.model);
  Verification verification{.source = compiled ? arguments.source : arguments.model,
                            .artefact = compiled ? arguments.model : "",
                            .options = session.options,
                            .threads = arguments.threads,
                            .inputs = session.values,
                            .alwaysCheckPasses = arguments.checkPasses,
                            .expectsOffload = arguments.expectOffload,
                            .timeout = arguments.pluginTimeout};
  if (!arguments.expected.empty()) {
    verification.judge = Verification::Judge::Expected;
    verification.expected = TENON_TRY(readValues(arguments.expected, session.outputPorts, "output"));
  } else if (!compiled && !arguments.source.empty()) {
    verification.judge = Verification::Judge::Expected;
    verification.expected = TENON_TRY(outputsOfSource(arguments, session));
  } else if (arguments.against == "onnxruntime") {
    verification.judge = Verification::Judge::OnnxRuntime;
  }
  return verification;
}

std::string judgeOf(const Arguments &arguments) {
  return arguments.expected.empty() ? arguments.against : "the expected files";
}

const char *nameOfSteps(const Diagnosis &diagnosis) {
  if (diagnosis.pluginTolerance)
    return "Steps";
  return diagnosis.placement && !isGpuTarget(diagnosis.placement->target) ? "Layers" : "Kernels";
}

std::string describeChecks(const Diagnosis &diagnosis) {
  std::string text = diagnosis.placement ? textOf(*diagnosis.placement) : "";
  for (auto [name, result] : llvm::zip(diagnosis.outputNames, diagnosis.outputs))
    text += fmt::format("{}: {}\n", printable(name), result.describe());
  for (auto [name, distance] : llvm::zip(diagnosis.outputNames, diagnosis.fromExact))
    text += fmt::format("Approximation: {} is off the exact model's by {:.3g} at most, and {:.2g}% in RMS\n",
                        printable(name), distance.maxAbsoluteError, 100 * distance.rmsRelativeError);
  if (const auto &steps = diagnosis.steps; !steps.empty()) {
    const auto idle = std::ranges::count(steps, 0, &StepCheck::runs);
    const auto right =
        llvm::count_if(steps, [](const StepCheck &step) { return step.passed && step.runs > 0; });
    text += fmt::format("{}: {} of {} within their bounds{}\n", nameOfSteps(diagnosis), right,
                        std::ssize(steps) - idle, idle == 0 ? "" : fmt::format(", and {} not reached", idle));
  }
  if (const auto &passes = diagnosis.passes; !passes.empty())
    text += fmt::format("Passes: {} of {} keep the values\n",
                        std::ranges::count(passes, true, &PassCheck::passed), passes.size());
  for (const std::string &note : diagnosis.notes)
    text += fmt::format("Note: {}\n", printable(note));
  if (diagnosis.cause) {
    const std::string cause = describe(*diagnosis.cause);
    for (const llvm::StringRef line : llvm::split(llvm::StringRef(cause).rtrim(), '\n'))
      text += printable(line) + "\n";
  }
  return text;
}

std::string describeVerdict(const Arguments &arguments, const Verification &verification,
                            const Diagnosis &diagnosis) {
  std::vector<std::string> inputs;
  inputs.reserve(verification.inputs.size());
  for (const ModelValue &input : verification.inputs)
    inputs.push_back(input.describe());
  return fmt::format("{} against {}, on {} {}{}\n", diagnosis.passed ? "Passed" : "FAILED",
                     judgeOf(arguments),
                     arguments.inputs.empty() ? fmt::format("seed {}'s", arguments.seed) : "the given",
                     inputs.empty() ? "no inputs" : fmt::format("{}", fmt::join(inputs, ", ")),
                     diagnosis.passed ? "" : ": " + printable(diagnosis.reason));
}

Expected<Diagnosis> verifyWithProgress(const Verification &verification) {
  const Progress progress("Verifying");
  return verify(verification);
}

Expected<std::optional<Reduction>> reduceIfAsked(const Arguments &arguments,
                                                 const Verification &verification) {
  if (!arguments.reduceInto)
    return std::nullopt;
  const Progress progress("Reducing");
  return reduceIfFailing(verification, *arguments.reduceInto);
}

void tellOf(const Reduction &reduction, const std::string &folder, Json &json, std::string &text) {
  json["reduction"] = {{"folder", folder},
                       {"nodes_before", reduction.nodesBefore},
                       {"nodes_after", reduction.nodesAfter},
                       {"replay", reduction.replay}};
  text += fmt::format("Reduced from {} node{} to {}, in {}. To replay it:\n  {}\n", reduction.nodesBefore,
                      reduction.nodesBefore == 1 ? "" : "s", reduction.nodesAfter, printable(folder),
                      printable(reduction.replay));
}

ExitCode reportBreakdown(const Arguments &arguments, const Reduction &reduction) {
  reportError(internalFault("{}: {}", arguments.model, reduction.breakdown), false);
  Json json{{"error", reduction.breakdown}};
  std::string text;
  tellOf(reduction, *arguments.reduceInto, json, text);
  if (arguments.json)
    setJsonResult(json);
  else
    print(text);
  return ExitCode::Fault;
}

} // namespace

Expected<ExitCode> verifyCommand(const Arguments &arguments) {
  Verification verification = TENON_TRY(readVerification(arguments));
  Tolerances tolerances = TENON_TRY(Tolerances::read(arguments, isForPlugin(verification)));
  verification.limits = tolerances.given();
  // Reducing comes first, since it survives a crash.
  const std::optional<Reduction> reduction = TENON_TRY(reduceIfAsked(arguments, verification));
  if (reduction && !reduction->breakdown.empty())
    return reportBreakdown(arguments, *reduction);
  const Diagnosis diagnosis = TENON_TRY(verifyWithProgress(verification));
  Json json{{"passed", diagnosis.passed}, {"against", judgeOf(arguments)}};
  json.update(toJson(diagnosis));
  if (diagnosis.placement)
    json["placement"] = toJson(*diagnosis.placement);
  if (diagnosis.pluginTolerance)
    tolerances.fillFromPlugin(*diagnosis.pluginTolerance);
  tolerances.addTo(json);
  noteEmulation(arguments, json);
  std::string text = emulationNotice(arguments) + describeChecks(diagnosis) + tolerances.text() +
                     describeVerdict(arguments, verification, diagnosis);

  // Options that write files go here, and say so in `json` and `text`.
  report::Report page = reportOf(arguments, verification, diagnosis);
  tolerances.addTo(page);
  TENON_CHECK(writeReport(arguments, page));
  if (reduction)
    tellOf(*reduction, *arguments.reduceInto, json, text);

  if (arguments.json)
    setJsonResult(json);
  else
    print(text);
  return diagnosis.passed ? ExitCode::Success : ExitCode::CheckFailed;
}

} // namespace tenon::cli
