// Parses the messages of onnx.proto, whose field numbers are the cases below.
#include "import/onnx/Model.h"

#include "import/onnx/FileKind.h"

#include <protozero/pbf_reader.hpp>

namespace tenon::onnx {
namespace {

using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

/// Everything that walks subgraphs recurses.
constexpr int maxGraphDepth = 64;

constexpr std::string_view damaged = "the file is damaged, or is not an ONNX model";

Name canonicalDomain(Name domain) { return domain == "ai.onnx" ? "" : domain; }

/// Keeps the first problem and carries on, so that the functions for each message need not check.
class Parser {
public:
  std::string_view problem;

  void parse(std::string_view message, Model &model) {
    bool hasGraph = false;
    std::string_view name, version;
    for (pbf_reader field = open(message); field.next();)
      switch (field.tag()) {
      case 2:
        name = bytes(field);
        break;
      case 3:
        version = bytes(field);
        break;
      case 7:
        parse(bytes(field), model.graph);
        hasGraph = true;
        break;
      case 8:
        model.opsets.insert(parseOpset(bytes(field)));
        break;
      default:
        field.skip();
      }
    model.producer = version.empty() ? std::string(name) : fmt::format("{} {}", name, version);
    if (!hasGraph)
      fail("the file has no graph, so it is cut short or is not an ONNX model");
    if (model.opsets.empty())
      fail("the file names no opset, so it is cut short or older than ONNX 1.0");
  }

  void fail(std::string_view cause) { problem = problem.empty() ? cause : problem; }

private:
  static pbf_reader open(std::string_view message) { return {message.data(), message.size()}; }

  bool expect(pbf_reader &field, Wire wire) {
    if (field.has_wire_type(wire))
      return true;
    fail(damaged);
    field.skip();
    return false;
  }

  std::string_view bytes(pbf_reader &field) {
    if (!expect(field, Wire::length_delimited))
      return {};
    const protozero::data_view view = field.get_view();
    return {view.data(), view.size()};
  }

  int64_t integer(pbf_reader &field) { return expect(field, Wire::varint) ? field.get_int64() : 0; }

  void append(pbf_reader &field, std::vector<int64_t> &values) {
    if (field.has_wire_type(Wire::length_delimited))
      for (int64_t value : field.get_packed_int64())
        values.push_back(value);
    else
      values.push_back(integer(field));
  }

  void append(pbf_reader &field, std::vector<double> &values) {
    if (!field.has_wire_type(Wire::length_delimited))
      return values.push_back(expect(field, Wire::fixed32) ? field.get_float() : 0);
    const std::string_view packed = bytes(field);
    if (packed.size() % sizeof(float) != 0)
      return fail(damaged);
    for (size_t offset = 0; offset < packed.size(); offset += sizeof(float)) {
      float value = 0;
      std::memcpy(&value, packed.data() + offset, sizeof(float));
      values.push_back(value);
    }
  }

  /// The last value of one field that holds text or a message.
  std::string_view find(std::string_view message, uint32_t tag) {
    std::string_view found;
    for (pbf_reader field = open(message); field.next(tag);)
      found = bytes(field);
    return found;
  }

  std::pair<Name, int64_t> parseOpset(std::string_view message) {
    pbf_reader version = open(message);
    return {canonicalDomain(find(message, 1)), version.next(2) ? integer(version) : 0};
  }

  void parse(std::string_view message, Graph &graph) {
    if (depth == maxGraphDepth)
      return fail("subgraphs are nested too deeply");
    ++depth;
    constexpr uint32_t tensorName = 8, sparseValues = 1;
    for (pbf_reader field = open(message); field.next();)
      switch (field.tag()) {
      case 1:
        parse(bytes(field), graph.nodes.emplace_back());
        break;
      case 5:
      case 15: {
        const bool isSparse = field.tag() == 15;
        const std::string_view tensor = bytes(field);
        graph.initializers.emplace(find(isSparse ? find(tensor, sparseValues) : tensor, tensorName),
                                   Initializer{tensor, isSparse});
        break;
      }
      case 11:
        parse(bytes(field), graph.inputs.emplace_back());
        break;
      case 12:
        parse(bytes(field), graph.outputs.emplace_back());
        break;
      default:
        field.skip();
      }
    std::erase_if(graph.inputs,
                  [&](const DeclaredValue &input) { return graph.initializers.contains(input.name); });
    --depth;
  }

