// Converts the nodes of a model's graph and subgraphs, and keeps the operand that each name stands for.
#pragma once

#include "import/onnx/FlowNode.h"
#include "import/onnx/Spending.h"

#include <unordered_map>

namespace tenon::onnx {

class WholeLayers;

/// The names that one copy of a graph, or of the rest of one, defines.
struct Scope {
  const Graph &graph;
  const Scope *outer;
  std::unordered_map<Name, Operand> operands;
  /// Why an output has no value, which matters only if something reads it.
  std::unordered_map<Name, std::string> absences;
};

class GraphImporter {
public:
  /// `layers` may be null.
  GraphImporter(const ConverterTable &converters, TensorReader &tensors, tn::Builder &builder,
                int64_t inputSymbols, WholeLayers *layers)
      : converters(converters), tensorReader(tensors), builder(builder), emit(builder, inputSymbols),
        layers(layers), spending(builder) {}

  /// The outputs of a model's graph, all of whose needed nodes have converters.
  Expected<Operands> import(const Graph &graph, Operands inputs);

  Expected<Outcome> build(const Graph &graph, Operands inputs, const Scope *outer);
  /// If the branches that are open disagree, those that contradict the graph's declared ranks fail.
  Expected<Operands> joinOutputs(const Graph &graph, Outcome outputs);
  void beginNode(const GraphNode &node);

  Emitter &emitter() { return emit; }
  TensorReader &tensors() { return tensorReader; }

private:
  using Nodes = llvm::ArrayRef<const GraphNode *>;

  Expected<Operand> lookUp(Name name, const Scope &scope);
  Result constantFor(const Initializer &initializer);
  Expected<Outcome> convert(const GraphNode &source, const Scope &scope);
  Expected<Outcome> convertTensors(const GraphNode &source, const Operands &operands);
  /// Converts `nodes`, and gives the outputs of the scope's graph.
  Expected<Outcome> finish(Scope &scope, Nodes nodes);
  /// Finishes the graph once in each open branch of a node's outcome.
  Expected<Outcome> specialize(const GraphNode &node, Outcome outcome, const Scope &scope, Nodes rest);
  Error exceedLimit(std::string message);
  /// Counts a constant that the file holds as a sparse tensor.
  Error noteSparse(Value constant);

  const ConverterTable &converters;
  TensorReader &tensorReader;
  tn::Builder &builder;
  Emitter emit;
  WholeLayers *layers;
  Spending spending;
  std::unordered_map<const Initializer *, Value> constants;
  std::unordered_map<const Graph *, std::vector<const GraphNode *>> schedules;
  /// Loop bodies and specialised nodes are converted more than once, which must not get out of hand.
  int64_t conversionsLeft = 100'000;
  int openSpecializations = 0;
  /// Unlike other failures in a branch, this one fails the import.
  std::string exceededLimit;
};

} // namespace tenon::onnx
