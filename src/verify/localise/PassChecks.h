// Runs the graph after each pass, and finds the first pass and the nodes at which its values change.
#pragma once

#include "verify/Verification.h"
#include "verify/localise/Trace.h"

namespace tenon::localise {

struct CheckedPasses {
  /// Up to the first that fails.
  std::vector<PassCheck> passes;
  std::optional<Cause> fault;
  /// A value that changed by more than rounding, though the outputs stayed within their limits.
  std::optional<Cause> suspect;
  /// The largest change that is rounding.
  std::optional<Cause> drift;
};

/// Runs the passes of `options` on `graph`, whose values are `imported`.
Expected<CheckedPasses> checkPasses(Graph &graph, Trace imported, const CompileOptions &options,
                                    llvm::ArrayRef<Tensor> inputs);

/// Where `followed` first parts from `earlier`, on the way to an output. `change` completes the sentence
/// "The value differs".
std::optional<Cause> findChange(const Trace &earlier, const Followed &followed, std::string_view change);

} // namespace tenon::localise
