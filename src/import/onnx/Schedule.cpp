#include "import/onnx/Schedule.h"

#include <queue>
#include <unordered_map>

namespace tenon::onnx {
namespace {

/// The node that gives each value, or null for an input or initialiser.
using Producers = std::unordered_map<Name, const GraphNode *>;

Producers findProducers(const Graph &graph, std::vector<Name> &repeated) {
  Producers producers;
  auto define = [&](Name name, const GraphNode *node) {
    if (!name.empty() && !producers.emplace(name, node).second)
      repeated.push_back(name);
  };
  for (const DeclaredValue &input : graph.inputs)
    define(input.name, nullptr);
  for (const auto &[name, initializer] : graph.initializers)
    define(name, nullptr);
  for (const GraphNode &node : graph.nodes)
    for (Name output : node.outputs)
      define(output, &node);
  return producers;
}

void appendCaptures(const Graph &graph, std::vector<Name> &names) {
  std::vector<Name> repeated;
  const Producers local = findProducers(graph, repeated);
  for (const GraphNode &node : graph.nodes)
    for (Name name : namesReadBy(node))
      if (!local.contains(name))
        names.push_back(name);
  for (const DeclaredValue &output : graph.outputs)
    if (!local.contains(output.name))
      names.push_back(output.name);
}

struct Dependencies {
  std::vector<const GraphNode *> sources, readers;
  size_t waitingFor = 0;
};

/// Ordered as the nodes are in the file.
using NeededNodes = std::map<const GraphNode *, Dependencies>;

Expected<NeededNodes> findNeededNodes(const Graph &graph, const Producers &producers) {
  NeededNodes needed;
  std::vector<const GraphNode *> unvisited;
  auto need = [&](const GraphNode *node) {
    if (node && needed.try_emplace(node).second)
      unvisited.push_back(node);
  };
  for (const DeclaredValue &output : graph.outputs) {
    if (!producers.contains(output.name))
      return badInput("nothing defines the output '{}'", output.name);
    need(producers.at(output.name));
  }
  while (!unvisited.empty()) {
    const GraphNode *node = unvisited.back();
    unvisited.pop_back();
    for (Name name : namesReadBy(*node)) {
      if (!producers.contains(name))
        return badInput("node '{}' ({}) reads '{}', which nothing defines", node->label(),
                        node->qualifiedType(), name);
      if (const GraphNode *source = producers.at(name)) {
        need(source);
        needed[source].readers.push_back(node);
        needed[node].sources.push_back(source);
        ++needed[node].waitingFor;
      }
    }
  }
  return needed;
}

/// A waiting node may only lie after a cycle, but going back through enough waiting sources ends inside it.
const GraphNode *nodeOnCycle(const NeededNodes &needed) {
  auto waits = [&](const GraphNode *node) { return needed.at(node).waitingFor > 0; };
  const GraphNode *node = std::ranges::find_if(needed, waits, &NeededNodes::value_type::first)->first;
  for (size_t step = 0; step < needed.size(); ++step)
    node = *std::ranges::find_if(needed.at(node).sources, waits);
  return node;
}

} // namespace

std::vector<Name> namesReadBy(const GraphNode &node) {
  std::vector<Name> names = node.inputs;
  for (const Attribute &attribute : node.attributes)
    for (const Graph &graph : attribute.graphs)
      appendCaptures(graph, names);
  std::erase(names, "");
  return names;
}

Expected<std::vector<const GraphNode *>> scheduleNodes(const Graph &graph, bool isSubgraph) {
  std::vector<Name> repeated;
  Producers producers = findProducers(graph, repeated);
  if (!repeated.empty())
    return badInput("the value '{}' is defined more than once", repeated.front());
  std::vector<Name> captures;
  if (isSubgraph)
    appendCaptures(graph, captures);
  for (Name name : captures)
    producers.emplace(name, nullptr);
  NeededNodes needed = TENON_TRY(findNeededNodes(graph, producers));

  std::priority_queue<const GraphNode *, std::vector<const GraphNode *>, std::greater<>> ready;
  for (const auto &[node, dependencies] : needed)
    if (dependencies.waitingFor == 0)
      ready.push(node);
  std::vector<const GraphNode *> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const GraphNode *reader : needed[order.back()].readers)
      if (--needed[reader].waitingFor == 0)
        ready.push(reader);
  }
  if (order.size() < needed.size())
    return badInput("the graph has a cycle through node '{}'", nodeOnCycle(needed)->label());
  return order;
}

} // namespace tenon::onnx
