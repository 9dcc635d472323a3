#include "driver/Compilation.h"

#include "driver/Approximating.h"
#include "driver/Replay.h"
#include "ir/Symbols.h"
#include "targets/cpu/CpuTarget.h"
#include "transforms/Passes.h"

#include <mlir/Pass/Pass.h>
#include <mlir/Pass/PassInstrumentation.h>
#include <mlir/Transforms/Passes.h>

namespace tenon {
namespace {

constexpr int highestLevel = 3;

/// The passes that suit every target.
void addCommonPasses(mlir::OpPassManager &passes, int level) {
  if (level == 0)
    return;
  passes.addPass(transforms::createSimplify());
  passes.addPass(transforms::createFoldConstants());
  passes.addPass(mlir::createCSEPass());
  passes.addPass(transforms::createFoldBatchNorm());
}

class PassWatcher : public mlir::PassInstrumentation {
public:
  /// `last` also collects the diagnostics.
  PassWatcher(FinishedPass &last, llvm::function_ref<void(const FinishedPass &)> afterEach)
      : last(last), afterEach(afterEach) {}

  void runBeforePass(mlir::Pass *pass, mlir::Operation * /*function*/) override {
    last = {pass->getArgument().str()};
  }

  void runAfterPass(mlir::Pass * /*pass*/, mlir::Operation * /*function*/) override {
    if (afterEach)
      afterEach({last.name});
  }

  void runAfterPassFailed(mlir::Pass * /*pass*/, mlir::Operation * /*function*/) override {
    last.failure = last.failure.value_or("it gave no reason");
    if (afterEach)
      afterEach(last);
  }

private:
  FinishedPass &last;
  llvm::function_ref<void(const FinishedPass &)> afterEach;
};

Error writeIr(const Graph &graph, const std::string &path) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  graph.module().print(stream, mlir::OpPrintingFlags().enableDebugInfo());
  return writeFile(path, text);
}

/// An artefact in which one partition computes everything.
ArtefactImage assemble(const Graph &graph, CompiledPartition partition, Replay replay) {
  replay.options.approximation = graph.approximation();
  const CompileOptions &options = replay.options;
  const Signature signature = graph.signature();
  ArtefactImage image{partition.architecture, partition.cpuFeatures, signature.symbolNames};
  for (auto require : graph.function().getOps<tn::RequireOp>())
    if (tn::isPrecondition(require, std::ssize(signature.symbolNames)))
      for (const Dim &expression : require.getExpressions().getValues())
        image.requirements.push_back({expression, require.getZero(), require.getMessage().str()});
  auto addValues = [&](const std::vector<ValueInfo> &values, std::vector<uint32_t> &numbers) {
    for (const ValueInfo &value : values) {
      numbers.push_back(image.values.size());
      image.values.push_back(value);
    }
  };
  addValues(signature.inputs, image.inputs);
  addValues(signature.outputs, image.outputs);
  partition.image.inputs = image.inputs;
  partition.image.outputs = image.outputs;
  image.partitions.push_back(std::move(partition.image));

  const nlohmann::ordered_json metadata{
      {"version", 1},
      {"compiler", TENON_VERSION},
      {"target", options.target},
      {"precision", options.precision},
      {"optimisation_level", options.optimisationLevel},
      {"replay", describeReplay(replay)},
      {"partitions", nlohmann::ordered_json::array({std::move(partition.record)})}};
  // Node names need not be valid UTF-8.
  image.metadata = metadata.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return image;
}

Error compileFile(const std::string &modelPath, const std::string &outputPath,
                  const CompileOptions &options) {
  Graph graph = TENON_TRY(Graph::load(modelPath, options));
  return compileGraph(graph, options, Stage::Artefact, outputPath);
}

} // namespace

