#include "verify/plugin/PluginVerification.h"

#include "driver/Assembly.h"
#include "driver/Compilation.h"
#include "driver/Offloading.h"
#include "driver/Replay.h"
#include "driver/TemporaryNames.h"
#include "runtime/plugin_library.h"
#include "verify/OnnxRuntimeOracle.h"
#include "verify/bindings/LanguageBinding.h"
#include "verify/localise/Elements.h"
#include "verify/localise/Localisation.h"
#include "verify/native/Partitions.h"
#include "verify/plugin/OperationChecks.h"
#include "verify/plugin/Questions.h"

namespace tenon {
namespace {

using namespace plugin_check;
using Judge = Verification::Judge;
using localise::pick;
using localise::put;

compare::Tolerance toleranceOf(const plugin::Plugin &plugin, const GivenLimits &given) {
  const tenon_plugin_tolerance &declared = plugin.table->tolerance;
  return {.absolute = given.absolute.value_or(declared.absolute),
          .relative = given.relative.value_or(declared.relative)};
}

class PluginVerifier {
public:
  explicit PluginVerifier(const Verification &verification)
      : verification(verification), evidence{verification, verification.options, {}, {verification.limits}},
        artefact(verification.artefact) {}

  Expected<Diagnosis> run() {
    if (verification.source.empty() && verification.judge != Judge::Expected)
      return badInput("an artefact needs its source or its expected outputs to judge it");
    TENON_CHECK(artefact.empty() ? compileSource() : replaySource());
    evidence.inputs = TENON_TRY(takeApart(portsOf(signature.inputs), verification.inputs));
    if (!last.failure && !stepped.fault)
      TENON_CHECK(runArtefact());
    if (last.failure && !last.died && !last.wasRefusedByPlugin())
      return makeError(last.failure->blame, last.failure->message);
    if (cut)
      TENON_CHECK(checkPartitions());
    if (stepped.outputs.empty())
      TENON_CHECK(explainBreakdown());
    else
      TENON_CHECK(judge());
    TENON_CHECK(explain());
    return std::move(diagnosis);
  }

private:
  Error openPlugin() {
    TENON_CHECK(checkOptions(evidence.options));
    plugin.emplace(TENON_TRY(plugin::Plugin::open(evidence.options)));
    diagnosis.pluginTolerance = toleranceOf(*plugin, verification.limits);
    return Error::success();
  }

  Error loadSource() {
    graph.emplace(TENON_TRY(Graph::load(verification.source, evidence.options)));
    evidence.limits.roundings = innerRoundings(*graph, "fp32");
    return Error::success();
  }

  /// `isSafe` if the plug-in has answered the same questions before.
  Error cutSource(bool isSafe) {
    if (!isSafe)
      stepped.fault = TENON_TRY(checkQuestions(*plugin, *graph, evidence.options, verification.timeout));
    if (!stepped.fault)
      cut.emplace(TENON_TRY(partitionFor(*graph, evidence.options, Packaging::Artefact)));
    return Error::success();
  }

  Error compileSource() {
    TENON_CHECK(openPlugin());
    TENON_CHECK(loadSource());
    signature = graph->signature();
    folder = TENON_TRY(TemporaryFolder::create());
    artefact = folder->pathOf("model.so");
    last = TENON_TRY(attemptApart(verification.timeout, [&]() -> Expected<Tensors> {
      TENON_CHECK(compileGraph(*graph, evidence.options, Stage::Artefact, artefact));
      return Tensors();
    }));
    if (last.failure && !last.died && !last.wasRefusedByPlugin())
      return Error::success();
    TENON_CHECK(cutSource(!last.died));
    if (cut)
      diagnosis.placement = cut->placement;
    return Error::success();
  }

  /// Brings the source to the partitions that were compiled, if it can.
  Error replaySource() {
    const ArtefactDescription description = TENON_TRY(describeArtefact(artefact));
    signature = {description.inputs, description.outputs, description.symbolNames};
    diagnosis.placement = recordedPlacement(description.metadata);
    const std::optional<Replay> replay = recordedReplay(description.metadata);
    evidence.options = replay->options;
    evidence.options.target = TENON_TRY(findPluginOf(artefact));
    TENON_CHECK(openPlugin());
    std::string obstacle;
    if (verification.source.empty())
      obstacle = "that needs the model, which --model names";
    else if (Error error = repeatCut(*replay, description.partitions))
      obstacle = takeFailure(std::move(error)).message;
    if (!obstacle.empty()) {
      diagnosis.notes.push_back("the operations were not checked one by one: " + obstacle);
      cut.reset();
    }
    return Error::success();
  }

