#include "import/onnx/Importer.h"

#include "import/onnx/GraphImporter.h"
#include "import/onnx/Schedule.h"
#include "import/onnx/Signature.h"
#include "ir/Model.h"

#include <llvm/Support/Path.h>

namespace tenon::onnx {
namespace {

/// Nodes by qualified operator.
using UnsupportedNodes = std::map<std::string, std::vector<const GraphNode *>>;

void findUnsupported(const GraphNode &node, const Model &model, const ConverterTable &converters,
                     UnsupportedNodes &found) {
  if (!converters.find(node, node.opset))
    found[node.qualifiedType()].push_back(&node);
  for (const Attribute &attribute : node.attributes)
    for (const Graph &graph : attribute.graphs)
      for (const GraphNode &inner : graph.nodes)
        findUnsupported(inner, model, converters, found);
}

UnsupportedNodes findUnsupported(llvm::ArrayRef<const GraphNode *> nodes, const Model &model,
                                 const ConverterTable &converters) {
  UnsupportedNodes found;
  for (const GraphNode *node : nodes)
    findUnsupported(*node, model, converters, found);
  return found;
}

Error checkSupported(llvm::ArrayRef<const GraphNode *> nodes, const Model &model,
                     const ConverterTable &converters) {
  if (model.opsetOf("") > newestOpset)
    return badInput("the model uses opset {}, and the newest supported is {}; export it for an older one",
                    model.opsetOf(""), newestOpset);
  std::string list;
  for (const auto &[type, users] : findUnsupported(nodes, model, converters)) {
    const GraphNode &first = *users.front();
    const int64_t opset = first.opset;
    std::string version =
        opset == 0 ? "the model imports no opset for its domain" : fmt::format("opset {}", opset);
    if (opset != 0 && converters.find(first, newestOpset))
      version += "; supported in later opsets";
    list += fmt::format("\n  {} ({}): {} '{}'", type, version,
                        users.size() == 1 ? "1 node," : fmt::format("{} nodes, the first", users.size()),
                        first.label());
  }
  return list.empty() ? Error::success() : badInput("unsupported operators:{}", list);
}

Expected<mlir::func::FuncOp> declareFunction(tn::Builder &builder, const Signature &signature) {
  llvm::SmallVector<mlir::Type> types;
  for (const Signature::Input &input : signature.inputs) {
    const std::string context = fmt::format("input '{}'", input.name);
    TENON_CHECK(withContext(checkTractable(input.shape), context));
    auto type = llvm::expectedToOptional(
        tn::checkedTensorType(input.shape, tn::toMlir(builder.getContext(), input.type)));
    if (!type)
      return badInput("{}: the shape {} is negative or too large", context,
                      formatShape(input.shape, signature.symbolNames));
    types.push_back(*type);
  }
  auto function = mlir::func::FuncOp::create(builder, tn::mainName, builder.getFunctionType(types, {}));
  for (auto [index, input] : llvm::enumerate(signature.inputs))
    function.setArgAttr(index, tn::nameAttribute, builder.getStringAttr(input.name));
  if (!signature.symbolNames.empty())
    function->setAttr(tn::symbolsAttribute,
                      builder.getStrArrayAttr(llvm::to_vector_of<llvm::StringRef>(signature.symbolNames)));
  return function;
}

/// For each input of the graph, the function's next argument or the constant that replaces it.
std::vector<Value> inputValues(const Graph &graph, mlir::func::FuncOp function, const ImportOptions &options,
                               tn::Builder &builder) {
  std::vector<Value> values;
  unsigned argument = 0;
  for (const DeclaredValue &input : graph.inputs)
    if (const auto given = options.constants.find(std::string(input.name)); given != options.constants.end())
      values.push_back(builder.constant(given->second));
    else
      values.push_back(function.getArgument(argument++));
  return values;
}

/// Folding leaves behind the operations that it replaced.
void eraseUnused(mlir::Block &body) {
  for (mlir::Operation &op : llvm::make_early_inc_range(llvm::reverse(body))) {
    // Control flow may define symbols that are used although its results are not.
    if (!mlir::isa<tn::ShapeFunction>(op) || !op.use_empty()) {
      for (mlir::Region &region : op.getRegions())
        eraseUnused(region.front());
      continue;
    }
    if (auto constant = mlir::dyn_cast<tn::ConstantOp>(op))
      tn::eraseConstant(constant);
    else
      op.erase();
  }
}

Error buildMain(mlir::ModuleOp module, const Model &model, const std::string &folder,
                const ImportOptions &options) {
  const Graph &graph = model.graph;
  if (graph.outputs.empty())
    return badInput("the graph has no outputs");
  const std::vector<const GraphNode *> nodes = TENON_TRY(scheduleNodes(graph));
  const ConverterTable converters;
  TENON_CHECK(checkSupported(nodes, model, converters));
  const Signature signature = TENON_TRY(resolveSignature(graph.inputs, options));

  tn::Builder builder(module.getLoc(), module.getContext());
  builder.setInsertionPointToEnd(module.getBody());
  mlir::func::FuncOp function = TENON_TRY(declareFunction(builder, signature));
  builder.setInsertionPointToEnd(function.addEntryBlock());
  const std::vector<Value> inputs = inputValues(graph, function, options, builder);
  TensorReader tensors(model, folder);
  const std::vector<Value> outputs =
      TENON_TRY(GraphImporter(model, graph, converters, tensors, builder, std::ssize(signature.symbolNames))
                    .import(inputs, nodes));

  auto terminator = mlir::func::ReturnOp::create(builder, module.getLoc(), outputs);
  function.setFunctionType(
      builder.getFunctionType(function.getArgumentTypes(), terminator.getOperandTypes()));
  for (auto [index, output] : llvm::enumerate(graph.outputs))
    function.setResultAttr(index, tn::nameAttribute, builder.getStringAttr(output.name));
  eraseUnused(function.front());
  return Error::success();
}

void describeInput(const DeclaredValue &declared, ModelFacts &facts) {
  const std::optional<ElementType> type = elementTypeFromNumber(declared.elementType);
  if (!type) {
    facts.unsupportedInputs.emplace_back(declared.name);
    return;
  }
  facts.inputs.push_back({std::string(declared.name), *type, {}, declared.shape.has_value()});
  if (declared.shape)
    for (const DeclaredValue::Dimension &dimension : *declared.shape)
      facts.inputs.back().shape.push_back(dimension.extent);
}

} // namespace

Expected<ModelFacts> readFacts(const std::string &path) {
  const Model model = TENON_TRY(readModel(path));
  auto nodes = scheduleNodes(model.graph);
  if (!nodes)
    return withContext(nodes.takeError(), path);
  ModelFacts facts{model.opsetOf(""), model.producer};
  for (const GraphNode &node : model.graph.nodes)
    ++facts.operatorCounts[node.qualifiedType()];
  for (const auto &[type, users] : findUnsupported(*nodes, model, ConverterTable()))
    facts.unsupportedOperators.push_back(type);
  for (const DeclaredValue &input : model.graph.inputs)
    describeInput(input, facts);
  return facts;
}

Expected<mlir::OwningOpRef<mlir::ModuleOp>> importModel(mlir::MLIRContext &context, const std::string &path,
                                                        const ImportOptions &options) {
  const Model model = TENON_TRY(readModel(path));
  tn::loadDialects(context);
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
  TENON_CHECK(
      withContext(buildMain(*module, model, llvm::sys::path::parent_path(path).str(), options), path));
  return module;
}

} // namespace tenon::onnx
