#include "import/onnx/GraphImporter.h"

#include "import/onnx/Schedule.h"
#include "import/onnx/WholeLayers.h"
#include "ir/Size.h"
#include "ir/SourceNode.h"

namespace tenon::onnx {
namespace {

constexpr int64_t conversionsPerNode = 32;
constexpr size_t maxOpenBranches = 64;
constexpr int maxOpenSpecializations = 128;

std::string describe(const GraphNode &node) {
  return fmt::format("node '{}' ({})", node.label(), node.qualifiedType());
}

void define(const GraphNode &node, Operands outputs, Scope &scope) {
  for (auto [index, name] : llvm::enumerate(node.outputs)) {
    if (index < outputs.size() && outputs[index])
      scope.operands[name] = std::move(outputs[index]);
    else
      scope.absences[name] =
          fmt::format("output {} ('{}') of {} is not supported", index, name, describe(node));
  }
}

/// A malformed attribute is the likely cause of any other failure.
template <typename T>
Expected<T> blameAttributes(const Node &node, Expected<T> converted) {
  if (Error malformed = node.checkAttributes()) {
    llvm::consumeError(converted.takeError());
    return malformed;
  }
  return converted;
}

} // namespace

void GraphImporter::beginNode(const GraphNode &node) {
  const std::string label = node.label();
  emit.beginNode(label, describe(node));
  const auto output = llvm::find_if(node.outputs, [](Name name) { return !name.empty(); });
  const tn::SourceNode source{label, node.type, output == node.outputs.end() ? Name() : *output};
  builder.setLoc(source.location(builder.getContext()));
}

Error GraphImporter::exceedLimit(std::string message) {
  if (exceededLimit.empty())
    exceededLimit = std::move(message);
  return badInput("{}", exceededLimit);
}

Error GraphImporter::noteSparse(Value constant) {
  spending.sparseBytes += tn::byteSizeOf(constant).value();
  if (Error error = tn::checkDescribedBytes(spending.sparseBytes))
    return exceedLimit(takeFailure(std::move(error)).message);
  return Error::success();
}

Result GraphImporter::constantFor(const Initializer &initializer) {
  if (auto known = constants.find(&initializer); known != constants.end())
    return known->second;
  const Tensor tensor =
      TENON_TRY(std::visit([&](const auto &stored) { return tensorReader.read(stored); }, initializer));
  builder.setLoc(builder.getUnknownLoc());
  const Value value = TENON_TRY(emit.sharedConstant(tensor));
  if (std::holds_alternative<SparseTensor>(initializer))
    TENON_CHECK(noteSparse(value));
  return constants[&initializer] = value;
}

Expected<Operand> GraphImporter::lookUp(Name name, const Scope &scope) {
  for (const Scope *level = &scope; level; level = level->outer) {
    if (auto known = level->operands.find(name); known != level->operands.end())
      return known->second;
    if (auto absence = level->absences.find(name); absence != level->absences.end())
      return badInput("{}", absence->second);
    if (auto stored = level->graph.initializers.find(name); stored != level->graph.initializers.end())
      return Operand(TENON_TRY(constantFor(stored->second)));
  }
  return badInput("nothing defines '{}'", name);
}

Expected<Outcome> GraphImporter::convertTensors(const GraphNode &source, const Operands &operands) {
  std::vector<Value> inputs;
  for (const Operand &operand : operands) {
    if (operand && !operand.isTensor())
      return badInput("input {} must be a tensor, not {}", inputs.size(), operand.describe());
    inputs.push_back(operand.tensor);
  }
  Node node(source, source.opset, std::move(inputs), emit, tensorReader);
  const Converter &converter = *converters.find(source, source.opset);
  for (size_t index = 0; index < converter.requiredInputs; ++index)
    if (!node.hasInput(index))
      return badInput("input {} is missing", index);
  mlir::Block &block = *builder.getInsertionBlock();
  mlir::Operation *before = block.empty() ? nullptr : &block.back();
  node.setOutput(0, TENON_TRY(blameAttributes(node, converter.convert(emit, node))));
  TENON_CHECK(node.checkAllUsed());
  if (node.has("sparse_value") && node.outputCount() > 0)
    TENON_CHECK(noteSparse(node.output(0)));
  if (layers)
    layers->note(source, node, emit, block, before);
  Operands outputs;
  for (size_t index = 0; index < node.outputCount(); ++index)
    outputs.emplace_back(node.output(index));
  return Outcome(std::move(outputs));
}

Expected<Outcome> GraphImporter::convert(const GraphNode &source, const Scope &scope) {
  if (--conversionsLeft < 0 || !exceededLimit.empty())
    return exceedLimit(
        fmt::format("the model's loops and branches multiply the work of importing it past the limit of {} "
                    "conversions a node; fixing the input shapes with --shape may help",
                    conversionsPerNode));
  if (Error error = tn::checkOperationCount(spending.operations))
    return exceedLimit(takeFailure(std::move(error)).message);
  Operands operands;
  for (Name name : source.inputs)
    operands.push_back(name.empty() ? Operand() : TENON_TRY(lookUp(name, scope)));
  beginNode(source);
  const FlowConverter *converter = findFlowConverter(source, source.opset);
  if (!converter)
    return convertTensors(source, operands);
  FlowNode node(source, std::move(operands), *this, scope);
  Outcome outcome = TENON_TRY(blameAttributes(node, converter->convert(emit, node)));
  TENON_CHECK(node.checkAllOperandsUsed());
  return outcome;
}

Expected<Outcome> GraphImporter::specialize(const GraphNode &node, Outcome outcome, const Scope &scope,
                                            Nodes rest) {
  auto tooMany = [&] {
    return exceedLimit(
        fmt::format("{}: too many If nodes have branches that differ in rank, past the limit of {} "
                    "outcomes or {} in a row; fix the input shapes with --shape",
                    describe(node), maxOpenBranches, maxOpenSpecializations));
  };
  if (openSpecializations == maxOpenSpecializations)
    return tooMany();
  ++openSpecializations;
  Error error = outcome.extend(emit, [&](Operands outputs) {
    Scope inner{scope.graph, &scope};
    define(node, std::move(outputs), inner);
    return finish(inner, rest);
  });
  --openSpecializations;
  TENON_CHECK(std::move(error));
  if (outcome.openEnds() > maxOpenBranches)
    return tooMany();
  beginNode(node);
  return outcome.canJoin() ? Outcome(TENON_TRY(outcome.join(emit))) : std::move(outcome);
}

Expected<Outcome> GraphImporter::finish(Scope &scope, Nodes nodes) {
  while (!nodes.empty()) {
    const GraphNode &node = *nodes.consume_front();
    Outcome outcome;
    TENON_CHECK(withContext(convert(node, scope).moveInto(outcome), describe(node)));
    if (!outcome.canJoin())
      return specialize(node, std::move(outcome), scope, nodes);
    define(node, TENON_TRY(outcome.join(emit)), scope);
  }
  Operands outputs;
  for (const DeclaredValue &declared : scope.graph.outputs)
    outputs.push_back(TENON_TRY(lookUp(declared.name, scope)));
  return Outcome(std::move(outputs));
}

Expected<Outcome> GraphImporter::build(const Graph &graph, Operands inputs, const Scope *outer) {
  if (inputs.size() != graph.inputs.size())
    return badInput("the subgraph has {} inputs, but must have {}", graph.inputs.size(), inputs.size());
  if (!schedules.contains(&graph)) {
    schedules.emplace(&graph, TENON_TRY(scheduleNodes(graph, /*isSubgraph=*/outer != nullptr)));
    conversionsLeft += conversionsPerNode * std::ssize(graph.nodes);
  }
  Scope scope{graph, outer};
  for (auto [declared, input] : llvm::zip(graph.inputs, inputs))
    scope.operands[declared.name] = std::move(input);
  return finish(scope, schedules.at(&graph));
}

Expected<Operands> GraphImporter::joinOutputs(const Graph &graph, Outcome outputs) {
  auto checkRanks = [&](Operands given) -> Expected<Outcome> {
    for (auto [declared, output] : llvm::zip(graph.outputs, given))
      if (declared.shape && output.tensor && std::ssize(*declared.shape) != rankOf(output.tensor))
        return badInput("output '{}' is declared with rank {}, but a branch makes it {}", declared.name,
                        declared.shape->size(), output.describe());
    return Outcome(std::move(given));
  };
  if (!outputs.canJoin())
    TENON_CHECK(outputs.extend(emit, checkRanks));
  return outputs.join(emit);
}

Expected<Operands> GraphImporter::import(const Graph &graph, Operands inputs) {
  Expected<Outcome> outputs = build(graph, std::move(inputs), nullptr);
  if (!exceededLimit.empty()) {
    llvm::consumeError(outputs.takeError());
    return badInput("{}", exceededLimit);
  }
  return joinOutputs(graph, TENON_TRY(std::move(outputs)));
}

} // namespace tenon::onnx
