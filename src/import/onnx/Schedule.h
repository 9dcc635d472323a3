// Which nodes of a graph to convert, and in what order.
#pragma once

#include "import/onnx/Model.h"

namespace tenon::onnx {

/// The nodes that the outputs need, each after those that it reads, and otherwise in the file's order.
/// Refuses a cycle, and a value that is defined twice or never. A subgraph takes the names that it does not
/// define from outside.
Expected<std::vector<const GraphNode *>> scheduleNodes(const Graph &graph, bool isSubgraph = false);

/// The names that a node reads: its inputs, and what its subgraphs take from outside.
std::vector<Name> namesReadBy(const GraphNode &node);

} // namespace tenon::onnx
