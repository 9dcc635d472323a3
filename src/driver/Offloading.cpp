#include "driver/Offloading.h"

#include "driver/Assembly.h"
#include "driver/Loadable.h"
#include "driver/NvdlaSetUp.h"
#include "driver/Passes.h"
#include "driver/Plugins.h"
#include "ir/WholeLayer.h"
#include "targets/cpu/machine/Machine.h"
#include "targets/plugin/Plugin.h"

namespace tenon {
namespace {

Expected<CompiledPartition> compileOnCpu(Graph &graph, const CompileOptions &options) {
  const std::unique_ptr<Target> target = TENON_TRY(createTarget(options));
  if (const std::vector<std::string> declined = declinedOperations(graph, *target); !declined.empty())
    return badInput("the CPU cannot run\n  {}", fmt::join(declined, "\n  "));
  TENON_CHECK(runPassesOnWhole(graph, options));
  return target->compile(graph.function(), Stage::Artefact);
}

/// Each output has at least the target's precision, if the target runs anything.
std::vector<InnerRounding> coarsened(std::vector<InnerRounding> roundings, const Placement &placement,
                                     const CompileOptions &options) {
  if (placement.partitionsOnTarget != 0)
    for (InnerRounding &rounding : roundings)
      rounding = std::max(rounding,
                          options.precision == "int8" ? InnerRounding::Requantised : InnerRounding::Float16);
  return roundings;
}

/// `setUp` is empty for a plug-in.
Expected<CompiledPartition> compilePartition(Partition &partition, const std::optional<NvdlaSetUp> &setUp,
                                             const CompileOptions &options) {
  if (!partition.onTarget)
    return compileOnCpu(partition.graph, fallbackOptions(options));
  return setUp ? setUp->compile(partition)
               : TENON_TRY(createTarget(options))->compile(partition.graph.function(), Stage::Artefact);
}

Error writeCut(const Graph &graph, Partitioning &cut, const std::optional<NvdlaSetUp> &setUp,
               const Replay &replay, const std::string &outputPath) {
  const CompileOptions &options = replay.options;
  TENON_CHECK(withContext(checkFallbacks(cut.placement, options, packagingFor(outputPath)), graph.name()));
  if (setUp)
    TENON_CHECK(withContext(setUp->check(cut), graph.name()));
  std::vector<CompiledPartition> compiled;
  for (Partition &partition : cut.partitions) {
    Expected<CompiledPartition> code = compilePartition(partition, setUp, options);
    if (!code)
      return withContext(code.takeError(), graph.name());
    compiled.push_back(std::move(*code));
  }
  if (packagingFor(outputPath) == Packaging::Bare)
    return writeLoadable(compiled.front().image.code, describeCompilation(compiled, replay, cut.placement),
                         outputPath);
  ArtefactImage image = assemble(graph, cut, std::move(compiled), replay);
  if (image.architecture.empty())
    image.architecture = TENON_TRY(cpu::Machine::named(options.cpu)).architecture;
  return writeArtefact(image, outputPath);
}

} // namespace

Packaging packagingFor(std::string_view outputPath) {
  return llvm::StringRef(outputPath).ends_with_insensitive(".nvdla") ? Packaging::Bare : Packaging::Artefact;
}

Error checkFallbacks(const Placement &placement, const CompileOptions &options, Packaging packaging) {
  if (placement.fallbacks.empty() || (options.fallback && packaging == Packaging::Artefact))
    return Error::success();
  return badInput("the {} target cannot run\n  {}\n{}", isPlugin(options) ? placement.target : options.target,
                  fmt::join(llvm::map_range(placement.fallbacks, std::mem_fn(&Fallback::describe)), "\n  "),
                  packaging == Packaging::Bare
                      ? "A .nvdla file holds no CPU code. Write a .so file, and the CPU will run these nodes."
                      : "Without --no-fallback, the CPU would run these nodes.");
}

Expected<Partitioning> partitionFor(Graph &graph, const CompileOptions &options, Packaging packaging) {
  TENON_CHECK(runPassesOnWhole(graph, options));
  Partitioning cut = partition(graph, *TENON_TRY(createTarget(options)), packaging);
  cut.placement.target = isPlugin(options) ? TENON_TRY(plugin::Plugin::open(options)).table->name
                                           : nvdlaConfigurationOf(options);
  for (Partition &part : cut.partitions)
    if (!part.onTarget) {
      part.originals.clear();
      tn::openLayers(part.graph.function());
    }
  return cut;
}

Expected<Placement> compileOffloaded(Graph &graph, const CompileOptions &options, Stage stage,
                                     const std::string &outputPath) {
  if (stage != Stage::Artefact)
    return badInput("the {} target has no such form; use --emit ir, or inspect the compiled file",
                    options.target);
  TENON_CHECK(graph.approximate(options));
  std::optional<NvdlaSetUp> setUp;
  if (!isPlugin(options))
    setUp.emplace(TENON_TRY(NvdlaSetUp::create(graph, options)));
  const std::vector<InnerRounding> roundings = innerRoundings(graph, "fp32");
  Partitioning cut = TENON_TRY(partitionFor(graph, options, packagingFor(outputPath)));
  Replay replay{options, fingerprintOf(graph), coarsened(roundings, cut.placement, options)};
  replay.options.approximation = graph.approximation();
  if (setUp)
    replay.options.config = cut.placement.target;
  else
    replay.options.target = TENON_TRY(plugin::Plugin::open(options)).path;
  TENON_CHECK(writeCut(graph, cut, setUp, replay, outputPath));
  return cut.placement;
}

} // namespace tenon
