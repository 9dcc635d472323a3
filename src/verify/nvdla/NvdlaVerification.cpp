#include "verify/nvdla/NvdlaVerification.h"

#include "driver/Approximating.h"
#include "driver/Calibrator.h"
#include "driver/Compilation.h"
#include "driver/Folding.h"
#include "driver/Loadable.h"
#include "driver/Offloading.h"
#include "driver/Replay.h"
#include "reference/Numbers.h"
#include "verify/OnnxRuntimeOracle.h"
#include "verify/bindings/LanguageBinding.h"
#include "verify/localise/Elements.h"
#include "verify/localise/Localisation.h"
#include "verify/nvdla/ListedLayers.h"
#include "verify/nvdla/PartitionChecks.h"

namespace tenon {
namespace {

using Judge = Verification::Judge;

Tensor converted(const Tensor &tensor, ElementType type, llvm::ArrayRef<int64_t> shape) {
  return Tensor::fromDoubles(type, shape, reference::loadAll<double>(tensor));
}

class NvdlaVerifier {
public:
  explicit NvdlaVerifier(const Verification &given)
      : verification(given), evidence{verification, given.options, {}, {given.limits}} {}

  Expected<Diagnosis> run() {
    if (verification.source.empty() && verification.judge != Judge::Expected)
      return badInput("an artefact needs its source or its expected outputs to judge it");
    TENON_CHECK(load());
    signature = executable->signature();
    rawInputs = TENON_TRY(takeApart(portsOf(signature.inputs), verification.inputs));
    TENON_CHECK(replaySource());
    TENON_CHECK(runCompiled());
    evidence.expected = TENON_TRY(askJudge());
    TENON_CHECK(judge());
    if (cut)
      TENON_CHECK(explain());
    return std::move(diagnosis);
  }

private:
  Error load() {
    std::string path = verification.artefact;
    const auto folder = TENON_TRY(TemporaryFolder::create());
    if (path.empty()) {
      TENON_CHECK(checkOptions(verification.options));
      const CompileOptions options =
          TENON_TRY(calibratedIfAsked(verification.source, verification.inputs, verification.options));
      Graph source = TENON_TRY(Graph::load(verification.source, options));
      path = folder->pathOf("model.so");
      TENON_CHECK(compileGraph(source, options, Stage::Artefact, path));
    }
    executable = TENON_TRY(prepare(path, {.config = verification.options.config}, verification.threads));
    if (const Placement placement = executable->placement(); !placement.target.empty())
      diagnosis.placement = placement;
    return Error::success();
  }

  /// Brings the source to the partitions that were compiled, if it can.
  Error replaySource() {
    const std::optional<Replay> replay = recordedReplay(executable->metadata);
    if (replay) {
      evidence.options = replay->options;
      evidence.limits.roundings = replay->roundings;
      for (ModelValue &input : verification.inputs)
        for (Tensor &item : input.items)
          item = foldingOf(replay->options).applied(item);
    }
    evidence.inputs = TENON_TRY(takeApart(portsOf(signature.inputs), verification.inputs));
    std::string obstacle;
    if (!replay)
      obstacle = "the loadable does not record how it was compiled";
    else if (verification.source.empty())
      obstacle = "that needs the model, which --model names";
    else if (Error error = repeatCut(*replay))
      obstacle = takeFailure(std::move(error)).message;
    if (!obstacle.empty())
      diagnosis.notes.push_back("the layers were not checked one by one: " + obstacle);
    return Error::success();
  }

  Error repeatCut(const Replay &replay) {
    TENON_CHECK(checkOptions(replay.options));
    graph.emplace(TENON_TRY(Graph::load(verification.source, replay.options)));
    if (verification.expectsOffload)
      listed = nvdla_check::listedNodes(*graph, replay.options);
    Partitioning again = TENON_TRY(
        partitionFor(*graph, replay.options, executable->loadable() ? Packaging::Bare : Packaging::Artefact));
    if (fingerprintOf(*graph) != replay.fingerprint)
      return badInput("it was compiled from another model than {}, or by another version of Tenon",
                      verification.source);
    cut.emplace(std::move(again));
    return Error::success();
  }

  Error runCompiled() {
    Expected<std::vector<Tensor>> outputs = cut ? runChecked() : executable->run(rawInputs);
    if (!outputs)
      return withContext(outputs.takeError(),
                         verification.artefact.empty() ? verification.source : verification.artefact);
    evidence.actual = TENON_TRY(putTogether(portsOf(signature.outputs), *outputs));
    if (verification.binding)
      return verification.binding->repeat(*executable->artefact(), rawInputs, evidence.actual);
    return Error::success();
  }

