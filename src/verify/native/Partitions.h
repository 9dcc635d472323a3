// Follows the values that the partitions of an artefact pass on, and judges the CPU's partitions on them.
#pragma once

#include "driver/Executable.h"
#include "driver/Partitioning.h"
#include "verify/localise/Stepping.h"

namespace tenon::localise {

/// Tensors by their numbers in a partitioning.
using Passed = std::map<uint32_t, Tensor>;

std::vector<Tensor> pick(const Passed &values, llvm::ArrayRef<uint32_t> numbers);
/// Those that are there already stay.
void put(Passed &values, llvm::ArrayRef<uint32_t> numbers, llvm::ArrayRef<Tensor> tensors);

/// Runs once and gives the outputs. `actual` gets whatever goes into or out of an artefact's partition on
/// the target, which must run as one step.
Expected<std::vector<Tensor>> runAndWatch(Executable &executable, const Partitioning &cut,
                                          llvm::ArrayRef<Tensor> inputs, Passed &actual);

struct PartitionedRun {
  const Partitioning &cut;
  const CompileOptions &options;
  int threads;
  /// Gets the steps and the causes.
  SteppedRun &run;
  /// What the compiled model passed on.
  Passed actual;

  /// Adds `run.outputs` to `actual`.
  void takeOutputs();
  /// Gives the interpreter's results, which stand for those that were not seen. There are none if it cannot
  /// run, as when rounding on the target has pushed an index out of range.
  Expected<std::optional<std::vector<Tensor>>> checkOnCpu(const Partition &partition);
  /// For a value that is wrong though what computes it is right.
  void blamePassing(const Partition &partition, uint32_t number, const Tensor &wanted,
                    std::string explanation);

private:
  Error examine(const Partition &partition, uint32_t number, const Tensor &wanted);
};

} // namespace tenon::localise
