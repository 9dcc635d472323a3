// The preprocessing that --fold-mean and --fold-std put inside a compiled model.
#pragma once

#include "support/Error.h"
#include "support/Tensor.h"

#include <tenon/compiler.hpp>

namespace tenon {

struct Folding {
  /// Each has no number, one, or one for each channel.
  std::vector<double> mean, deviation;

  bool empty() const { return mean.empty() && deviation.empty(); }
  /// What the source model sees of a raw input.
  Tensor applied(const Tensor &raw) const;
  /// The raw input of which the source model sees `input`.
  Tensor undone(const Tensor &input) const;
};

/// Leaves it to the target to refuse words that are not numbers.
Folding foldingOf(const CompileOptions &options);
/// What a compiled file records, or for any other model what `options` ask for.
Expected<Folding> foldingOf(const std::string &model, const CompileOptions &options);

} // namespace tenon
