#include "draft/Encoding.h"

#include "import/onnx/Model.h"
#include "io/TensorProto.h"

#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <array>

namespace tenon::draft {
namespace {

using Kind = onnx::Attribute::Kind;

/// Nested messages are added whole, since protozero's nested writer drops an empty one.
struct Message {
  std::string bytes;

  Message &text(uint32_t field, std::string_view value) {
    protozero::pbf_writer(bytes).add_bytes(field, value.data(), value.size());
    return *this;
  }
  Message &integer(uint32_t field, int64_t value) {
    protozero::pbf_writer(bytes).add_int64(field, value);
    return *this;
  }
  Message &real(uint32_t field, float value) {
    protozero::pbf_writer(bytes).add_float(field, value);
    return *this;
  }
};

std::string encodeShape(llvm::ArrayRef<Extent> shape) {
  constexpr uint32_t dimensions = 1, size = 1, symbol = 2;
  Message message;
  for (const Extent &extent : shape) {
    Message dimension;
    if (const auto *known = std::get_if<int64_t>(&extent))
      dimension.integer(size, *known);
    else if (const auto &name = std::get<std::string>(extent); !name.empty())
      dimension.text(symbol, name);
    message.text(dimensions, dimension.bytes);
  }
  return message.bytes;
}

std::string encodeType(const Declaration &value) {
  constexpr uint32_t tensorType = 1, sequenceType = 4, optionalType = 9, heldType = 1, shape = 2;
  Message tensor;
  if (value.type)
    tensor.integer(heldType, static_cast<int64_t>(*value.type));
  if (value.shape)
    tensor.text(shape, encodeShape(*value.shape));
  std::string type = Message().text(tensorType, tensor.bytes).bytes;
  if (isSequence(value.kind))
    type = Message().text(sequenceType, Message().text(heldType, type).bytes).bytes;
  if (isOptional(value.kind))
    type = Message().text(optionalType, Message().text(heldType, type).bytes).bytes;
  return type;
}

std::string encodeDeclaration(const Declaration &value) {
  constexpr uint32_t name = 1, type = 2;
  Message message;
  message.text(name, value.name);
  if (value.type)
    message.text(type, encodeType(value));
  return std::move(message.bytes);
}

std::string encodeGraph(const Graph &graph, std::string_view graphName);

/// Has a function for each kind of value.
struct AttributeEncoder {
  enum Field : std::uint8_t {
    Name = 1,
    Float = 2,
    Int = 3,
    String = 4,
    TensorValue = 5,
    GraphValue = 6,
    Floats = 7,
    Ints = 8,
    Strings = 9,
    Type = 14,
    KindOfValue = 20,
    SparseTensor = 22,
  };

  std::string_view name;

  Message begin(Kind kind) const {
    return Message().text(Name, name).integer(KindOfValue, static_cast<int64_t>(kind));
  }
  template <typename Values, typename Adder>
  std::string list(Kind kind, Field field, const Values &values, Adder add) const {
    Message message = begin(kind);
    for (const auto &value : values)
      (message.*add)(field, value);
    return std::move(message.bytes);
  }

  std::string operator()(int64_t value) const { return begin(Kind::Int).integer(Int, value).bytes; }
  std::string operator()(float value) const { return begin(Kind::Float).real(Float, value).bytes; }
  std::string operator()(const std::string &value) const {
    return begin(Kind::String).text(String, value).bytes;
  }
  std::string operator()(const std::vector<int64_t> &values) const {
    return list(Kind::Ints, Ints, values, &Message::integer);
  }
  std::string operator()(const std::vector<float> &values) const {
    return list(Kind::Floats, Floats, values, &Message::real);
  }
  std::string operator()(const std::vector<std::string> &values) const {
    return list(Kind::Strings, Strings, values, &Message::text);
  }
  std::string operator()(const Tensor &value) const {
    return begin(Kind::Tensor).text(TensorValue, encodeTensorProto("", value)).bytes;
  }
  std::string operator()(const std::shared_ptr<const Graph> &graph) const {
    return begin(Kind::Graph).text(GraphValue, encodeGraph(*graph, name)).bytes;
  }
  std::string operator()(const EncodedAttribute &value) const { return value.bytes; }
};

std::string encodeNode(const Node &node) {
  constexpr uint32_t inputs = 1, outputs = 2, name = 3, type = 4, attributes = 5, domain = 7;
  Message message;
  for (const std::string &input : node.inputs)
    message.text(inputs, input);
  for (const std::string &output : node.outputs)
    message.text(outputs, output);
  if (!node.name.empty())
    message.text(name, node.name);
  message.text(type, node.type);
  for (const auto &[key, value] : node.attributes)
    message.text(attributes, std::visit(AttributeEncoder{key}, value));
  if (!node.domain.empty())
    message.text(domain, node.domain);
  return std::move(message.bytes);
}

std::string encodeGraph(const Graph &graph, std::string_view graphName) {
  constexpr uint32_t nodes = 1, name = 2, initializers = 5, inputs = 11, outputs = 12, intermediates = 13;
  Message message;
  for (const Node &node : graph.nodes)
    message.text(nodes, encodeNode(node));
  message.text(name, graphName);
  for (const auto &[key, tensor] : graph.initializers)
    message.text(initializers, encodeTensorProto(key, tensor));
  for (const Declaration &value : graph.inputs)
    message.text(inputs, encodeDeclaration(value));
  for (const Declaration &value : graph.outputs)
    message.text(outputs, encodeDeclaration(value));
  for (const Declaration &value : graph.intermediates)
    message.text(intermediates, encodeDeclaration(value));
  return std::move(message.bytes);
}

/// The oldest that has the opset's element types, since other programs refuse a version newer than theirs.
int64_t irVersionOf(const Model &model) {
  constexpr int64_t oldest = 8;
  constexpr auto firstOpsetsOfLaterVersions = std::to_array<int64_t>({19, 21, 23, 24, 25});
  const int64_t opset = model.opsets.contains("") ? model.opsets.at("") : 0;
  return oldest +
         std::ranges::count_if(firstOpsetsOfLaterVersions, [&](int64_t first) { return opset >= first; });
}

} // namespace

std::string encode(const Model &model) {
  constexpr uint32_t irVersion = 1, producer = 2, graph = 7, opsets = 8, domain = 1, version = 2;
  Message message;
  message.integer(irVersion, irVersionOf(model)).text(producer, "tenon");
  message.text(graph, encodeGraph(model.graph, "main"));
  for (const auto &[name, number] : model.opsets)
    message.text(opsets, Message().text(domain, name).integer(version, number).bytes);
  return std::move(message.bytes);
}

EncodedAttribute typeAttribute(std::string_view name, const Declaration &type) {
  return {AttributeEncoder{name}.begin(Kind::Type).text(AttributeEncoder::Type, encodeType(type)).bytes};
}

EncodedAttribute sparseAttribute(std::string_view name, const Tensor &values, const Tensor &indices,
                                 llvm::ArrayRef<int64_t> shape) {
  constexpr uint32_t valuesField = 1, indicesField = 2, dims = 3;
  Message sparse;
  sparse.text(valuesField, encodeTensorProto(name, values))
      .text(indicesField, encodeTensorProto("", indices));
  for (int64_t extent : shape)
    sparse.integer(dims, extent);
  return {AttributeEncoder{name}
              .begin(Kind::SparseTensor)
              .text(AttributeEncoder::SparseTensor, sparse.bytes)
              .bytes};
}

} // namespace tenon::draft
