#include "import/onnx/FlowNode.h"

#include "import/onnx/GraphImporter.h"

namespace tenon::onnx {
namespace {

std::vector<Value> tensorsAmong(const Operands &operands) {
  std::vector<Value> tensors;
  for (const Operand &operand : operands)
    tensors.push_back(operand.isTensor() ? operand.tensor : Value());
  return tensors;
}

} // namespace

FlowNode::FlowNode(const GraphNode &source, Operands operands, GraphImporter &importer, const Scope &scope)
    : Node(source, source.opset, tensorsAmong(operands), importer.emitter(), importer.tensors()),
      graphNode(source), operands(std::move(operands)), operandUsed(source.inputs.size()), importer(importer),
      scope(scope) {}

Expected<Operand> FlowNode::operand(size_t index) {
  if (!hasOperand(index))
    return badInput("input {} is missing", index);
  input(index);
  operandUsed[index] = true;
  return operands[index];
}

Expected<Operands> FlowNode::operandsFrom(size_t first) {
  Operands rest;
  for (size_t index = first; index < inputCount(); ++index)
    rest.push_back(TENON_TRY(operand(index)));
  return rest;
}

Result FlowNode::tensorInput(size_t index) {
  const Operand given = TENON_TRY(operand(index));
  if (!given.isTensor())
    return badInput("input {} must be a tensor, not {}", index, given.describe());
  return given.tensor;
}

Expected<Sequence> FlowNode::sequenceInput(size_t index) {
  Operand given = TENON_TRY(operand(index));
  if (!given.sequence || given.present)
    return badInput("input {} must be a sequence, not {}", index, given.describe());
  return std::move(*given.sequence);
}

Expected<const Graph *> FlowNode::graph(Name attribute) {
  const Attribute *found = find(attribute, Attribute::Kind::Graph);
  if (!found || found->graphs.empty())
    return badInput("the attribute '{}' is missing", attribute);
  return &found->graphs.back();
}

Expected<Outcome> FlowNode::build(const Graph &graph, Operands inputs) {
  Expected<Outcome> outcome = importer.build(graph, std::move(inputs), &scope);
  importer.beginNode(graphNode);
  return outcome;
}

Expected<Operands> FlowNode::call(const Graph &graph, Operands inputs) {
  Outcome outcome = TENON_TRY(build(graph, std::move(inputs)));
  return importer.joinOutputs(graph, std::move(outcome));
}

Error FlowNode::checkAllOperandsUsed() const {
  for (auto [index, given] : llvm::enumerate(operands))
    if (given && !given.isTensor() && !operandUsed[index])
      return badInput("input {} ('{}') is not supported in opset {}", index, graphNode.inputs[index],
                      opset());
  return checkAllUsed();
}

const FlowConverter *findFlowConverter(const GraphNode &node, int64_t opset) {
  if (!node.domain.empty())
    return nullptr;
  for (llvm::ArrayRef<FlowConverter> family : {controlConverters(), sequenceConverters()})
    for (const FlowConverter &row : family)
      if (row.type == node.type && row.since <= opset)
        return &row;
  return nullptr;
}

} // namespace tenon::onnx
