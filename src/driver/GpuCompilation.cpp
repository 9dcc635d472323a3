#include "driver/GpuCompilation.h"

#include "driver/Assembly.h"
#include "driver/Gpu.h"
#include "driver/Offloading.h"
#include "driver/Sides.h"
#include "targets/cpu/machine/Machine.h"

namespace tenon {
namespace {

class GpuCompilation {
public:
  GpuCompilation(Graph &graph, const CompileOptions &options) : graph(graph), options(options) {}

  Error place(AfterPass afterEach) {
    gpu = TENON_TRY(createTarget(options));
    cpu = TENON_TRY(createTarget(fallbackOptions(options)));
    TENON_CHECK(runPassList(
        graph, [&](mlir::OpPassManager &passes) { addCommonPasses(passes, options.optimisationLevel); },
        afterEach));
    if (llvm::any_of(graph.function().front(), [&](mlir::Operation &op) { return gpu->declines(&op); })) {
      placement = cut.emplace(partition(graph, *gpu, Packaging::Artefact)).placement;
      cut->placement.target = options.target;
    } else {
      placement = Sides(graph.function(), *gpu).placement();
      placement.partitionsOnTarget = 1;
    }
    placement.target = options.target;
    return Error::success();
  }

  Error runOwnPasses(AfterPass afterEach) {
    if (!cut)
      return runPassesOf(*gpu, graph, afterEach);
    auto showWhole = [&](const FinishedPass &pass) {
      if (!pass.failure)
        rejoin(*cut, graph);
      afterEach(pass);
    };
    for (const Partition &part : cut->partitions) {
      if (const std::vector<std::string> declined = declinedOperations(part.graph, *cpu);
          !part.onTarget && !declined.empty())
        return badInput("{}: the CPU cannot run\n  {}", graph.name(), fmt::join(declined, "\n  "));
      TENON_CHECK(runPassesOf(targetOf(part), part.graph, afterEach ? AfterPass(showWhole) : AfterPass()));
    }
    rejoin(*cut, graph);
    return Error::success();
  }

  Expected<Replay> prepare() {
    std::vector<InnerRounding> roundings = innerRoundings(graph, productPrecisionOf(options));
    TENON_CHECK(place({}));
    TENON_CHECK(withContext(checkFallbacks(placement, options, Packaging::Artefact), graph.name()));
    TENON_CHECK(runOwnPasses({}));
    // In 16 bits, the passes round what one kernel leaves for the next.
    if (options.precision == "fp16" || options.precision == "bf16")
      llvm::transform(llvm::zip(roundings, innerRoundings(graph, options.precision)), roundings.begin(),
                      [](auto pair) { return std::max(std::get<0>(pair), std::get<1>(pair)); });
    Replay replay{options, fingerprintOf(graph), roundings};
    replay.options.approximation = graph.approximation();
    return replay;
  }

  Error writeStage(Stage stage, const std::string &outputPath) const {
    if (placement.partitionsOnTarget != 1)
      return badInput("{}: --emit writes one GPU partition, and this model has {}", graph.name(),
                      placement.partitionsOnTarget);
    const Graph &onGpu = cut ? std::ranges::find(cut->partitions, true, &Partition::onTarget)->graph : graph;
    return writeFile(outputPath, TENON_TRY(compilePart(*gpu, onGpu, stage)).image.code);
  }

  Expected<ArtefactImage> compile(const Replay &replay) const {
    if (!cut)
      return assemble(graph, TENON_TRY(compilePart(*gpu, graph, Stage::Artefact)), replay, placement);
    std::vector<CompiledPartition> compiled;
    for (const Partition &part : cut->partitions)
      compiled.push_back(TENON_TRY(compilePart(targetOf(part), part.graph, Stage::Artefact)));
    return assemble(graph, *cut, std::move(compiled), replay);
  }

  Placement placement;

private:
  const Target &targetOf(const Partition &part) const { return part.onTarget ? *gpu : *cpu; }

  static Error runPassesOf(const Target &target, const Graph &part, AfterPass afterEach) {
    return runPassList(part, [&](mlir::OpPassManager &passes) { target.addPasses(passes); }, afterEach);
  }

  static Expected<CompiledPartition> compilePart(const Target &target, const Graph &part, Stage stage) {
    Expected<CompiledPartition> compiled = target.compile(part.function(), stage);
    if (!compiled)
      return withContext(compiled.takeError(), part.name());
    return compiled;
  }

  Graph &graph;
  const CompileOptions &options;
  std::unique_ptr<Target> gpu, cpu;
  /// Nothing if the GPU takes every operation.
  std::optional<Partitioning> cut;
};

} // namespace

Error runGpuPasses(Graph &graph, const CompileOptions &options, AfterPass afterEach) {
  GpuCompilation compilation(graph, options);
  TENON_CHECK(compilation.place(afterEach));
  return compilation.runOwnPasses(afterEach);
}

Expected<Placement> placeOnGpu(Graph &graph, const CompileOptions &options) {
  GpuCompilation compilation(graph, options);
  TENON_CHECK(compilation.place({}));
  return compilation.placement;
}

Expected<Replay> prepareForGpu(Graph &graph, const CompileOptions &options) {
  return GpuCompilation(graph, options).prepare();
}

Expected<Placement> compileForGpu(Graph &graph, const CompileOptions &options, Stage stage,
                                  const std::string &outputPath) {
  GpuCompilation compilation(graph, options);
  const Replay replay = TENON_TRY(compilation.prepare());
  if (stage != Stage::Artefact) {
    TENON_CHECK(stage == Stage::Ir ? writeIr(graph, outputPath) : compilation.writeStage(stage, outputPath));
    return compilation.placement;
  }
  ArtefactImage image = TENON_TRY(compilation.compile(replay));
  if (image.architecture.empty())
    image.architecture = TENON_TRY(cpu::Machine::named(options.cpu)).architecture;
  TENON_CHECK(writeArtefact(image, outputPath));
  return compilation.placement;
}

} // namespace tenon
