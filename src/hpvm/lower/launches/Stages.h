// A launched graph as the runtime sees it: functions for its stages, and a table.
#pragma once

#include "hpvm/lower/launches/Nodes.h"

namespace tenon::hpvm {

/// Gives the `tenon_hpvm_graph`. Each child of a stream's root is a stage, and any other graph is one.
llvm::Constant *emitGraph(const Launch &launch, NodeEmitter &emitter, bool hasDevice);

} // namespace tenon::hpvm
