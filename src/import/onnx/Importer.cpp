#include "import/onnx/Importer.h"

#include "import/onnx/Boundary.h"
#include "import/onnx/GraphImporter.h"
#include "import/onnx/Schedule.h"
#include "import/onnx/Signature.h"
#include "import/onnx/WholeLayers.h"
#include "ir/Model.h"

#include <llvm/Support/Path.h>

namespace tenon::onnx {
namespace {

/// Nodes by qualified operator.
using UnsupportedNodes = std::map<std::string, std::vector<const GraphNode *>>;

bool isSupported(const GraphNode &node, int64_t opset, const ConverterTable &converters) {
  return (!node.domain.empty() || opset <= newestOpset) &&
         (converters.find(node, opset) || findFlowConverter(node, opset));
}

/// Looks at the nodes that are needed, and fails if the graph or a subgraph cannot be put in order.
Error findUnsupported(const Graph &graph, bool isSubgraph, const ConverterTable &converters,
                      UnsupportedNodes &found) {
  for (const GraphNode *node : TENON_TRY(scheduleNodes(graph, isSubgraph))) {
    if (!isSupported(*node, node->opset, converters))
      found[node->qualifiedType()].push_back(node);
    for (const Attribute &attribute : node->attributes)
      for (const Graph &inner : attribute.graphs)
        TENON_CHECK(findUnsupported(inner, true, converters, found));
  }
  return Error::success();
}

/// For the operators that exporters of classical models add, and that work on maps or strings.
const char *adviceFor(std::string_view type) {
  if (type == "ai.onnx.ml.ZipMap")
    return "; it gives maps, so export with zipmap=False to get the scores as a tensor";
  if (type == "ai.onnx.ml.CastMap" || type == "ai.onnx.ml.DictVectorizer")
    return "; it takes a map, so export the model to take a tensor of features";
  if (type == "ai.onnx.ml.CategoryMapper")
    return "; it works on strings, so number the categories before exporting the model";
  return "";
}

Error checkSupported(const Model &model, const ConverterTable &converters) {
  UnsupportedNodes unsupported;
  TENON_CHECK(findUnsupported(model.graph, false, converters, unsupported));
  if (model.opsetOf("") > newestOpset)
    return badInput("the model uses opset {}, and the newest supported is {}; export it for an older one",
                    model.opsetOf(""), newestOpset);
  std::string list;
  for (const auto &[type, users] : unsupported) {
    const GraphNode &first = *users.front();
    const int64_t opset = first.opset;
    std::string version =
        opset == 0 ? "the model imports no opset for its domain" : fmt::format("opset {}", opset);
    if (opset != 0 && opset < newestOpset && isSupported(first, newestOpset, converters))
      version += "; supported in later opsets";
    list += fmt::format("\n  {} ({}): {} '{}'", type, version,
                        users.size() == 1 ? "1 node," : fmt::format("{} nodes, the first", users.size()),
                        first.label());
    list += adviceFor(type);
  }
  return list.empty() ? Error::success() : badInput("unsupported operators:{}", list);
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

Error buildMain(mlir::ModuleOp module, const Model &model, const std::string &path,
                const ImportOptions &options) {
  const Graph &graph = model.graph;
  if (graph.outputs.empty())
    return badInput("the graph has no outputs");
  const ConverterTable converters;
  TENON_CHECK(checkSupported(model, converters));
  const Signature signature = TENON_TRY(resolveSignature(graph.inputs, options));

  tn::Builder builder(module.getLoc(), module.getContext());
  builder.setInsertionPointToEnd(module.getBody());
  mlir::func::FuncOp function = TENON_TRY(declareFunction(builder, signature));
  builder.setInsertionPointToEnd(function.addEntryBlock());
  TensorReader tensors(model, path);
  WholeLayers layers;
  {
    // The importer's abandoned drafts use values for as long as it lives.
    GraphImporter importer(converters, tensors, builder, std::ssize(signature.symbolNames),
                           options.keepLayers ? &layers : nullptr);
    Operands inputs = TENON_TRY(inputOperands(importer.emitter(), function, graph, options));
    Operands outputs = TENON_TRY(importer.import(graph, std::move(inputs)));
    TENON_CHECK(returnOutputs(importer.emitter(), function, graph, std::move(outputs)));
  }
  layers.wrap();
  eraseUnused(function.front());
  return Error::success();
}

void describeInput(const DeclaredValue &declared, ModelFacts &facts) {
  const std::optional<ElementType> type = elementTypeFromNumber(declared.elementType);
  if (!type || !(declared.isTensor || declared.isSequence || declared.isOptional)) {
    facts.unsupportedInputs.emplace_back(declared.name);
    return;
  }
  facts.inputs.push_back({std::string(declared.name),
                          *type,
                          {},
                          declared.shape.has_value(),
                          valueKind(declared.isOptional, declared.isSequence)});
  if (declared.shape)
    for (const DeclaredValue::Dimension &dimension : *declared.shape)
      facts.inputs.back().shape.push_back(dimension.extent);
}

} // namespace

Expected<ModelFacts> readFacts(const std::string &path) { return factsOf(TENON_TRY(readModel(path)), path); }

Expected<ModelFacts> factsOf(const Model &model, const std::string &path) {
  UnsupportedNodes unsupported;
  TENON_CHECK(withContext(findUnsupported(model.graph, false, ConverterTable(), unsupported), path));
  ModelFacts facts{model.opsetOf(""), model.producer};
  for (const GraphNode &node : model.graph.nodes)
    ++facts.operatorCounts[node.qualifiedType()];
  for (const auto &[type, users] : unsupported)
    facts.unsupportedOperators.push_back(type);
  for (const DeclaredValue &input : model.graph.inputs)
    describeInput(input, facts);
  return facts;
}

Expected<mlir::OwningOpRef<mlir::ModuleOp>> importModel(mlir::MLIRContext &context, const std::string &path,
                                                        const ImportOptions &options) {
  return importModel(context, TENON_TRY(readModel(path)), path, options);
}

Expected<mlir::OwningOpRef<mlir::ModuleOp>> importModel(mlir::MLIRContext &context, const Model &model,
                                                        const std::string &path,
                                                        const ImportOptions &options) {
  tn::loadDialects(context);
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(mlir::UnknownLoc::get(&context));
  TENON_CHECK(withContext(buildMain(*module, model, path, options), path));
  return module;
}

} // namespace tenon::onnx
