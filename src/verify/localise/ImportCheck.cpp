#include "verify/localise/ImportCheck.h"

#include "artefact/Ports.h"
#include "driver/Graph.h"
#include "import/onnx/Model.h"
#include "import/onnx/Schedule.h"
#include "import/source/Source.h"
#include "verify/OnnxRuntimeOracle.h"
#include "verify/localise/Elements.h"
#include "verify/localise/Trace.h"

#include <set>

namespace tenon::localise {
namespace {

/// A node with those of its subgraphs.
void forEachNode(const onnx::GraphNode &node, llvm::function_ref<void(const onnx::GraphNode &)> visit) {
  visit(node);
  for (const onnx::Attribute &attribute : node.attributes)
    for (const onnx::Graph &graph : attribute.graphs)
      for (const onnx::GraphNode &inner : graph.nodes)
        forEachNode(inner, visit);
}

/// ONNX Runtime's run, with a value for each input and for each output of each node.
struct OracleTrace {
  Trace trace;
  /// For each value; null for an input.
  std::vector<const onnx::GraphNode *> nodes;
  std::vector<onnx::Name> names;
  std::map<onnx::Name, size_t> numbers;

  void add(onnx::Name name, const onnx::GraphNode *node, TracedValue value) {
    numbers[name] = nodes.size();
    nodes.push_back(node);
    names.push_back(name);
    trace.values.push_back(std::move(value));
  }

