// Ways to make a case smaller. None knows whether its result is still valid or still fails: a trial decides.
#pragma once

#include "verify/reduce/Values.h"

namespace tenon::reducer {

/// A flag for each node of the main graph.
using Selection = std::vector<bool>;

/// Which values of the selected nodes a cut makes outputs.
enum class Exposure : std::uint8_t {
  /// Those that no selected node reads, which leaves the others in the arena.
  Ends,
  /// Also those that something else read, which leaves the fusions as they were.
  Shared,
};

/// The selected nodes, and their neighbours along values that are not constant.
Selection widen(const draft::Graph &graph, const Selection &selected);

/// The values that a cut takes from the other nodes, and those that it may make outputs.
Names boundaryOf(const draft::Graph &graph, const Selection &selected);

/// The selected nodes alone, with `values` in place of the others. What was constant stays so. Nothing if a
/// value is not known.
std::optional<draft::Case> cutOut(const draft::Case &subject, const Selection &selected, Exposure exposure,
                                  const Values &values);

draft::Case withoutOutput(draft::Case subject, size_t index);

/// In each, one node of any graph is gone, and its readers read one of its inputs instead.
std::vector<draft::Case> bypasses(const draft::Case &subject, const Values &values);

/// In each, an If is replaced by one of its branches, or a Loop by its first iteration.
std::vector<draft::Case> inlinings(const draft::Case &subject);

/// Gives the tensor inputs, or only those in `names`, the shapes of their values.
draft::Case withFixedShapes(draft::Case subject, const std::optional<Names> &names = std::nullopt);
bool hasSymbolicInputs(const draft::Graph &graph);

/// The extents above 1 of the inputs and weights, largest first.
std::vector<int64_t> extentsOf(const draft::Case &subject);

/// Cuts every axis of extent `from` down to `to`, so that sizes that must agree still do.
draft::Case withExtent(draft::Case subject, int64_t from, int64_t to);

} // namespace tenon::reducer
