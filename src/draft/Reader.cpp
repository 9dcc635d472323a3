// Copies the importer's view of a model into a draft. Weights stay in the mapped files.
#include "draft/Encoding.h"
#include "import/onnx/Schedule.h"
#include "io/TensorProto.h"

namespace tenon::draft {
namespace {

Declaration copyOf(const onnx::DeclaredValue &value) {
  Declaration copy{std::string(value.name), elementTypeFromNumber(value.elementType), std::nullopt,
                   valueKind(value.isOptional, value.isSequence)};
  if (!value.shape)
    return copy;
  copy.shape.emplace();
  for (const onnx::DeclaredValue::Dimension &dimension : *value.shape)
    copy.shape->push_back(dimension.extent ? Extent(*dimension.extent) : std::string(dimension.symbol));
  return copy;
}

std::vector<Declaration> copyOf(llvm::ArrayRef<onnx::DeclaredValue> values) {
  std::vector<Declaration> copies;
  for (const onnx::DeclaredValue &value : values)
    copies.push_back(copyOf(value));
  return copies;
}

class Reader {
public:
  Reader(const onnx::Model &source, std::string path) : source(source), externalData(std::move(path)) {}

  Expected<Model> read() {
    for (const auto &[domain, version] : source.opsets)
      opsets.emplace(domain, version);
    Graph graph = TENON_TRY(read(source.graph, false));
    return Model{std::move(opsets), std::move(graph)};
  }

private:
  Expected<Tensor> read(std::string_view message) {
    return TENON_TRY(decodeTensorProto(message, source.file, externalData)).tensor.aligned();
  }

  Expected<Attribute> read(std::string_view name, const onnx::SparseTensor &sparse) {
    const Tensor values = TENON_TRY(read(sparse.values));
    const Tensor indices =
        sparse.indices.empty() ? Tensor(ElementType::Int64, {0}) : TENON_TRY(read(sparse.indices));
    return Attribute(sparseAttribute(name, values, indices, sparse.shape));
  }

  Expected<Attribute> read(const onnx::Attribute &attribute) {
    using Kind = onnx::Attribute::Kind;
    // Models from before ONNX 1.0 do not say which field holds the value.
    const auto holds = [&](Kind kind, size_t count) {
      return attribute.kind == kind || (attribute.kind == Kind::Undefined && count > 0);
    };
    const auto &[floats, integers, strings] =
        std::tie(attribute.floats, attribute.integers, attribute.strings);
    if (holds(Kind::Float, floats.size() == 1))
      return Attribute(static_cast<float>(floats.empty() ? 0 : floats.back()));
    if (holds(Kind::Int, integers.size() == 1))
      return Attribute(integers.empty() ? int64_t{0} : integers.back());
    if (holds(Kind::String, strings.size() == 1))
      return Attribute(std::string(strings.empty() ? "" : strings.back()));
    if (holds(Kind::Floats, floats.size()))
      return Attribute(std::vector<float>(floats.begin(), floats.end()));
    if (holds(Kind::Ints, integers.size()))
      return Attribute(integers);
    if (holds(Kind::Strings, strings.size()))
      return Attribute(std::vector<std::string>(strings.begin(), strings.end()));
    if (attribute.kind != Kind::Tensors && !attribute.tensors.empty())
      return Attribute(TENON_TRY(read(attribute.tensors.back())));
    if (attribute.kind != Kind::Graphs && !attribute.graphs.empty())
      return Attribute(std::make_shared<const Graph>(TENON_TRY(read(attribute.graphs.back(), true))));
    if (!attribute.sparseTensors.empty())
      return read(attribute.name, attribute.sparseTensors.back());
    if (!attribute.types.empty())
      return Attribute(typeAttribute(attribute.name, copyOf(attribute.types.back())));
    return badInput("the attribute '{}' is of a kind that no supported operator takes", attribute.name);
  }

  Expected<Node> read(const onnx::GraphNode &node) {
    Node copy{std::string(node.type),
              {node.inputs.begin(), node.inputs.end()},
              {node.outputs.begin(), node.outputs.end()},
              {},
              std::string(node.name),
              std::string(node.domain)};
    // A function may import a domain that the model does not.
    opsets.emplace(copy.domain, node.opset);
    for (const onnx::Attribute &attribute : node.attributes)
      copy.attributes.emplace(attribute.name, TENON_TRY(read(attribute)));
    return copy;
  }

  Expected<Graph> read(const onnx::Graph &graph, bool isSubgraph) {
    Graph copy{.inputs = copyOf(graph.inputs),
               .outputs = copyOf(graph.outputs),
               .intermediates = copyOf(graph.intermediates)};
    for (const auto &[name, initializer] : graph.initializers) {
      if (const auto *sparse = std::get_if<onnx::SparseTensor>(&initializer))
        copy.nodes.push_back({"Constant",
                              {},
                              {std::string(name)},
                              {{"sparse_value", TENON_TRY(read("sparse_value", *sparse))}}});
      else
        copy.initializers.emplace(name, TENON_TRY(read(std::get<std::string_view>(initializer))));
    }
    for (const onnx::GraphNode *node : TENON_TRY(onnx::scheduleNodes(graph, isSubgraph)))
      copy.nodes.push_back(TENON_TRY(read(*node)));
    return copy;
  }

  const onnx::Model &source;
  ExternalData externalData;
  std::map<std::string, int64_t> opsets;
};

} // namespace

Expected<Model> readModel(const std::string &path) {
  const onnx::Model source = TENON_TRY(onnx::readModel(path));
  Expected<Model> model = Reader(source, path).read();
  if (!model)
    return withContext(model.takeError(), path);
  return model;
}

} // namespace tenon::draft
