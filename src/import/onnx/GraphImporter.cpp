#include "import/onnx/GraphImporter.h"

namespace tenon::onnx {

Result GraphImporter::lookUp(Name name) {
  if (auto known = values.find(name); known != values.end())
    return known->second;
  const auto initializer = graph.initializers.find(name);
  if (initializer == graph.initializers.end())
    return badInput("{}", absences[name]);
  builder.setLoc(builder.getUnknownLoc());
  const Tensor tensor =
      TENON_TRY(std::visit([&](const auto &stored) { return tensors.read(stored); }, initializer->second));
  const Value value = TENON_TRY(emitter.constant(tensor));
  return values[name] = value;
}

Error GraphImporter::convert(const GraphNode &source, const std::string &description) {
  std::vector<Value> inputs;
  for (Name name : source.inputs)
    inputs.push_back(name.empty() ? Value() : TENON_TRY(lookUp(name)));
  Node node(source, source.opset, std::move(inputs), emitter, tensors);
  const Converter &converter = *converters.find(source, node.opset());
  for (size_t index = 0; index < converter.requiredInputs; ++index)
    if (!node.hasInput(index))
      return badInput("input {} is missing", index);

  emitter.beginNode(source.label(), description);
  Result first = converter.convert(emitter, node);
  // A malformed attribute is the likely cause of any other failure.
  if (Error malformed = node.checkAttributes()) {
    llvm::consumeError(first.takeError());
    return malformed;
  }
  node.setOutput(0, TENON_TRY(std::move(first)));
  TENON_CHECK(node.checkAllUsed());

  for (auto [index, name] : llvm::enumerate(source.outputs)) {
    if (node.output(index))
      values[name] = node.output(index);
    else
      absences[name] = fmt::format("output {} ('{}') of {} is not supported", index, name, description);
  }
  return Error::success();
}

Expected<std::vector<Value>> GraphImporter::import(mlir::ValueRange inputs,
                                                   llvm::ArrayRef<const GraphNode *> nodes) {
  for (auto [declared, value] : llvm::zip(graph.inputs, inputs))
    values[declared.name] = value;
  for (const GraphNode *node : nodes) {
    const std::string description = fmt::format("node '{}' ({})", node->label(), node->qualifiedType());
    TENON_CHECK(withContext(convert(*node, description), description));
  }
  std::vector<Value> outputs;
  for (const DeclaredValue &declared : graph.outputs) {
    outputs.push_back(TENON_TRY(lookUp(declared.name)));
    const std::optional<ElementType> type = elementTypeFromNumber(declared.elementType);
    if (declared.elementType != 0 && type != elementTypeOf(outputs.back()))
      return badInput("output '{}' is declared as {}, but the graph gives {}", declared.name,
                      type ? nameOf(*type) : "an unsupported type", tn::describe(outputs.back()));
  }
  return outputs;
}

} // namespace tenon::onnx
