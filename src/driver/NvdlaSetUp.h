// What the NVDLA target needs from the driver: fixed shapes, and the ranges of each partition's values.
#pragma once

#include "approximate/Ranges.h"
#include "driver/Partitioning.h"

namespace tenon {

/// `options.config`, or the usual one for the precision.
std::string nvdlaConfigurationOf(const CompileOptions &options);

class NvdlaSetUp {
public:
  /// `graph` is as imported. Both arguments must outlive the result.
  static Expected<NvdlaSetUp> create(const Graph &graph, const CompileOptions &options);

  /// Fails if an option changes what the model's inputs mean, and one goes anywhere but to one loadable.
  Error check(const Partitioning &cut) const;
  Expected<CompiledPartition> compile(const Partition &partition) const;

private:
  explicit NvdlaSetUp(const CompileOptions &options) : options(options) {}

  const CompileOptions &options;
  std::optional<Ranges> ranges;
};

} // namespace tenon
