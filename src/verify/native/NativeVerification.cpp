#include "verify/native/NativeVerification.h"

#include "driver/Approximating.h"
#include "driver/Assembly.h"
#include "driver/Calibrator.h"
#include "driver/Compilation.h"
#include "driver/Gpu.h"
#include "driver/Replay.h"
#include "driver/TemporaryNames.h"
#include "verify/OnnxRuntimeOracle.h"
#include "verify/bindings/LanguageBinding.h"
#include "verify/localise/Elements.h"
#include "verify/localise/KernelChecks.h"
#include "verify/localise/Localisation.h"

namespace tenon {
namespace {

using Judge = Verification::Judge;

Expected<std::vector<ModelValue>> interpret(const Graph &graph, llvm::ArrayRef<ModelValue> values) {
  return localise::interpret(graph, TENON_TRY(takeApart(portsOf(graph.signature().inputs), values)));
}

bool drawsRandomNumbers(const Graph &graph) {
  return graph.function()
      .walk([](tn::RunNumberOp) { return mlir::WalkResult::interrupt(); })
      .wasInterrupted();
}

class Verifier {
public:
  explicit Verifier(const Verification &verification)
      : verification(verification), evidence{verification, verification.options, {}, {verification.limits}},
        artefact(verification.artefact) {}

  Expected<Diagnosis> run() {
    if (verification.source.empty() && (artefact.empty() || verification.judge != Judge::Expected))
      return badInput("an artefact needs its source or its expected outputs to judge it");
    if (Error error = artefact.empty() ? compileSource() : replaySource())
      return explain(takeFailure(std::move(error)));
    evidence.inputs = TENON_TRY(takeApart(portsOf(signature.inputs), verification.inputs));
    TENON_CHECK(artefact.empty() ? runInterpreter() : runArtefact());
    if (compiled && !artefact.empty()) {
      evidence.stepped = TENON_TRY(
          localise::checkKernels({artefact, verification.threads, *compiled, !drawsRandomNumbers(*compiled),
                                  evidence.inputs, verification.limits},
                                 outputs));
      diagnosis.steps = evidence.stepped->steps;
    }
    compiled.reset();
    evidence.expected = TENON_TRY(askJudge());
    const bool agreesClosely = !evidence.actual.empty() && TENON_TRY(judge());
    if (isApproximated() && !evidence.actual.empty())
      compareWithExact();
    const bool kernelsPass = !evidence.stepped || !evidence.stepped->fault;
    if (!verification.source.empty() && (!agreesClosely || !kernelsPass || verification.alwaysCheckPasses))
      TENON_CHECK(localise::findCause(evidence, diagnosis));
    return std::move(diagnosis);
  }

private:
  Error compileSource() {
    TENON_CHECK(checkOptions(evidence.options));
    evidence.options =
        TENON_TRY(calibratedIfAsked(verification.source, verification.inputs, evidence.options));
    evidence.options.approximation = TENON_TRY(resolveApproximation(evidence.options));
    Graph &graph = compiled.emplace(TENON_TRY(Graph::load(verification.source, evidence.options)));
    signature = graph.signature();
    evidence.limits.roundings = innerRoundings(graph, evidence.options.precision);
    if (evidence.options.target == "reference")
      return Error::success();
    folder = TENON_TRY(TemporaryFolder::create());
    artefact = folder->pathOf("model.so");
    TENON_CHECK(compileGraph(graph, evidence.options, Stage::Artefact, artefact));
    if (isGpuTarget(evidence.options.target))
      readRecord(TENON_TRY(describeArtefact(artefact)).metadata);
    return Error::success();
  }

  std::optional<Replay> readRecord(const std::string &metadata) {
    if (const Placement placement = recordedPlacement(metadata); !placement.target.empty())
      diagnosis.placement = placement;
    std::optional<Replay> replay = recordedReplay(metadata);
    if (replay)
      evidence.limits.roundings = replay->roundings;
    return replay;
  }

  /// Brings the source to the graph that the artefact was compiled from, if it can.
  Error replaySource() {
    const ArtefactDescription description = TENON_TRY(describeArtefact(artefact));
    signature = {description.inputs, description.outputs, description.symbolNames};
    const std::optional<Replay> replay = readRecord(description.metadata);
    std::string obstacle;
    if (verification.source.empty())
      obstacle = "that needs the model, which --model names";
    else if (!replay)
      obstacle = "the artefact does not record how it was compiled";
    else if (Error error = repeatPasses(*replay))
      obstacle = takeFailure(std::move(error)).message;
    if (!obstacle.empty()) {
      diagnosis.notes.push_back("the kernels were not checked one by one: " + obstacle);
      evidence.foreignArtefact = true;
      evidence.options = {};
      compiled.reset();
    }
    return Error::success();
  }

