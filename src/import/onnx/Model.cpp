// Parses the messages of onnx.proto, whose field numbers are the cases below.
#include "import/onnx/Model.h"

#include "import/onnx/FileKind.h"
#include "import/onnx/Functions.h"
#include "support/ModelLimits.h"

#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>

namespace tenon::onnx {
namespace {

using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

constexpr std::string_view damaged = "the file is damaged, or is not an ONNX model";

const std::string tooDeep = fmt::format("subgraphs are nested past the limit of {} deep", limits::graphDepth);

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
      case 25:
        parse(bytes(field), model.functions.emplace_back());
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

  void parse(std::string_view message, Function &function) {
    for (pbf_reader field = open(message); field.next();)
      switch (field.tag()) {
      case 1:
        function.name = bytes(field);
        break;
      case 4:
        function.body.inputs.push_back({.name = bytes(field)});
        break;
      case 5:
        function.body.outputs.push_back({.name = bytes(field)});
        break;
      case 7:
        parse(bytes(field), function.body.nodes.emplace_back());
        break;
      case 9:
        function.opsets.insert(parseOpset(bytes(field)));
        break;
      case 10:
        function.domain = canonicalDomain(bytes(field));
        break;
      case 11:
        parse(bytes(field), function.defaults.emplace_back());
        break;
      case 12:
        parse(bytes(field), function.body.intermediates.emplace_back());
        break;
      case 13:
        function.overload = bytes(field);
        break;
      default:
        field.skip();
      }
  }

  SparseTensor parseSparse(std::string_view message) {
    SparseTensor sparse{find(message, 1), find(message, 2)};
    for (pbf_reader field = open(message); field.next(3);)
      append(field, sparse.shape);
    return sparse;
  }

  void parse(std::string_view message, Graph &graph) {
    if (depth == limits::graphDepth)
      return fail(tooDeep);
    ++depth;
    constexpr uint32_t tensorName = 8;
    for (pbf_reader field = open(message); field.next();)
      switch (field.tag()) {
      case 1:
        parse(bytes(field), graph.nodes.emplace_back());
        break;
      case 5: {
        const std::string_view tensor = bytes(field);
        graph.initializers.emplace(find(tensor, tensorName), tensor);
        break;
      }
      case 15: {
        const SparseTensor sparse = parseSparse(bytes(field));
        graph.initializers.emplace(find(sparse.values, tensorName), sparse);
        break;
      }
      case 11:
        parse(bytes(field), graph.inputs.emplace_back());
        break;
      case 12:
        parse(bytes(field), graph.outputs.emplace_back());
        break;
      case 13:
        parse(bytes(field), graph.intermediates.emplace_back());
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
      case 8:
        node.overload = bytes(field);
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
      case 14:
        parseType(bytes(field), attribute.types.emplace_back());
        break;
      case 21:
        attribute.reference = bytes(field);
        break;
      case 22:
        attribute.sparseTensors.push_back(parseSparse(bytes(field)));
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
    value.name = find(message, 1);
    parseType(find(message, 2), value);
  }

  void parseType(std::string_view type, DeclaredValue &value) {
    constexpr uint32_t tensorType = 1, sequenceType = 4, optionalType = 9, heldType = 1;
    auto unwrap = [&](uint32_t tag) {
      const std::string_view wrapper = find(type, tag);
      type = wrapper.empty() ? type : find(wrapper, heldType);
      return !wrapper.empty();
    };
    const bool isOptional = unwrap(optionalType), isSequence = unwrap(sequenceType);
    const std::string_view tensor = find(type, tensorType);
    if (tensor.empty())
      return;
    value.isOptional = isOptional;
    value.isSequence = isSequence;
    value.isTensor = !isOptional && !isSequence;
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

/// Whether the first input has the rank of the first output.
bool keepsRank(const GraphNode &node) {
  static constexpr std::array<std::string_view, 13> types{
      "Abs", "Cast",       "CastLike", "Exp",     "Identity", "Log", "Neg",
      "Not", "Reciprocal", "Relu",     "Sigmoid", "Sqrt",     "Tanh"};
  return node.domain.empty() && !node.inputs.empty() && !node.outputs.empty() &&
         std::ranges::find(types, node.type) != types.end();
}

void noteDeclaredRanks(Graph &graph) {
  std::unordered_map<Name, int64_t> ranks;
  for (const std::vector<DeclaredValue> *values : {&graph.outputs, &graph.intermediates})
    for (const DeclaredValue &value : *values)
      if (value.shape)
        ranks.emplace(value.name, std::ssize(*value.shape));
  for (const GraphNode &node : std::views::reverse(graph.nodes))
    if (keepsRank(node) && ranks.contains(node.outputs[0]))
      ranks.emplace(node.inputs[0], ranks[node.outputs[0]]);
  for (GraphNode &node : graph.nodes) {
    for (Name output : node.outputs)
      node.declaredRanks.push_back(ranks.contains(output) ? std::optional(ranks[output]) : std::nullopt);
    for (Attribute &attribute : node.attributes)
      for (Graph &inner : attribute.graphs)
        noteDeclaredRanks(inner);
  }
}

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
  if (!parser.problem.empty())
    return badInput("{}: {}", path, describeForeignFile(model.file->contents()).value_or(parser.problem));
  TENON_CHECK(withContext(expandFunctions(model), path));
  noteDeclaredRanks(model.graph);
  return model;
}

} // namespace tenon::onnx