  Error repeatCut(const Replay &replay, llvm::ArrayRef<PartitionCode> compiled) {
    TENON_CHECK(loadSource());
    TENON_CHECK(cutSource(false));
    if (!cut)
      return Error::success();
    if (fingerprintOf(*graph) != replay.fingerprint)
      return badInput("it was compiled from another model than {}, or by another version of Tenon",
                      verification.source);
    if (!llvm::equal(cut->partitions, compiled,
                     [](const Partition &partition, const PartitionCode &code) {
                       return partition.onTarget == (code.executor == "plugin");
                     }) ||
        toJson(cut->placement) != toJson(*diagnosis.placement))
      return badInput("the plug-in no longer takes the same operations");
    return Error::success();
  }

  /// The values that go into and out of the plug-in's partitions.
  std::vector<uint32_t> watchedValues() const {
    std::vector<uint32_t> numbers;
    if (cut)
      for (const Partition &partition : cut->partitions)
        if (partition.onTarget)
          llvm::append_range(numbers, llvm::concat<const uint32_t>(partition.inputs, partition.outputs));
    return numbers;
  }

  /// Gives the watched values, and then the outputs.
  Expected<Tensors> runWatched() const {
    const auto executable = TENON_TRY(prepare(artefact, {}, verification.threads));
    // The judge's inputs may lie in a mapped file, where a stray write would be a crash.
    Tensors copies(evidence.inputs.size());
    std::ranges::transform(evidence.inputs, copies.begin(), localise::copyOf);
    localise::Passed seen;
    const Tensors outputs =
        TENON_TRY(cut ? localise::runAndWatch(*executable, *cut, copies, seen) : executable->run(copies));
    // This fails unless the binding gives the same outputs.
    if (verification.binding) {
      std::vector<ModelValue> values = TENON_TRY(putTogether(portsOf(signature.outputs), outputs));
      TENON_CHECK(verification.binding->repeat(*executable->artefact(), evidence.inputs, values));
    }
    Tensors results = pick(seen, watchedValues());
    llvm::append_range(results, outputs);
    return results;
  }

  Error runArtefact() {
    hasRun = true;
    const std::string &name = verification.artefact.empty() ? verification.source : artefact;
    last =
        TENON_TRY(attemptApart(verification.timeout, [&] { return inNameOf(name, artefact, runWatched()); }));
    if (!last.failure)
      stepped.outputs = llvm::ArrayRef(last.results).drop_front(watchedValues().size()).vec();
    return Error::success();
  }

  /// After a breakdown, each partition gets what the earlier ones should have given.
  Error checkPartitions() {
    localise::PartitionedRun followed{*cut, evidence.options, verification.threads, stepped};
    put(followed.actual, cut->inputs, evidence.inputs);
    put(followed.actual, watchedValues(), last.results);
    followed.takeOutputs();
    const Subject subject{*plugin, evidence.options, *diagnosis.pluginTolerance, verification.threads,
                          verification.timeout};
    for (const Partition &partition : cut->partitions) {
      const std::optional<Tensors> results = TENON_TRY(
          partition.onTarget
              ? checkPartition(subject, partition.graph, pick(followed.actual, partition.inputs),
                               last.failure ? Tensors() : pick(followed.actual, partition.outputs), stepped)
              : followed.checkOnCpu(partition));
      if (!results || (last.failure && stepped.fault))
        break;
      put(followed.actual, partition.outputs, *results);
    }
    diagnosis.steps = stepped.steps;
    return Error::success();
  }

  Error explainBreakdown() {
    if (!last.failure) {
      diagnosis.reason = "the plug-in broke down";
      return Error::success();
    }
    diagnosis.reason =
        fmt::format("when the model is {}, {}", hasRun ? "run" : "compiled", last.describeFailure());
    if (stepped.fault)
      return Error::success();
    // Every partition compiles alone, so it is Tenon that does not.
    if (!last.died || !hasRun || diagnosis.placement->partitionsOnTarget == 0)
      return makeError(last.failure->blame, last.failure->message);
    stepped.fault =
        Cause{.part = Cause::Part::Plugin,
              .kind = Cause::Kind::Fault,
              .explanation = cut ? "No partition of the plug-in does so alone. It may damage memory "
                                   "or keep state between them; --target cpu checks the rest."
                                 : "To find the operation, verify the model itself."};
    return Error::success();
  }

