// Judges each layer of a loadable on the inputs that it really had.
//
// A layer is what lies between the values that the device stores, however many operations that takes.
#pragma once

#include "driver/Folding.h"
#include "verify/localise/Stepping.h"
#include "verify/nvdla/StoredTensors.h"

namespace tenon::nvdla_check {

struct SteppedPartition {
  mlir::func::FuncOp function;
  const StoredRun &stored;
  bool isInt8;
  /// What it was given.
  llvm::ArrayRef<Tensor> inputs;
  Folding folding;
};

/// Appends a step to `run` for each layer, and notes on inputs that the ranges do not suit.
Error checkLayers(const SteppedPartition &partition, localise::SteppedRun &run,
                  std::vector<std::string> &notes);

/// The interpreter's outputs on `inputs`, with each stored value rounded as the device rounds it. It fills in
/// how far the steps from `firstStep` on have drifted from that run.
Expected<std::vector<Tensor>> runRounded(const SteppedPartition &partition, llvm::ArrayRef<Tensor> inputs,
                                         localise::SteppedRun &run, size_t firstStep);

/// For int8 calibrated on these very inputs. Finds the first output that is further from the unrounded
/// one than the best scales would put it, which the layers' own checks take on trust.
Expected<std::optional<Cause>> checkScales(const SteppedPartition &partition);

} // namespace tenon::nvdla_check
