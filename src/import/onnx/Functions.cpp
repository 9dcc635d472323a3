#include "import/onnx/Functions.h"

#include "support/ModelLimits.h"

#include <llvm/ADT/STLExtras.h>

#include <unordered_map>

namespace tenon::onnx {
namespace {

template <typename T>
size_t bytesOf(const std::vector<T> &values) {
  return values.size() * sizeof(T);
}

size_t bytesOf(const Graph &graph);

size_t bytesOf(const Attribute &attribute) {
  size_t bytes = sizeof(Attribute) + bytesOf(attribute.floats) + bytesOf(attribute.integers) +
                 bytesOf(attribute.strings) + bytesOf(attribute.tensors) + bytesOf(attribute.types) +
                 bytesOf(attribute.sparseTensors);
  for (const Graph &graph : attribute.graphs)
    bytes += bytesOf(graph);
  return bytes;
}

size_t bytesOf(const Graph &graph) {
  size_t bytes = sizeof(Graph) + bytesOf(graph.nodes) + bytesOf(graph.inputs) + bytesOf(graph.outputs) +
                 bytesOf(graph.intermediates) + graph.initializers.size() * sizeof(Initializer);
  for (const GraphNode &node : graph.nodes) {
    bytes += bytesOf(node.inputs) + bytesOf(node.outputs);
    for (const Attribute &attribute : node.attributes)
      bytes += bytesOf(attribute);
  }
  return bytes;
}

void assignOpsets(Graph &graph, const Opsets &opsets) {
  for (GraphNode &node : graph.nodes) {
    node.opset = opsets.contains(node.domain) ? opsets.at(node.domain) : 0;
    for (Attribute &attribute : node.attributes)
      for (Graph &inner : attribute.graphs)
        assignOpsets(inner, opsets);
  }
}

const Attribute *findNamed(const std::vector<Attribute> &attributes, Name name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

Error checkDepth(int depth) {
  if (depth >= limits::graphDepth)
    return badInput(
        "functions and subgraphs are nested past the limit of {} deep; a function must not call itself",
        limits::graphDepth);
  return Error::success();
}

Error checkNodeCount(int64_t count) {
  if (count > limits::nodes)
    return badInput(
        "with its subgraphs and calls of functions, the model has more than the limit of {} nodes",
        limits::nodes);
  return Error::success();
}

class Expander {
public:
  explicit Expander(Model &model) : model(model) {}

  Error run() {
    for (Function &function : model.functions) {
      function.opsets.insert(model.opsets.begin(), model.opsets.end());
      assignOpsets(function.body, function.opsets);
      for (Attribute &attribute : function.defaults)
        for (Graph &graph : attribute.graphs)
          assignOpsets(graph, function.opsets);
      if (!functions.emplace(std::tuple(function.domain, function.name, function.overload), &function).second)
        return badInput("the function '{}' is defined more than once", function.name);
    }
    assignOpsets(model.graph, model.opsets);
    TENON_CHECK(countNodes(model.graph, 0).takeError());
    return expand(model.graph, 0);
  }

private:
  struct Call {
    const GraphNode &node;
    const Function &function;
    size_t number;
    /// From the names in the function to those in the model.
    std::unordered_map<Name, Name> names;
    int nesting = 0;
  };

  const Function *calledBy(const GraphNode &node) const {
    const auto called = functions.find(std::tuple(node.domain, node.type, node.overload));
    return called == functions.end() ? nullptr : called->second;
  }

  /// What `expand` will count, found before anything is copied. It is less if calls pass on graphs.
  Expected<int64_t> countNodes(const Graph &graph, int depth) {
    TENON_CHECK(checkDepth(depth));
    if (const auto known = nodeCounts.find(&graph); known != nodeCounts.end())
      return known->second;
    int64_t count = std::ssize(graph.nodes);
    for (const GraphNode &node : graph.nodes) {
      if (const Function *called = calledBy(node))
        count += TENON_TRY(countNodes(called->body, depth + 1));
      else
        for (const Attribute &attribute : node.attributes)
          for (const Graph &inner : attribute.graphs)
            count += TENON_TRY(countNodes(inner, depth + 1));
      TENON_CHECK(checkNodeCount(count));
    }
    return nodeCounts[&graph] = count;
  }

  Error expand(Graph &graph, int depth) {
    TENON_CHECK(checkDepth(depth));
    TENON_CHECK(checkNodeCount(nodeCount += std::ssize(graph.nodes)));
    for (GraphNode &node : std::exchange(graph.nodes, {})) {
      if (const Function *called = calledBy(node)) {
        Graph body = TENON_TRY(instantiate(node, *called));
        TENON_CHECK(expand(body, depth + 1));
        std::ranges::move(body.nodes, std::back_inserter(graph.nodes));
        std::ranges::move(body.intermediates, std::back_inserter(graph.intermediates));
        continue;
      }
      for (Attribute &attribute : node.attributes) {
        if (!attribute.reference.empty())
          return badInput("node '{}' ({}) refers to the attribute '{}' outside a function", node.label(),
                          node.qualifiedType(), attribute.reference);
        for (Graph &inner : attribute.graphs)
          TENON_CHECK(expand(inner, depth + 1));
      }
      graph.nodes.push_back(std::move(node));
    }
    return Error::success();
  }

  Expected<Graph> instantiate(const GraphNode &node, const Function &function) {
    const Graph &original = function.body;
    if (node.inputs.size() > original.inputs.size() || node.outputs.size() > original.outputs.size())
      return badInput("node '{}' has {} inputs and {} outputs, but the function '{}' has {} and {}",
                      node.label(), node.inputs.size(), node.outputs.size(), function.name,
                      original.inputs.size(), original.outputs.size());
    Call call{node, function, ++callCount, {{"", ""}}};
    for (auto [index, input] : llvm::enumerate(original.inputs))
      call.names.emplace(input.name, index < node.inputs.size() ? node.inputs[index] : "");
    // An output that is an input, or repeats another, needs a node to give it its name.
    std::vector<GraphNode> aliases;
    for (auto [formal, actual] : llvm::zip(original.outputs, node.outputs))
      if (!actual.empty() && !call.names.emplace(formal.name, actual).second)
        aliases.push_back(
            {.type = "Identity", .opset = 1, .inputs = {call.names[formal.name]}, .outputs = {actual}});

    TENON_CHECK(charge(bytesOf(original)));
    Graph body = original;
    TENON_CHECK(adapt(body, call));
    llvm::append_range(body.nodes, aliases);
    return body;
  }

  Error adapt(Graph &graph, Call &call) {
    for (std::vector<DeclaredValue> *values : {&graph.inputs, &graph.outputs, &graph.intermediates})
      for (DeclaredValue &value : *values)
        value.name = TENON_TRY(rename(value.name, call));
    for (auto &[name, initializer] : std::exchange(graph.initializers, {})) {
      const Name renamed = TENON_TRY(rename(name, call));
      graph.initializers.emplace(renamed, std::move(initializer));
    }
    for (GraphNode &node : graph.nodes) {
      node.name = TENON_TRY(keep(fmt::format("{}/{}", call.node.label(), node.label())));
      for (Name &name : llvm::concat<Name>(node.inputs, node.outputs))
        name = TENON_TRY(rename(name, call));
      for (Attribute &attribute : std::exchange(node.attributes, {}))
        TENON_CHECK(adapt(std::move(attribute), call, node.attributes));
    }
    return Error::success();
  }

  /// A reference to an attribute that has no value adds nothing to `attributes`.
  Error adapt(Attribute attribute, Call &call, std::vector<Attribute> &attributes) {
    const Attribute *given = nullptr;
    if (!attribute.reference.empty()) {
      given = findNamed(call.node.attributes, attribute.reference);
      const Attribute *value = given ? given : findNamed(call.function.defaults, attribute.reference);
      if (!value)
        return Error::success();
      TENON_CHECK(charge(bytesOf(*value)));
      const Name name = attribute.name;
      attribute = *value;
      attribute.name = name;
    }
    // A graph from the caller already speaks of the caller's names.
    if (!given) {
      if (++call.nesting > limits::graphDepth)
        return badInput("a default attribute of the function '{}' refers to itself", call.function.name);
      for (Graph &graph : attribute.graphs)
        TENON_CHECK(adapt(graph, call));
      --call.nesting;
    }
    attributes.push_back(std::move(attribute));
    return Error::success();
  }

  Expected<Name> rename(Name name, Call &call) {
    const auto [entry, isNew] = call.names.try_emplace(name);
    if (isNew)
      entry->second = TENON_TRY(keep(fmt::format("{}#{}/{}", call.function.name, call.number, name)));
    return entry->second;
  }

  Expected<Name> keep(std::string text) {
    TENON_CHECK(charge(sizeof(std::string) + text.size()));
    return Name(model.madeNames->emplace_back(std::move(text)));
  }

  Error charge(size_t bytes) {
    copiedBytes += bytes;
    if (copiedBytes > limits::inlinedBytes)
      return badInput("the model's functions expand past the limit of {} MiB of nodes",
                      limits::inlinedBytes >> 20);
    return Error::success();
  }

  Model &model;
  std::map<std::tuple<Name, Name, Name>, const Function *> functions;
  std::unordered_map<const Graph *, int64_t> nodeCounts;
  int64_t nodeCount = 0;
  size_t callCount = 0, copiedBytes = 0;
};

} // namespace

Error expandFunctions(Model &model) { return Expander(model).run(); }

} // namespace tenon::onnx