  Expected<std::vector<ModelValue>> askJudge() const {
    if (verification.judge == Judge::Expected)
      return verification.expected;
    if (verification.judge == Judge::OnnxRuntime)
      return runInOnnxRuntime(verification.source, signature, verification.inputs);
    // A tuning's knobs change what is to be computed.
    const Graph exact =
        TENON_TRY(graph && graph->approximation() ? Graph::load(verification.source, evidence.options)
                                                  : localise::importForInputs(verification));
    return localise::interpret(exact, evidence.inputs);
  }

  Error judge() {
    const std::vector<Port> ports = portsOf(signature.outputs);
    evidence.actual = TENON_TRY(putTogether(ports, stepped.outputs));
    evidence.expected = TENON_TRY(askJudge());
    const PairedOutputs pairs = TENON_TRY(pairOutputs(ports, evidence.actual, evidence.expected));
    const Placement &placement = *diagnosis.placement;
    const compare::Tolerance &tolerance = *diagnosis.pluginTolerance;
    compare::SetComparison verdict = judgeOutputs(pairs, evidence.limits);
    // The CPU's nodes are not held to a plug-in's tolerance if that is the tighter.
    if (placement.partitionsOnTarget > 0) {
      evidence.limits.given = {tolerance.absolute, tolerance.relative};
      if (compare::SetComparison own = judgeOutputs(pairs, evidence.limits);
          own.passed || !verdict.passed || placement.nodesOnCpu == 0)
        verdict = std::move(own);
    }
    diagnosis.takeVerdict(verdict, pairs.names);
    return Error::success();
  }

  void noteWhatWasLetPass() {
    const auto beyond = llvm::count_if(
        stepped.steps, [](const StepCheck &step) { return step.passed && step.shareOfBound > 1; });
    if (beyond > 0)
      diagnosis.notes.push_back(fmt::format("rounding to {} takes {} of the operations beyond the tolerance",
                                            plugin->table->format.name, beyond));
    if (!diagnosis.placement || diagnosis.placement->partitionsOnTarget > 0)
      return;
    const std::string idle = "the plug-in ran nothing, so this check says nothing about it";
    if (verification.expectsOffload && diagnosis.passed) {
      diagnosis.passed = false;
      diagnosis.reason = idle;
    } else {
      diagnosis.notes.push_back(idle);
    }
  }

  Error explain() {
    if (stepped.fault) {
      diagnosis.cause = stepped.fault;
      if (std::exchange(diagnosis.passed, false))
        diagnosis.reason = "the outputs are within their limits, but a fault was found on the way to them";
    } else if (cut && (!diagnosis.passed || verification.alwaysCheckPasses)) {
      if (verification.judge == Judge::Reference)
        evidence.expected.clear();
      evidence.stepped = stepped;
      TENON_CHECK(localise::findCause(evidence, diagnosis));
    }
    noteWhatWasLetPass();
    return Error::success();
  }

  const Verification &verification;
  localise::Evidence evidence;
  Diagnosis diagnosis;
  std::string artefact;
  std::unique_ptr<TemporaryFolder> folder;
  std::optional<plugin::Plugin> plugin;
  Signature signature;
  std::optional<Graph> graph;
  std::optional<Partitioning> cut;
  /// Of compiling the whole model, and once `hasRun`, of running it.
  Attempt last;
  bool hasRun = false;
  localise::SteppedRun stepped;
};

} // namespace

bool isForPlugin(const Verification &verification) {
  if (verification.artefact.empty())
    return plugin::isPluginPath(verification.options.target);
  const auto description = llvm::expectedToOptional(describeArtefact(verification.artefact));
  const std::optional<Replay> replay = description ? recordedReplay(description->metadata) : std::nullopt;
  return replay && plugin::isPluginPath(replay->options.target);
}

Expected<Diagnosis> verifyOnPlugin(const Verification &verification) {
  return PluginVerifier(verification).run();
}

Expected<std::string> findPluginOf(const std::string &artefact) {
  const auto all = nlohmann::json::parse(TENON_TRY(describeArtefact(artefact)).metadata, nullptr, false);
  auto recorded = [&](const char *pointer) {
    const nlohmann::json::json_pointer where(pointer);
    return all.contains(where) && all[where].is_string() ? all[where].get<std::string>() : "";
  };
  tenon_plugin_library library;
  TENON_CHECK(withContext(
      toError(tenon_plugin_find(recorded("/plugin/name").c_str(), recorded("/plugin/version").c_str(),
                                recorded("/plugin/file").c_str(), artefact.c_str(), &library)),
      artefact));
  return library.path;
}

Expected<compare::Tolerance> pluginTolerance(const CompileOptions &options, const GivenLimits &given) {
  return toleranceOf(TENON_TRY(plugin::Plugin::open(options)), given);
}

} // namespace tenon
