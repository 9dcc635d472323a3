#include "verify/reduce/Graphs.h"

#include <llvm/ADT/STLExtras.h>

namespace tenon::reducer {
namespace {

using draft::Graph;
using draft::Node;
using Subgraph = std::shared_ptr<const Graph>;

void editSubgraphs(Node &node, llvm::function_ref<void(Graph &)> edit) {
  for (auto &[name, attribute] : node.attributes)
    if (auto *graph = std::get_if<Subgraph>(&attribute)) {
      auto copy = std::make_shared<Graph>(**graph);
      edit(*copy);
      *graph = std::move(copy);
    }
}

/// Returns the names that are still in use.
Names removeDead(Graph &graph) {
  Names needed;
  for (const draft::Declaration &output : graph.outputs)
    needed.insert(output.name);
  std::vector<Node> kept;
  for (Node &node : llvm::reverse(graph.nodes)) {
    if (llvm::none_of(node.outputs, [&](const std::string &output) { return needed.contains(output); }))
      continue;
    editSubgraphs(node, removeDead);
    needed.merge(namesReadBy(node));
    kept.push_back(std::move(node));
  }
  graph.nodes.assign(kept.rbegin(), kept.rend());
  std::erase_if(graph.initializers, [&](const auto &entry) { return !needed.contains(entry.first); });
  Names made;
  for (const Node &node : graph.nodes)
    made.insert(node.outputs.begin(), node.outputs.end());
  for (const draft::Declaration &output : graph.outputs)
    made.erase(output.name);
  std::erase_if(graph.intermediates, [&](const auto &value) { return !made.contains(value.name); });
  return needed;
}

} // namespace

bool holdsAny(const Node &node, llvm::ArrayRef<std::string> labels) {
  const std::string firstOutput = node.outputs.empty() ? "" : node.outputs.front();
  if (llvm::is_contained(labels, node.name.empty() ? node.type + ":" + firstOutput : node.name))
    return true;
  return llvm::any_of(subgraphsOf(node), [&](const Graph *graph) {
    return llvm::any_of(graph->nodes, [&](const Node &inner) { return holdsAny(inner, labels); });
  });
}

int64_t countNodes(const Graph &graph) {
  int64_t count = std::ssize(graph.nodes);
  for (const Node &node : graph.nodes)
    for (const Graph *inner : subgraphsOf(node))
      count += countNodes(*inner);
  return count;
}

Names constantsOf(const Graph &graph) {
  Names constants;
  for (const auto &[name, tensor] : graph.initializers)
    constants.insert(name);
  for (const Node &node : graph.nodes)
    if (node.type == "Shape" || node.type == "Size" ||
        llvm::all_of(namesReadBy(node), [&](const std::string &name) { return constants.contains(name); }))
      constants.insert(node.outputs.begin(), node.outputs.end());
  return constants;
}

void editEachGraph(Graph &graph, llvm::function_ref<void(Graph &)> edit) {
  edit(graph);
  for (Node &node : graph.nodes)
    editSubgraphs(node, [&](Graph &inner) { editEachGraph(inner, edit); });
}

void redirect(Graph &graph, const std::string &from, const std::string &to) {
  for (Node &node : graph.nodes) {
    std::ranges::replace(node.inputs, from, to);
    editSubgraphs(node, [&](Graph &inner) {
      if (capturesOf(inner).contains(from))
        redirect(inner, from, to);
    });
  }
  for (draft::Declaration &output : graph.outputs)
    if (output.name == from)
      output.name = to;
}

void prune(draft::Case &subject) {
  Graph &graph = subject.model.graph;
  const Names needed = removeDead(graph);
  for (size_t index = graph.inputs.size(); index-- > 0;)
    if (!needed.contains(graph.inputs[index].name)) {
      graph.inputs.erase(graph.inputs.begin() + index);
      subject.inputs.erase(subject.inputs.begin() + index);
    }
}

} // namespace tenon::reducer