  void parse(std::string_view message, GraphNode &node) {
    for (pbf_reader field = open(message); field.next();)
      switch (field.tag()) {
      case 1:
        node.inputs.push_back(bytes(field));
        break;
      case 2:
        node.outputs.push_back(bytes(field));
        break;
      case 3:
        node.name = bytes(field);
        break;
      case 4:
        node.type = bytes(field);
        break;
      case 5:
        parse(bytes(field), node.attributes.emplace_back());
        break;
      case 7:
        node.domain = canonicalDomain(bytes(field));
        break;
      default:
        field.skip();
      }
  }

  void parse(std::string_view message, Attribute &attribute) {
    using Kind = Attribute::Kind;
    for (pbf_reader field = open(message); field.next();)
      switch (field.tag()) {
      case 1:
        attribute.name = bytes(field);
        break;
      case 2:
      case 7:
        append(field, attribute.floats);
        break;
      case 3:
      case 8:
        append(field, attribute.integers);
        break;
      case 4:
      case 9:
        attribute.strings.push_back(bytes(field));
        break;
      case 5:
      case 10:
        attribute.tensors.push_back(bytes(field));
        break;
      case 6:
      case 11:
        parse(bytes(field), attribute.graphs.emplace_back());
        break;
      case 20:
        attribute.kind =
            static_cast<Kind>(std::min<uint64_t>(integer(field), static_cast<uint64_t>(Kind::Other)));
        break;
      default:
        field.skip();
      }
  }

  void parse(std::string_view message, DeclaredValue &value) {
    constexpr uint32_t name = 1, type = 2, tensorType = 1;
    value.name = find(message, name);
    const std::string_view tensor = find(find(message, type), tensorType);
    value.isTensor = !tensor.empty();
    for (pbf_reader field = open(tensor); field.next();)
      switch (field.tag()) {
      case 1:
        value.elementType = integer(field);
        break;
      case 2:
        value.shape.emplace();
        for (pbf_reader dimension = open(bytes(field)); dimension.next(1);)
          parse(bytes(dimension), value.shape->emplace_back());
        break;
      default:
        field.skip();
      }
  }

  void parse(std::string_view message, DeclaredValue::Dimension &dimension) {
    // Exporters also write "unknown" as a negative extent, or as the name "?".
    if (pbf_reader field = open(message); field.next(1))
      if (const int64_t extent = integer(field); extent >= 0)
        dimension.extent = extent;
    if (const Name symbol = find(message, 2); symbol != "?")
      dimension.symbol = symbol;
  }

  int depth = 0;
};

} // namespace

std::string GraphNode::label() const {
  return name.empty() ? fmt::format("{}:{}", type, outputs.empty() ? "" : outputs.front())
                      : std::string(name);
}

std::string GraphNode::qualifiedType() const {
  return domain.empty() ? std::string(type) : fmt::format("{}.{}", domain, type);
}

Expected<Model> readModel(const std::string &path) {
  Model model{TENON_TRY(MappedFile::open(path))};
  Parser parser;
  try {
    parser.parse(model.file->contents(), model);
  } catch (const protozero::end_of_buffer_exception &) {
    parser.fail("the file is cut short, or is not an ONNX model");
  } catch (const protozero::exception &) {
    parser.fail(damaged);
  }
  if (parser.problem.empty())
    return model;
  return badInput("{}: {}", path, describeForeignFile(model.file->contents()).value_or(parser.problem));
}

} // namespace tenon::onnx