  Expected<std::vector<Tensor>> runChecked() {
    nvdla_check::CheckedPartitions checked = TENON_TRY(
        nvdla_check::checkPartitions({*executable, executable->metadata, *cut, evidence.options, rawInputs,
                                      evidence.inputs, verification.threads, isCalibratedOnInputs()}));
    llvm::append_range(diagnosis.notes, checked.notes);
    diagnosis.steps = checked.run.steps;
    rounded = std::move(checked.rounded);
    return evidence.stepped.emplace(std::move(checked.run)).outputs;
  }

  bool isCalibratedOnInputs() const {
    return verification.artefact.empty() && verification.options.calibration == ownInputs;
  }

  Expected<std::vector<ModelValue>> askExactModel() const {
    if (executable->metadata.empty())
      return askModelForForeign();
    return localise::interpret(TENON_TRY(localise::importForInputs(verification)), evidence.inputs);
  }

  /// Another compiler's loadable has the device's types and four axes, whatever its source has.
  Expected<std::vector<ModelValue>> askModelForForeign() const {
    const auto model = TENON_TRY(prepare(TENON_TRY(Graph::load(verification.source, {.target = "nvdla"})),
                                         {.target = "reference"}, 1));
    const Signature own = model->signature();
    std::vector<Tensor> inputs;
    for (auto [info, given] : llvm::zip(own.inputs, rawInputs))
      if (const auto shape = staticExtents(info.shape);
          shape && elementCount(*shape) == given.size() && isFloat(given.type()))
        inputs.push_back(converted(given, info.type, *shape));
    if (inputs.size() != own.inputs.size() || inputs.size() != rawInputs.size())
      return badInput("{} does not take the inputs of {}. Another compiler's loadable has no scales, so only "
                      "--expected can judge one in integers",
                      verification.source, verification.artefact);
    std::vector<ModelValue> outputs;
    for (const Tensor &output : TENON_TRY(model->run(inputs))) {
      const Tensor *like =
          outputs.size() < evidence.actual.size() ? &evidence.actual[outputs.size()].items.front() : nullptr;
      outputs.push_back(
          {.items = {like && like->size() == output.size() ? converted(output, like->type(), like->shape())
                                                           : localise::copyOf(output)}});
    }
    return outputs;
  }

  /// In int8 the reference rounds where the device stores, so that the verdict is on the compiler and not on
  /// how well the table suits these inputs.
  Expected<std::vector<ModelValue>> askJudge() {
    if (verification.judge == Judge::Expected)
      return verification.expected;
    if (verification.judge == Judge::OnnxRuntime)
      return runInOnnxRuntime(verification.source, signature, verification.inputs);
    std::vector<ModelValue> exact = TENON_TRY(askExactModel());
    if (evidence.options.precision != "int8" || rounded.empty())
      return exact;
    const std::vector<Port> ports = portsOf(signature.outputs);
    diagnosis.fromExact =
        judgeOutputs(TENON_TRY(pairOutputs(ports, evidence.actual, exact)), evidence.limits).results;
    return putTogether(ports, rounded);
  }

  Error judge() {
    const PairedOutputs pairs =
        TENON_TRY(pairOutputs(portsOf(signature.outputs), evidence.actual, evidence.expected));
    const compare::SetComparison verdict = judgeOutputs(pairs, evidence.limits);
    diagnosis.takeVerdict(verdict, pairs.names);
    if (diagnosis.fromExact.size() != diagnosis.outputs.size())
      diagnosis.fromExact.clear();
    return Error::success();
  }

  /// The layers are judged on the graph after its passes, so those are always checked too.
  Error explain() {
    if (verification.judge == Judge::Reference)
      evidence.expected.clear();
    if (!evidence.stepped->fault)
      evidence.stepped->fault = nvdla_check::findBrokenPromise(executable->placement(), listed);
    return localise::findCause(evidence, diagnosis);
  }

  /// Its inputs become those that the model sees.
  Verification verification;
  localise::Evidence evidence;
  Diagnosis diagnosis;
  std::unique_ptr<Executable> executable;
  Signature signature;
  std::vector<Tensor> rawInputs, rounded;
  std::optional<Graph> graph;
  std::optional<Partitioning> cut;
  std::set<std::string> listed;
};

} // namespace

bool isForNvdla(const Verification &verification) {
  if (verification.artefact.empty())
    return isOffloading(verification.options);
  if (isLoadable(verification.artefact))
    return true;
  const auto description = llvm::expectedToOptional(describeArtefact(verification.artefact));
  const std::optional<Replay> replay = description ? recordedReplay(description->metadata) : std::nullopt;
  return replay && isOffloading(replay->options);
}

Expected<Diagnosis> verifyOnNvdla(const Verification &verification) {
  return NvdlaVerifier(verification).run();
}

} // namespace tenon
