// Runs a compiled model that uses the NVDLA, and judges each of its partitions on the inputs that it had.
#pragma once

#include "driver/Executable.h"
#include "driver/Partitioning.h"
#include "verify/localise/Stepping.h"

namespace tenon::nvdla_check {

struct Subject {
  /// An artefact or a loadable, which has not run yet, and its metadata.
  Executable &executable;
  const std::string &metadata;
  /// What it was compiled from.
  const Partitioning &cut;
  const CompileOptions &options;
  /// What it takes, and what the model does. They differ if preprocessing is folded in.
  llvm::ArrayRef<Tensor> rawInputs, inputs;
  int threads;
  bool calibratedOnInputs;
};

struct CheckedPartitions {
  localise::SteppedRun run;
  /// The interpreter's outputs, with each value that the device stores rounded as it is there. Empty if that
  /// run fails.
  std::vector<Tensor> rounded;
  std::vector<std::string> notes;
};

Expected<CheckedPartitions> checkPartitions(const Subject &subject);

} // namespace tenon::nvdla_check