Error checkOptions(const CompileOptions &options) {
  if (options.target != "cpu" && options.target != "reference")
    return badInput("unknown target '{}'; choose cpu or reference", options.target);
  if (options.precision != "fp32" && options.precision != "fp16" && options.precision != "int8" &&
      (options.precision != "bf16" || options.target != "cpu"))
    return badInput("the {} target has no precision '{}'; choose {}", options.target, options.precision,
                    options.target == "cpu" ? "fp32, bf16, fp16 or int8" : "fp32, fp16 or int8");
  if (options.optimisationLevel < 0 || options.optimisationLevel > highestLevel)
    return badInput("there is no -O{}; choose -O0 to -O{}", options.optimisationLevel, highestLevel);
  return createTarget(options).takeError();
}

Expected<std::unique_ptr<Target>> createTarget(const CompileOptions &options) {
  cpu::Machine machine = TENON_TRY(cpu::Machine::named(options.cpu));
  if (!options.tileFor.empty())
    machine.vectors = TENON_TRY(cpu::VectorUnit::named(options.tileFor));
  const bool isTuned = options.approximation || !options.tuning.empty();
  const auto knobs = isTuned ? TENON_TRY(resolveApproximation(options)) : nullptr;
  return cpu::createCpuTarget(std::move(machine),
                              {options.optimisationLevel, options.winograd, options.precision == "bf16",
                               knobs && knobs->uses(Precision::Bf16)});
}

std::vector<std::string> declinedOperations(const Graph &graph, const Target &target) {
  std::vector<std::string> lines;
  graph.function().walk([&](mlir::Operation *op) {
    if (const std::optional<std::string> reason = target.declines(op))
      lines.push_back(fmt::format("{}: {}", tn::describeSource(op), *reason));
  });
  return lines;
}

Error runPasses(Graph &graph, const CompileOptions &options,
                llvm::function_ref<void(const FinishedPass &)> afterEach) {
  const std::unique_ptr<Target> target = TENON_TRY(createTarget(options));
  mlir::MLIRContext *context = graph.module().getContext();
  mlir::PassManager manager(context, mlir::func::FuncOp::getOperationName());
  addCommonPasses(manager, options.optimisationLevel);
  target->addPasses(manager);
  FinishedPass last;
  manager.addInstrumentation(std::make_unique<PassWatcher>(last, afterEach));
  const mlir::ScopedDiagnosticHandler handler(context, [&](mlir::Diagnostic &diagnostic) {
    if (last.failure)
      return;
    last.failure = diagnostic.str();
    last.nodes = tn::sourceNodes(diagnostic.getLocation());
  });
  if (mlir::failed(manager.run(graph.function())))
    return internalFault("{}: the pass {} failed: {}", graph.name(), last.name, last.failure.value_or(""));
  return Error::success();
}

Error compileGraph(Graph &graph, const CompileOptions &options, Stage stage, const std::string &outputPath) {
  TENON_CHECK(checkOptions(options));
  if (options.target == "reference") {
    if (stage != Stage::Ir)
      return badInput(
          "the reference target interprets a model and writes no artefact; use it with run, verify "
          "or bench, or add --emit ir");
    return writeIr(graph, outputPath);
  }
  const std::unique_ptr<Target> target = TENON_TRY(createTarget(options));
  if (const std::vector<std::string> declined = declinedOperations(graph, *target); !declined.empty())
    return badInput("{}: the {} target cannot run\n  {}", graph.name(), options.target,
                    fmt::join(declined, "\n  "));
  const std::vector<InnerRounding> roundings = innerRoundings(graph, options.precision);
  TENON_CHECK(runPasses(graph, options));
  if (stage == Stage::Ir)
    return writeIr(graph, outputPath);

  Expected<CompiledPartition> partition = target->compile(graph.function(), stage);
  if (!partition)
    return withContext(partition.takeError(), graph.name());
  if (stage != Stage::Artefact)
    return writeFile(outputPath, partition->image.code);
  return writeArtefact(assemble(graph, std::move(*partition), {options, fingerprintOf(graph), roundings}),
                       outputPath);
}

std::optional<CompileError> compile(const std::string &modelPath, const std::string &outputPath,
                                    const CompileOptions &options) {
  Error error = compileFile(modelPath, outputPath, options);
  if (!error)
    return std::nullopt;
  const Failure failure = takeFailure(std::move(error));
  return CompileError{failure.blame == Blame::Tenon, failure.message};
}

} // namespace tenon
