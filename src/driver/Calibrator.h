// Finds the ranges of a model's layers by running it, compiled for this CPU, on samples.
#pragma once

#include "approximate/Calibration.h"
#include "approximate/Histogram.h"
#include "driver/Executable.h"
#include "support/ModelValue.h"

namespace tenon {

class Calibrator {
public:
  /// `graph` is as imported, with no approximation. With `threads` 0, it uses every CPU that it may.
  static Expected<Calibrator> create(Graph graph, const RangeMethod &method, int threads);

  /// Runs one batch. Only statistics are kept.
  Error observe(llvm::ArrayRef<Tensor> inputs);
  /// The ranges so far. Its count of samples is left for the caller.
  CalibrationTable table() const;

private:
  Calibrator() = default;
  Error bind(llvm::ArrayRef<Tensor> inputs);

  RangeMethod method;
  std::unique_ptr<Executable> exposed;
  /// Copies of the inputs, which later batches of the same shapes overwrite.
  std::vector<Tensor> bound;
  /// For each layer.
  std::vector<CalibrationEntry> entries;
  std::vector<Histogram> histograms;
  /// For each output of `exposed`, its layer.
  std::vector<size_t> layerOfOutput;
};

/// `options`, with min-max ranges from `runs` if they ask for int8 and give no table. `graph` is as imported.
Expected<CompileOptions> calibratedOn(Graph graph, llvm::ArrayRef<std::vector<Tensor>> runs,
                                      CompileOptions options);
/// Whether `calibratedOn` would change them.
bool lacksRanges(const CompileOptions &options);

/// The same, but only if they say `--calibration inputs`.
Expected<CompileOptions> calibratedIfAsked(const std::string &model,
                                           llvm::ArrayRef<std::vector<ModelValue>> runs,
                                           const CompileOptions &options);

} // namespace tenon
