// Which values the nodes of a draft read.
#pragma once

#include "draft/Draft.h"

#include <set>

namespace tenon::draft {

using Names = std::set<std::string>;

std::vector<const Graph *> subgraphsOf(const Node &node);

/// What the graph takes from outside.
Names capturesOf(const Graph &graph);
/// The node's inputs, and what its subgraphs take from outside.
Names namesReadBy(const Node &node);
Names namesReadIn(llvm::ArrayRef<Node> nodes);

} // namespace tenon::draft
