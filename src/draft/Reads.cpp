#include "draft/Reads.h"

namespace tenon::draft {

Names capturesOf(const Graph &graph) {
  Names names = namesReadIn(graph.nodes);
  for (const Declaration &output : graph.outputs)
    names.insert(output.name);
  for (const Declaration &input : graph.inputs)
    names.erase(input.name);
  for (const auto &[name, tensor] : graph.initializers)
    names.erase(name);
  for (const Node &node : graph.nodes)
    for (const std::string &output : node.outputs)
      names.erase(output);
  return names;
}

std::vector<const Graph *> subgraphsOf(const Node &node) {
  std::vector<const Graph *> graphs;
  for (const auto &[name, attribute] : node.attributes)
    if (const auto *graph = std::get_if<std::shared_ptr<const Graph>>(&attribute))
      graphs.push_back(graph->get());
  return graphs;
}

Names namesReadBy(const Node &node) {
  Names names(node.inputs.begin(), node.inputs.end());
  for (const Graph *graph : subgraphsOf(node))
    names.merge(capturesOf(*graph));
  names.erase("");
  return names;
}

Names namesReadIn(llvm::ArrayRef<Node> nodes) {
  Names names;
  for (const Node &node : nodes)
    names.merge(namesReadBy(node));
  return names;
}

} // namespace tenon::draft
