// Which of a model's inputs take the samples, and what the others are given.
#pragma once

#include "data/Source.h"

namespace tenon::data {

struct Binding {
  ValueInfo input;
  /// Either the files that its samples come from, or its value in every run.
  std::vector<std::string> paths;
  std::optional<Tensor> constant;
};

/// One for each input, in their order. At least one has paths, and each such has a batch axis.
Expected<std::vector<Binding>> bindInputs(const DataOptions &options, llvm::ArrayRef<ValueInfo> inputs);

} // namespace tenon::data
