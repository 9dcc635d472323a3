// A model's layers as the nodes that HPVM would fuse them into.
#pragma once

#include "approximate/HpvmTuning.h"
#include "approximate/Layers.h"

namespace tenon {

/// For the layers of a graph as imported. Those that HPVM has no operation for, such as reshapes, are left
/// out.
std::vector<HpvmNode> hpvmNodesOf(llvm::ArrayRef<Layer> layers);

} // namespace tenon