  void add(const onnx::GraphNode &node) {
    TracedValue value{.leavesNodes = true};
    forEachNode(node, [&](const onnx::GraphNode &part) {
      value.nodes.push_back(part.label());
      for (const onnx::Name input : part.inputs)
        if (const auto known = numbers.find(input); known != numbers.end())
          value.operands.push_back(known->second);
    });
    value.hidesNodes = value.nodes.size() > 1;
    for (const onnx::Name output : node.outputs)
      if (!output.empty())
        add(output, &node, value);
  }
};

/// The values inside a function's body have names that the importer made up.
bool isInFile(const onnx::Model &model, onnx::Name name) {
  const std::string_view file = model.file->contents();
  return !std::less()(name.data(), file.data()) && std::less()(name.data(), file.data() + file.size());
}

/// Whether the node was imported as nothing, although it changes its input.
bool seemsDropped(const Trace &oracle, const TracedValue &value) {
  if (value.operands.empty() || oracle.values[value.operands[0]].tensors.empty())
    return false;
  const Tensor &input = oracle.values[value.operands[0]].tensors[0], &output = value.tensors[0];
  return input.type() == output.type() && input.shape() == output.shape() && !areIdentical(input, output);
}

/// The first node that is wrong. Nodes that the importer folds away, such as arithmetic on shapes, have no
/// value to judge.
size_t findCulprit(const Trace &oracle, const Followed &followed, llvm::ArrayRef<size_t> lost) {
  std::set<std::string> computing;
  for (const TracedValue &value : followed.trace.values)
    if (!value.operands.empty())
      computing.insert(value.nodes.begin(), value.nodes.end());
  const auto *culprit = llvm::find_if(lost, [&](size_t number) {
    const TracedValue &value = oracle.values[number];
    if (value.nodes.empty() || value.tensors.empty())
      return false;
    return llvm::is_contained(llvm::map_range(followed.differences, std::mem_fn(&Difference::earlier)),
                              number) ||
           llvm::any_of(value.nodes, [&](const std::string &node) { return computing.contains(node); }) ||
           seemsDropped(oracle, value);
  });
  return culprit == lost.end() ? lost.back() : *culprit;
}

Cause blame(const OracleTrace &oracle, size_t number, Cause::Kind kind) {
  const onnx::GraphNode *node = oracle.nodes[number];
  Cause cause{Cause::Part::Importer, kind};
  if (node) {
    cause.name = node->qualifiedType();
    cause.nodes = {node->label()};
  }
  return cause;
}

void cite(const OracleTrace &oracle, const Difference &difference, Cause &cause) {
  cause.tensor = fmt::format("'{}', {}", oracle.names[difference.earlier], difference.tensor);
  cause.comparison = difference.comparison;
}

Cause findFault(const OracleTrace &oracle, const Followed &followed) {
  std::vector<size_t> starts;
  starts.reserve(followed.wrongOutputs.size());
  for (const Difference &output : followed.wrongOutputs)
    starts.push_back(output.earlier);
  const size_t culprit = findCulprit(oracle.trace, followed, lostBefore(oracle.trace, followed, starts));
  Cause cause = blame(oracle, culprit, Cause::Kind::Fault);
  cause.explanation =
      "Given ONNX Runtime's own inputs, the node as imported does not give ONNX Runtime's result.";
  const auto own = std::ranges::find(followed.differences, culprit, &Difference::earlier);
  if (own != followed.differences.end()) {
    cite(oracle, *own, cause);
    cause.explanation += " " + own->where;
  } else {
    cause.tensor = followed.wrongOutputs.front().tensor;
    cause.comparison = followed.wrongOutputs.front().comparison;
  }
  // The nodes inside a function, and those that give sequences, could not be judged.
  for (const size_t before : lostBefore(oracle.trace, followed, culprit))
    if (before != culprit && oracle.nodes[before] && oracle.trace.values[before].tensors.empty())
      cause.nodes.push_back(oracle.nodes[before]->label());
  return cause;
}

} // namespace

Expected<CheckedImport> checkImport(const Graph &imported, llvm::ArrayRef<ModelValue> inputs,
                                    llvm::ArrayRef<Tensor> parts) {
  const onnx::Model model = TENON_TRY(source::readModel(imported.name()));
  OracleTrace oracle{{.isForeign = true}};
  // This stands for any output that no node gives.
  oracle.add("", nullptr, {});
  oracle.numbers.clear();
  for (auto [declared, input] : llvm::zip(model.graph.inputs, inputs))
    oracle.add(declared.name, nullptr, {.tensors = input.items});
  std::vector<std::string> exposed;
  for (const onnx::GraphNode *node : TENON_TRY(onnx::scheduleNodes(model.graph, /*isSubgraph=*/false))) {
    oracle.add(*node);
    for (const onnx::Name output : node->outputs)
      if (!output.empty() && isInFile(model, output) &&
          llvm::none_of(model.graph.outputs,
                        [&](const onnx::DeclaredValue &other) { return other.name == output; }))
        exposed.emplace_back(output);
  }

  const Signature signature = imported.signature();
  OracleRun run = TENON_TRY(runInOnnxRuntime(imported.name(), signature, inputs, exposed));
  for (const auto &[name, tensor] : run.exposed)
    oracle.trace.values[oracle.numbers.at(name)].tensors = {tensor};
  for (auto [declared, output] : llvm::zip(model.graph.outputs, run.outputs))
    if (output.kind == ValueKind::Tensor && oracle.numbers.contains(declared.name))
      oracle.trace.values[oracle.numbers.at(declared.name)].tensors = output.items;
  oracle.trace.outputs = TENON_TRY(takeApart(portsOf(signature.outputs), run.outputs));
  for (const ValueInfo &output : signature.outputs)
    oracle.trace.outputValues.push_back(oracle.numbers.contains(output.name) ? oracle.numbers.at(output.name)
                                                                             : 0);

  const Followed followed = follow(imported, parts, oracle.trace);
  if (followed.failure)
    return makeError(followed.failure->blame, followed.failure->message);
  CheckedImport result{std::move(run.outputs)};
  if (!followed.wrongOutputs.empty()) {
    result.cause = findFault(oracle, followed);
  } else if (followed.drift) {
    result.cause = blame(oracle, followed.drift->earlier, Cause::Kind::Rounding);
    cite(oracle, *followed.drift, *result.cause);
    result.cause->explanation =
        "Given ONNX Runtime's own inputs, every node agrees with it to within rounding. "
        "This one differs most.";
  }
  return result;
}

std::string operatorOf(const std::string &modelPath, llvm::ArrayRef<std::string> nodes) {
  const std::optional<onnx::Model> model = llvm::expectedToOptional(source::readModel(modelPath));
  if (model)
    for (const std::string &label : nodes)
      for (const onnx::GraphNode &node : model->graph.nodes)
        if (node.label() == label)
          return node.qualifiedType();
  return "";
}

} // namespace tenon::localise
