// The values that a case's nodes compute, which feed a model that is cut out of it.
#pragma once

#include "verify/reduce/Graphs.h"

namespace tenon::reducer {

struct KnownValue {
  /// A dimension that is symbolic in the model is so here.
  draft::Declaration declaration;
  ModelValue value;
};

using Values = std::map<std::string, KnownValue>;

/// Runs the interpreter in a process of its own. Values that it cannot give, as after a node that crashes the
/// importer, are left out.
Expected<Values> recordValues(const draft::Case &subject, const Names &names, double seconds);

/// Every value that a node of the main graph gives, and that a node or an output reads.
Names valuesInUse(const draft::Graph &graph);

} // namespace tenon::reducer
