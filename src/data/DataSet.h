// Samples and their labels, fitted to one model's inputs and read a batch at a time.
#pragma once

#include "artefact/ValueInfo.h"
#include "data/DataOptions.h"
#include "support/Error.h"
#include "support/Tensor.h"

#include <map>

namespace tenon {

enum class Labels : std::uint8_t { Required, IfPresent };

/// Copies are cheap and share the files. Any number of threads may read at once.
class DataSet {
public:
  /// `classCounts` are the numbers of classes that the model may have. They show whether `options.classes`
  /// has a title.
  static Expected<DataSet> open(const DataOptions &options, llvm::ArrayRef<ValueInfo> modelInputs,
                                Labels labels, llvm::ArrayRef<int64_t> classCounts = {});

  /// At least 1 when it is opened.
  int64_t size() const { return static_cast<int64_t>(chosen.size()); }
  int64_t batchSize() const;
  int64_t batchCount() const { return (size() + batchSize() - 1) / batchSize(); }
  /// `batchSize()`, except perhaps in the last batch.
  int64_t samplesIn(int64_t batch) const { return std::min(batchSize(), size() - batch * batchSize()); }

  /// Every input of the model, in its order. A short last batch is filled by repeating its samples.
  Expected<std::vector<Tensor>> inputsOf(int64_t batch) const;
  /// The shapes of those tensors, by input name.
  std::map<std::string, std::vector<int64_t>> inputShapes() const;

  bool hasLabels() const;
  int64_t label(int64_t sample) const;
  /// Where a sample or its label came from, such as "digits.csv, row 12".
  std::string origin(int64_t sample) const;
  std::string labelOrigin(int64_t sample) const;
  /// By label; empty if the data does not name its classes.
  llvm::ArrayRef<std::string> classNames() const;
  /// Fails unless every label is one of a model's classes.
  Error checkLabels(int64_t classCount) const;
  /// What is done to a sample, in words.
  std::string recipe() const;

  /// These samples, in this order.
  DataSet subset(llvm::ArrayRef<int64_t> samples) const;
  /// `count` samples drawn at random, and the rest, each in a random order. With labels, every prefix of
  /// either holds the classes in about their proportions.
  std::pair<DataSet, DataSet> split(int64_t count, uint64_t seed) const;
  /// The same samples. It and its subsets keep those that they have prepared, up to `bytes` in all.
  DataSet cached(int64_t bytes = int64_t{1} << 30) const;

private:
  struct Contents;
  class Cache;

  DataSet() = default;
  Expected<std::vector<Tensor>> prepared(int64_t sample) const;

  std::shared_ptr<const Contents> contents;
  std::shared_ptr<Cache> cache;
  std::vector<int64_t> chosen;
};

/// All the samples of one file or folder, as one batch of `input`.
Expected<Tensor> readPreprocessed(const std::string &path, const ValueInfo &input,
                                  const Preprocessing &steps);

} // namespace tenon
