// Reads classes from a model's outputs, and records them in an evaluation.
#pragma once

#include "accuracy/Evaluation.h"

namespace tenon {

class Scorer {
public:
  /// `outputs` are those of any batch. They show which output to read, and how many classes there are.
  static Expected<Scorer> create(const Signature &signature, llvm::ArrayRef<Tensor> outputs,
                                 const DataSet &data, const EvaluationOptions &options);

  /// Threads may record different batches at once.
  Error record(int64_t batch, llvm::ArrayRef<Tensor> outputs);
  Evaluation finish() &&;

private:
  explicit Scorer(DataSet data) : data(std::move(data)) {}
  void recordScores(int64_t sample, llvm::ArrayRef<double> scores);

  DataSet data;
  size_t output = 0;
  std::string outputName;
  Extents shape;
  bool givesIds = false;
  std::optional<double> threshold;
  Evaluation evaluation;
};

} // namespace tenon
