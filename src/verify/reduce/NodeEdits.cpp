// The edits that remove nodes.
#include "verify/reduce/Edits.h"

#include <llvm/ADT/STLExtras.h>

namespace tenon::reducer {
namespace {

using draft::Case;
using draft::Declaration;
using draft::Graph;
using draft::Node;

std::vector<Node> nodesWhere(const Graph &graph, const Selection &selected, bool wanted) {
  std::vector<Node> nodes;
  for (size_t index = 0; index < graph.nodes.size(); ++index)
    if (selected[index] == wanted)
      nodes.push_back(graph.nodes[index]);
  return nodes;
}

const Declaration *findNamed(llvm::ArrayRef<Declaration> declarations, const std::string &name) {
  const auto *found = llvm::find_if(declarations, [&](const Declaration &each) { return each.name == name; });
  return found == declarations.end() ? nullptr : found;
}

/// An output's sizes follow from its node, and later edits change them.
Declaration declareOutput(const Graph &graph, const std::string &name, const Values &values) {
  const auto known = values.find(name);
  const Declaration *old =
      known != values.end() ? &known->second.declaration : findNamed(graph.outputs, name);
  Declaration output = old ? *old : Declaration{name};
  if (output.shape)
    output.shape->assign(output.shape->size(), std::string());
  return output;
}

bool differInType(const Graph &graph, const Values &values, const std::string &a, const std::string &b) {
  auto declarationOf = [&](const std::string &name) {
    return values.contains(name) ? &values.at(name).declaration : findNamed(graph.inputs, name);
  };
  const Declaration *first = declarationOf(a), *second = declarationOf(b);
  return first && second &&
         std::tie(first->type, first->shape, first->kind) !=
             std::tie(second->type, second->shape, second->kind);
}

/// Whether the outputs can stay distinct values that the graph's own nodes give.
bool canRedirect(const Graph &graph, const std::string &from, const std::string &to) {
  return !findNamed(graph.outputs, from) ||
         (!findNamed(graph.outputs, to) &&
          llvm::any_of(graph.nodes, [&](const Node &node) { return llvm::is_contained(node.outputs, to); }));
}

/// Puts `body` in place of the node, whose outputs are the body's from `firstResult` on.
Case inlineBody(Case subject, size_t position, Graph body, size_t firstResult) {
  Graph &graph = subject.model.graph;
  const Node old = graph.nodes[position];
  for (auto [output, result] : llvm::zip(old.outputs, llvm::ArrayRef(body.outputs).drop_front(firstResult)))
    if (!output.empty())
      body.nodes.push_back({"Identity", {result.name}, {output}});
  graph.initializers.merge(body.initializers);
  graph.nodes.insert(graph.nodes.erase(graph.nodes.begin() + position), body.nodes.begin(), body.nodes.end());
  // A loop's stacked results lose an axis.
  for (Declaration &output : llvm::concat<Declaration>(graph.outputs, graph.intermediates))
    if (llvm::is_contained(old.outputs, output.name))
      output.shape.reset();
  prune(subject);
  return subject;
}

/// A loop's body takes the iteration's number and the condition, and then the carried values.
Graph firstIteration(const Node &loop, Graph body) {
  body.initializers[body.inputs[0].name] = Tensor::fromIntegers(ElementType::Int64, {}, {0});
  body.initializers[body.inputs[1].name] = Tensor::fromIntegers(ElementType::Bool, {}, {1});
  for (size_t index = 2; index < body.inputs.size(); ++index)
    redirect(body, std::string(body.inputs[index].name), loop.inputs[index]);
  return body;
}

} // namespace

Selection widen(const Graph &graph, const Selection &selected) {
  const std::vector<Node> nodes = nodesWhere(graph, selected, true);
  Names touched = namesReadIn(nodes);
  const Names constants = constantsOf(graph);
  std::erase_if(touched, [&](const std::string &name) { return constants.contains(name); });
  for (const Node &node : nodes)
    touched.insert(node.outputs.begin(), node.outputs.end());
  auto isTouched = [&](const std::string &name) { return !name.empty() && touched.contains(name); };
  Selection wider;
  for (const Node &node : graph.nodes)
    wider.push_back(llvm::any_of(node.outputs, isTouched) || llvm::any_of(namesReadBy(node), isTouched));
  return wider;
}

Names boundaryOf(const Graph &graph, const Selection &selected) {
  const std::vector<Node> nodes = nodesWhere(graph, selected, true);
  Names names = namesReadIn(nodes);
  for (const Node &node : nodes)
    names.insert(node.outputs.begin(), node.outputs.end());
  const Names inUse = valuesInUse(graph);
  std::erase_if(names, [&](const std::string &name) { return !inUse.contains(name); });
  return names;
}

std::optional<Case> cutOut(const Case &subject, const Selection &selected, Exposure exposure,
                           const Values &values) {
  const Graph &whole = subject.model.graph;
  const std::vector<Node> others = nodesWhere(whole, selected, false);
  Case cut = subject;
  Graph &graph = cut.model.graph;
  graph.nodes = nodesWhere(whole, selected, true);
  const Names readInside = namesReadIn(graph.nodes), readOutside = namesReadIn(others);
  const Names constants = constantsOf(whole);
  for (const Node &node : others)
    for (const std::string &name : node.outputs) {
      if (!readInside.contains(name))
        continue;
      if (!values.contains(name))
        return std::nullopt;
      const auto &[declaration, value] = values.at(name);
      if (constants.contains(name) && value.kind == ValueKind::Tensor) {
        graph.initializers[name] = value.items.front();
      } else {
        graph.inputs.push_back(declaration);
        cut.inputs.push_back(value);
      }
    }
  graph.outputs.clear();
  for (const Node &node : graph.nodes)
    for (const std::string &name : node.outputs)
      if (findNamed(whole.outputs, name) ||
          (readOutside.contains(name) && (exposure == Exposure::Shared || !readInside.contains(name))))
        graph.outputs.push_back(declareOutput(whole, name, values));
  if (graph.outputs.empty())
    return std::nullopt;
  prune(cut);
  return cut;
}

Case withoutOutput(Case subject, size_t index) {
  std::vector<Declaration> &outputs = subject.model.graph.outputs;
  outputs.erase(outputs.begin() + index);
  prune(subject);
  return subject;
}

std::vector<Case> bypasses(const Case &subject, const Values &values) {
  struct Bypass {
    size_t graph;
    std::string from, to;
  };
  std::vector<Bypass> found;
  size_t number = 0;
  Graph whole = subject.model.graph;
  const Names constants = constantsOf(whole);
  editEachGraph(whole, [&](Graph &graph) {
    for (const Node &node : graph.nodes)
      for (const std::string &input : Names(node.inputs.begin(), node.inputs.end()))
        if (node.outputs.size() == 1 && !input.empty() && !graph.initializers.contains(input) &&
            !constants.contains(input) && !differInType(whole, values, node.outputs[0], input) &&
            canRedirect(graph, node.outputs[0], input))
          found.push_back({number, node.outputs[0], input});
    ++number;
  });
  std::vector<Case> cases;
  for (const Bypass &bypass : found) {
    Case &edited = cases.emplace_back(subject);
    number = 0;
    editEachGraph(edited.model.graph, [&](Graph &graph) {
      if (number++ == bypass.graph)
        redirect(graph, bypass.from, bypass.to);
    });
    prune(edited);
  }
  return cases;
}

std::vector<Case> inlinings(const Case &subject) {
  std::vector<Case> cases;
  for (auto [position, node] : llvm::enumerate(subject.model.graph.nodes))
    for (const auto &[name, attribute] : node.attributes) {
      const auto *held = std::get_if<std::shared_ptr<const Graph>>(&attribute);
      if (!held)
        continue;
      const Graph &body = **held;
      if (node.type == "If")
        cases.push_back(inlineBody(subject, position, body, 0));
      else if (node.type == "Loop" && body.inputs.size() == node.inputs.size() && body.inputs.size() >= 2 &&
               !body.outputs.empty())
        cases.push_back(inlineBody(subject, position, firstIteration(node, body), 1));
    }
  return cases;
}

} // namespace tenon::reducer
