// The layers that the NVDLA target promises to take, by the hardware's limits and not by the target's own
// reasons. Where a limit is hard to state, it errs towards promising less.
#pragma once

#include "driver/Graph.h"
#include "driver/Placement.h"
#include "verify/Diagnosis.h"

#include <set>

namespace tenon::nvdla_check {

/// The labels of the nodes of `imported` that are such layers.
std::set<std::string> listedNodes(const Graph &imported, const CompileOptions &options);

/// The first fall-back all of whose nodes are listed.
std::optional<Cause> findBrokenPromise(const Placement &placement, const std::set<std::string> &listed);

} // namespace tenon::nvdla_check
