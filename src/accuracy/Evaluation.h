// Runs a classifier on a data set, and keeps what it said of each sample.
#pragma once

#include "data/DataSet.h"
#include "driver/Executable.h"

#include <functional>

namespace tenon {

/// The inputs of `model`, a source or an artefact, with the shapes that `options` fixes. Compiles nothing.
Expected<std::vector<ValueInfo>> inputsOfModel(const std::string &model, const CompileOptions &options);

/// Opens the data for the inputs of `model`, a source or an artefact. Fixes in `options` the shapes that the
/// model leaves open to those of the batches.
Expected<DataSet> openDataFor(const std::string &model, CompileOptions &options, const DataOptions &data,
                              Labels labels);

struct EvaluationOptions {
  /// The output that holds the scores or the class ids. Needed only if several could.
  std::string output;
  /// For a model with one score for each sample: above this, the class is 1.
  std::optional<double> threshold;
  bool keepScores = false;
  /// Called by one thread at a time, with the samples done so far. Returning false stops with an error.
  std::function<bool(int64_t done, int64_t total)> onProgress;
  /// Called once with a model that `evaluate` has compiled.
  std::function<void(const Executable &)> onCompiled;
};

struct Evaluation {
  /// The prediction for a sample whose scores hold a NaN. It is never right.
  static constexpr int64_t noClass = -1;

  /// One for each sample. Of equal scores, the first wins. `labels` is empty if the data has none.
  std::vector<int64_t> predictions, labels;
  /// How many classes the model put before the label. Empty without labels, or if it gives only class ids.
  std::vector<int64_t> ranks;
  /// The number of scores; for class ids, one more than the highest id or label.
  int64_t classCount = 0;
  /// With `keepScores`, unless the model gives only class ids: float32[samples x classes].
  std::optional<Tensor> scores;

  int64_t size() const { return static_cast<int64_t>(predictions.size()); }
  int64_t correct() const;
  /// A fraction.
  double top1() const { return static_cast<double>(correct()) / static_cast<double>(size()); }
  /// The samples whose label is among the first `count` classes; nothing without `ranks`.
  std::optional<int64_t> correctWithin(int64_t count) const;
};

/// Each worker is a copy of the same model, and gets a thread of its own.
Expected<Evaluation> evaluate(llvm::ArrayRef<Executable *> workers, const DataSet &data,
                              const EvaluationOptions &options = {});
/// Compiles or loads `model` once, and shares the batches among `threads`; 0 is one for each CPU.
Expected<Evaluation> evaluate(const std::string &model, const CompileOptions &compileOptions, int threads,
                              const DataSet &data, const EvaluationOptions &options = {});

/// The cells of the confusion matrix that are not zero, by label and prediction.
std::map<std::pair<int64_t, int64_t>, int64_t> confusionOf(const Evaluation &evaluation);

/// The samples for which two evaluations of the same data predict different classes.
std::vector<int64_t> differingSamples(const Evaluation &first, const Evaluation &second);

} // namespace tenon