  Error repeatPasses(const Replay &replay) {
    evidence.options = replay.options;
    TENON_CHECK(checkOptions(replay.options));
    Graph &graph = compiled.emplace(TENON_TRY(Graph::load(verification.source, replay.options)));
    TENON_CHECK(runPasses(graph, replay.options));
    if (fingerprintOf(graph) != replay.fingerprint)
      return badInput("the artefact was compiled from another model than {}, or by another version of Tenon",
                      verification.source);
    return Error::success();
  }

  /// A pass that fails is a finding. Any other failure to compile is an error.
  Expected<Diagnosis> explain(const Failure &failure) {
    if (failure.blame == Blame::Tenon && compiled) {
      evidence.inputs = TENON_TRY(takeApart(portsOf(signature.inputs), verification.inputs));
      diagnosis.reason = failure.message;
      TENON_CHECK(localise::findCause(evidence, diagnosis));
      if (diagnosis.cause)
        return std::move(diagnosis);
    }
    return makeError(failure.blame, failure.message);
  }

  Error runInterpreter() {
    if (compiled)
      evidence.actual = TENON_TRY(interpret(*compiled, verification.inputs));
    return Error::success();
  }

  /// A run that fails is a finding, unless the model itself refuses the inputs.
  Error runArtefact() {
    const std::string &name = verification.artefact.empty() ? verification.source : artefact;
    const auto loaded =
        TENON_TRY(inNameOf(name, artefact, LoadedArtefact::load(artefact, verification.threads)));
    TENON_CHECK(withContext(loaded->bind(evidence.inputs), name));
    // A faulty kernel must not be able to change what the judge is given.
    std::vector<Tensor> copies(evidence.inputs.size());
    std::ranges::transform(evidence.inputs, copies.begin(), localise::copyOf);
    Expected<std::vector<Tensor>> parts = loaded->run(copies);
    if (parts) {
      outputs = std::move(*parts);
      evidence.actual = TENON_TRY(putTogether(portsOf(signature.outputs), outputs));
      return verification.binding ? verification.binding->repeat(*loaded, evidence.inputs, evidence.actual)
                                  : Error::success();
    }
    const Failure failure = takeFailure(withContext(parts.takeError(), name));
    if (!compiled || llvm::errorToBool(askReference().takeError()))
      return makeError(failure.blame, failure.message);
    diagnosis.reason = "the compiled model fails where the interpreter does not: " + failure.message;
    return Error::success();
  }

  bool isApproximated() const { return evidence.options.approximation && evidence.options.target != "nvdla"; }

  Expected<std::vector<ModelValue>> askExactModel() const {
    return interpret(TENON_TRY(localise::importForInputs(verification)), verification.inputs);
  }

  /// Where an approximation rounds can depend on which shapes are fixed, so it keeps the compilation's.
  Expected<std::vector<ModelValue>> askReference() const {
    if (!isApproximated())
      return askExactModel();
    return interpret(TENON_TRY(Graph::load(verification.source, evidence.options)), verification.inputs);
  }

  Error measureApproximation() {
    const std::vector<ModelValue> exact = TENON_TRY(askExactModel());
    const PairedOutputs pairs = TENON_TRY(pairOutputs(portsOf(signature.outputs), evidence.actual, exact));
    if (pairs.names == diagnosis.outputNames)
      diagnosis.fromExact = judgeOutputs(pairs, evidence.limits).results;
    return Error::success();
  }

  void compareWithExact() {
    if (Error error = measureApproximation())
      diagnosis.notes.push_back("the exact model was not compared: " + takeFailure(std::move(error)).message);
  }

  Expected<std::vector<ModelValue>> askJudge() const {
    if (verification.judge == Judge::Expected)
      return verification.expected;
    if (verification.judge == Judge::OnnxRuntime)
      return runInOnnxRuntime(verification.source, signature, verification.inputs);
    return askReference();
  }

  /// Gives whether the outputs pass without the wider limit of a model that rounds inside.
  Expected<bool> judge() {
    const PairedOutputs pairs =
        TENON_TRY(pairOutputs(portsOf(signature.outputs), evidence.actual, evidence.expected));
    const compare::SetComparison verdict = judgeOutputs(pairs, evidence.limits);
    diagnosis.takeVerdict(verdict, pairs.names);
    if (!verdict.passed || judgeOutputs(pairs, {verification.limits}).passed)
      return verdict.passed;
    diagnosis.notes.push_back(
        fmt::format("the model rounds to {} values inside, so it has the limit for those",
                    nameOf(std::ranges::max(evidence.limits.roundings))));
    return false;
  }

  const Verification &verification;
  localise::Evidence evidence;
  Diagnosis diagnosis;
  /// Empty for the reference target.
  std::string artefact;
  std::unique_ptr<TemporaryFolder> folder;
  Signature signature;
  /// The graph that the artefact computes, if that is known.
  std::optional<Graph> compiled;
  /// The parts of an ordinary run's outputs.
  std::vector<Tensor> outputs;
};

} // namespace

Expected<Diagnosis> verifyNatively(const Verification &verification) { return Verifier(verification).run(); }

} // namespace tenon
