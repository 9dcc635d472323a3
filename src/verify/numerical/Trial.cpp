#include "verify/numerical/Trial.h"

#include "driver/Calibrator.h"
#include "driver/Offloading.h"
#include "support/Files.h"
#include "verify/Isolation.h"
#include "verify/pipeline/Verify.h"

namespace tenon::numerical {
namespace {

/// One model's share of a case's time, which leaves room to shrink a hang.
constexpr double shareOfTimeout = 0.25;

/// What the child process says of its error.
enum class Finding : std::uint8_t { Fault, Rounding, IllConditioned };

std::string describeInputs(const draft::Case &run) {
  std::string text;
  for (auto [declared, value] : llvm::zip(run.model.graph.inputs, run.inputs))
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", declared.name, value.describe());
  return text;
}

Error save(llvm::ArrayRef<draft::Case> runs, const std::string &modelPath, const std::string &savedAs) {
  const auto interpreter = TENON_TRY(prepare(modelPath, {.target = "reference"}, 1));
  for (auto [number, run] : llvm::enumerate(runs)) {
    std::vector<Tensor> inputs;
    inputs.reserve(run.inputs.size());
    for (const ModelValue &input : run.inputs)
      inputs.push_back(input.items.front());
    std::vector<ModelValue> outputs;
    for (const Tensor &output : TENON_TRY(interpreter->run(inputs)))
      outputs.push_back({.items = {output}});
    TENON_CHECK(draft::writeCase(run, outputs, fmt::format("{}_{}", savedAs, number)));
  }
  return Error::success();
}

Error compileOnce(llvm::ArrayRef<draft::Case> runs, const TemporaryFolder &folder,
                  Verification &verification) {
  std::vector<std::vector<ModelValue>> inputs;
  for (const draft::Case &run : runs)
    inputs.push_back(run.inputs);
  verification.options = TENON_TRY(calibratedIfAsked(verification.source, inputs, verification.options));
  if (verification.options.target == "reference")
    return Error::success();
  verification.artefact = folder.pathOf("model.so");
  if (const auto failure = compile(verification.source, verification.artefact, verification.options))
    return makeError(failure->isInternal ? Blame::Tenon : Blame::Input, failure->message);
  return Error::success();
}

Error verifyRuns(llvm::ArrayRef<draft::Case> runs, const SuiteOptions &options, const std::string &savedAs,
                 Finding &finding) {
  const auto folder = TENON_TRY(TemporaryFolder::create());
  Verification verification{.source = folder->pathOf("model.onnx"),
                            .options = options.compile,
                            .threads = options.threads,
                            .limits = options.limits,
                            .timeout = options.timeout,
                            .binding = options.binding};
  TENON_CHECK(draft::writeModel(runs.front().model, verification.source));
  if (!savedAs.empty())
    TENON_CHECK(save(runs, verification.source, savedAs));
  // The NVDLA and plug-ins have fixed shapes, so there each run is compiled for itself.
  if (!isOffloading(options.compile))
    TENON_CHECK(compileOnce(runs, *folder, verification));
  const bool hasOwnLimits = options.limits.absolute || options.limits.relative;
  std::string illConditioned;
  for (const draft::Case &run : runs) {
    verification.inputs = run.inputs;
    makeSuiteCase(verification);
    const Diagnosis diagnosis = TENON_TRY(verify(verification));
    if (options.tally)
      options.tally->add(diagnosis);
    if (diagnosis.passed)
      continue;
    const std::string reason = fmt::format("on {}: {}", describeInputs(run), diagnosis.reason);
    const bool ranOnPlugin =
        diagnosis.pluginTolerance && diagnosis.placement && diagnosis.placement->partitionsOnTarget > 0;
    const bool isRounding = diagnosis.cause && diagnosis.cause->kind == Cause::Kind::Rounding;
    // A lone sum can cancel to almost nothing, and then no float32 result is near it in relative terms.
    if (hasOwnLimits || ranOnPlugin || !isRounding) {
      finding = isRounding ? Finding::Rounding : Finding::Fault;
      return badInput("{}\n{}", reason, diagnosis.cause ? describe(*diagnosis.cause) : "");
    }
    illConditioned = reason;
  }
  if (illConditioned.empty())
    return Error::success();
  finding = Finding::IllConditioned;
  return badInput("each step is within its bound, but {}", illConditioned);
}

Expected<bool> fallsBack(const draft::Case &run, const SuiteOptions &options) {
  const auto folder = TENON_TRY(TemporaryFolder::create());
  Verification verification{
      .source = folder->pathOf("model.onnx"), .options = options.compile, .inputs = run.inputs};
  TENON_CHECK(draft::writeModel(run.model, verification.source));
  makeSuiteCase(verification);
  Graph graph = TENON_TRY(Graph::load(verification.source, verification.options));
  const Placement placement =
      TENON_TRY(partitionFor(graph, verification.options, Packaging::Artefact)).placement;
  return placement.nodesOnTarget == 0 || placement.nodesOnCpu > 0;
}

Expected<bool> fallsBackApart(const draft::Case &run, const SuiteOptions &options) {
  const auto answer = TENON_TRY(share(false));
  TENON_CHECK(runIsolated(options.timeout * shareOfTimeout, [&]() -> Error {
                *answer = TENON_TRY(fallsBack(run, options));
                return Error::success();
              }).takeError());
  return *answer;
}

Expected<Verdict> judgeApart(llvm::ArrayRef<draft::Case> runs, const SuiteOptions &options,
                             const std::string &savedAs) {
  const auto finding = TENON_TRY(share(Finding::Fault));
  const IsolatedOutcome outcome = TENON_TRY(runIsolated(
      options.timeout * shareOfTimeout, [&] { return verifyRuns(runs, options, savedAs, *finding); }));
  if (outcome.passed)
    return Verdict();
  return Verdict{*finding == Finding::IllConditioned ? Verdict::Kind::Discarded : Verdict::Kind::Failed,
                 outcome.reason, *finding == Finding::Rounding, outcome.lostProcess};
}

} // namespace

std::vector<draft::Case> buildRuns(const Family &family, Variant variant, Choices &choices) {
  std::vector<draft::Case> runs;
  for (const Sketch::Run run : {Sketch::Run::First, Sketch::Run::Second, Sketch::Run::Smallest}) {
    Sketch sketch(choices, variant, run);
    family.build(sketch);
    draft::Case built = std::move(sketch).finish();
    if (!runs.empty())
      built.model = runs.front().model;
    if (llvm::none_of(
            runs, [&](const draft::Case &other) { return describeInputs(other) == describeInputs(built); }))
      runs.push_back(std::move(built));
    if (!variant.dynamicShapes)
      break;
  }
  return runs;
}

bool isWhollyTaken(const draft::Case &run, const SuiteOptions &options) {
  return !llvm::expectedToOptional(fallsBackApart(run, options)).value_or(false);
}

Verdict judgeRuns(llvm::ArrayRef<draft::Case> runs, const SuiteOptions &options, const std::string &savedAs) {
  Expected<Verdict> verdict = judgeApart(runs, options, savedAs);
  return verdict ? *verdict : Verdict{Verdict::Kind::Failed, takeFailure(verdict.takeError()).message};
}

} // namespace tenon::numerical
