// Converters for the operators that have subgraphs, or that take or give more than tensors.
#pragma once

#include "import/onnx/Converter.h"
#include "import/onnx/Outcome.h"

namespace tenon::onnx {

class GraphImporter;
struct Scope;

/// `Node`'s functions see only the inputs that are tensors.
class FlowNode : public Node {
public:
  FlowNode(const GraphNode &source, Operands operands, GraphImporter &importer, const Scope &scope);

  size_t inputCount() const { return operands.size(); }
  bool hasOperand(size_t index) const { return index < operands.size() && operands[index]; }
  Expected<Operand> operand(size_t index);
  Expected<Operands> operandsFrom(size_t first);
  Result tensorInput(size_t index);
  Expected<Sequence> sequenceInput(size_t index);

  Expected<const Graph *> graph(Name attribute);
  /// Builds a copy of a subgraph, which may leave branches open.
  Expected<Outcome> build(const Graph &graph, Operands inputs);
  /// The same, with any branches joined.
  Expected<Operands> call(const Graph &graph, Operands inputs);

  /// Fails if the converter did not ask for some input or attribute.
  Error checkAllOperandsUsed() const;

private:
  const GraphNode &graphNode;
  Operands operands;
  std::vector<bool> operandUsed;
  GraphImporter &importer;
  const Scope &scope;
};

/// Of the default domain. One row serves every opset from `since`.
struct FlowConverter {
  Name type;
  int64_t since;
  /// Gives all the outputs.
  Expected<Outcome> (*convert)(Emitter &emit, FlowNode &node);
};

llvm::ArrayRef<FlowConverter> controlConverters();
llvm::ArrayRef<FlowConverter> sequenceConverters();

/// Null if there is none for this version of the domain.
const FlowConverter *findFlowConverter(const GraphNode &node, int64_t opset);

} // namespace tenon::onnx
