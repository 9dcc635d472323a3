#include "driver/Compilation.h"

#include "driver/Approximating.h"
#include "driver/Assembly.h"
#include "driver/Offloading.h"
#include "targets/cpu/CpuTarget.h"
#include "targets/nvdla/NvdlaTarget.h"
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

/// Keeps `cse` from merging operations of different source nodes while it lives. A calibrated range is found
/// by an operation's node, so a merged one would get the other's range.
class NodesKeptApart {
public:
  explicit NodesKeptApart(mlir::func::FuncOp function) : function(function) {
    for (mlir::Operation &op : function.front().without_terminator())
      if (!mlir::isa<tn::ConstantOp>(op))
        op.setDiscardableAttr(tag, mlir::LocationAttr(op.getLoc()));
  }
  NodesKeptApart(const NodesKeptApart &) = delete;
  NodesKeptApart &operator=(const NodesKeptApart &) = delete;
  ~NodesKeptApart() {
    function.walk([](mlir::Operation *op) { op->removeDiscardableAttr(tag); });
  }

private:
  static constexpr llvm::StringLiteral tag = "tn.node";
  mlir::func::FuncOp function;
};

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

Error compileFile(const std::string &modelPath, const std::string &outputPath,
                  const CompileOptions &options) {
  Graph graph = TENON_TRY(Graph::load(modelPath, options));
  return compileGraph(graph, options, Stage::Artefact, outputPath);
}

Error checkNvdlaOptions(const CompileOptions &options) {
  if (!options.tuning.empty())
    return badInput("a tuning file is for the CPU; for the nvdla target, give --precision and --calibration");
  if (options.precision != "int8" && !options.calibration.empty())
    return badInput("--calibration gives the ranges for int8, but the precision is {}", options.precision);
  if (options.calibration == ownInputs &&
      (options.targetOptions.contains("fold-mean") || options.targetOptions.contains("fold-std")))
    return badInput("--calibration {} does not preprocess them; with --fold-mean or --fold-std, give a table",
                    ownInputs);
  TENON_CHECK(createTarget(options).takeError());
  return checkOptions(fallbackOptions(options));
}

} // namespace

Error checkOptions(const CompileOptions &options) {
  if (options.target == "nvdla")
    return checkNvdlaOptions(options);
  if (options.target != "cpu" && options.target != "reference")
    return badInput("unknown target '{}'; choose cpu, nvdla or reference", options.target);
  if (!options.config.empty() || !options.targetOptions.empty())
    return badInput("--{} needs --target nvdla",
                    options.config.empty() ? options.targetOptions.begin()->first : "config");
  if (options.precision != "fp32" && options.precision != "fp16" && options.precision != "int8" &&
      (options.precision != "bf16" || options.target != "cpu"))
    return badInput("the {} target has no precision '{}'; choose {}", options.target, options.precision,
                    options.target == "cpu" ? "fp32, bf16, fp16 or int8" : "fp32, fp16 or int8");
  if (options.optimisationLevel < 0 || options.optimisationLevel > highestLevel)
    return badInput("there is no -O{}; choose -O0 to -O{}", options.optimisationLevel, highestLevel);
  return createTarget(options).takeError();
}

Expected<std::unique_ptr<Target>> createTarget(const CompileOptions &options) {
  if (options.target == "nvdla")
    return nvdla::createNvdlaTarget(options);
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
  std::optional<NodesKeptApart> apart;
  if (isOffloading(options) && graph.approximation() && !graph.approximation()->table.entries.empty())
    apart.emplace(graph.function());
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

Error writeIr(const Graph &graph, const std::string &path) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  graph.module().print(stream, mlir::OpPrintingFlags().enableDebugInfo());
  return writeFile(path, text);
}

Error compileGraph(Graph &graph, const CompileOptions &options, Stage stage, const std::string &outputPath,
                   Placement *placement) {
  TENON_CHECK(checkOptions(options));
  if (isOffloading(options) && stage != Stage::Ir) {
    const Placement chosen = TENON_TRY(compileOffloaded(graph, options, stage, outputPath));
    if (placement)
      *placement = chosen;
    return Error::success();
  }
  if (stage == Stage::Artefact && packagingFor(outputPath) == Packaging::Bare)
    return badInput("{}: a .nvdla file needs --target nvdla", outputPath);
  if (options.target == "reference") {
    if (stage != Stage::Ir)
      return badInput(
          "the reference target interprets a model and writes no artefact; use it with run, verify "
          "or bench, or add --emit ir");
    return writeIr(graph, outputPath);
  }
  const std::unique_ptr<Target> target = TENON_TRY(createTarget(options));
  if (const std::vector<std::string> declined = declinedOperations(graph, *target);
      !declined.empty() && !isOffloading(options))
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
