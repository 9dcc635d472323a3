#include "driver/NvdlaSetUp.h"

#include "approximate/Approximation.h"
#include "driver/Folding.h"
#include "support/Planted.h"
#include "targets/nvdla/NvdlaTarget.h"
#include "targets/nvdla/recognise/QuantisedRange.h"

namespace tenon {

std::string nvdlaConfigurationOf(const CompileOptions &options) {
  if (!options.config.empty())
    return options.config;
  return options.precision == "int8" ? "nv_small" : "nv_full";
}

Expected<NvdlaSetUp> NvdlaSetUp::create(const Graph &graph, const CompileOptions &options) {
  NvdlaSetUp setUp(options);
  const auto &approximation = graph.approximation();
  if (approximation && !approximation->table.entries.empty())
    setUp.ranges = TENON_TRY(Ranges::match(graph.function(), approximation->table));
  return setUp;
}

Error NvdlaSetUp::check(const Partitioning &cut) const {
  if (foldingOf(options).empty())
    return Error::success();
  if (cut.inputs.size() > 1)
    return badInput("preprocessing can be folded only into a model with one input");
  for (const Partition &partition : cut.partitions)
    for (const uint32_t value : partition.inputs)
      if (!partition.onTarget && value < cut.inputs.size())
        return badInput(
            "--fold-mean and --fold-std need the NVDLA to read the inputs, but the CPU reads '{}'",
            cut.values[value].name);
  return Error::success();
}

Expected<CompiledPartition> NvdlaSetUp::compile(const Partition &partition) const {
  const auto rangeOf = [&](mlir::Value value) -> std::optional<Range> {
    const mlir::Value original = partition.originals.lookup(value);
    if (!original)
      return std::nullopt;
    if (planted("unit-scales"))
      return Range::ofScale(1);
    // The target cannot see the quantisation of a value that another partition computes.
    if (mlir::isa<mlir::BlockArgument>(value))
      if (const std::optional<Range> given = nvdla::quantisedRange(original))
        return given;
    if (!ranges || !ranges->canHaveRange(original))
      return std::nullopt;
    return llvm::expectedToOptional(ranges->of(original));
  };
  return TENON_TRY(nvdla::createNvdlaTarget(options, rangeOf))
      ->compile(partition.graph.function(), Stage::Artefact);
}

} // namespace tenon
