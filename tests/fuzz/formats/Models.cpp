#include "fuzz/formats/Models.h"

#include "draft/Encoding.h"
#include "fuzz/mutation/Message.h"
#include "verify/fuzz/Generator.h"

namespace tenon::parsers {
namespace {

using Ints = std::vector<int64_t>;

/// Graph 2n is built around row n of the generator's table, so these reach every row.
constexpr int64_t drawnGraphs = 280;
constexpr size_t largestSeed = 6000, largestConstant = 512;

Tensor filled(llvm::ArrayRef<int64_t> shape) {
  Tensor tensor(ElementType::Float32, shape);
  for (int64_t index = 0; index < tensor.size(); ++index)
    tensor.setDouble(index, static_cast<double>(index % 5 + 1) / 8);
  return tensor;
}

bool hasSubgraphOrContainer(const draft::Node &node) {
  const llvm::StringRef type = node.type;
  return type.contains("Sequence") || type.contains("Optional") || type == "If" || type == "Loop" ||
         type == "Scan";
}

/// Every tensor of the graph, by name. Empty if the graph has other values too.
std::map<std::string, Tensor> valuesOf(const draft::Case &drawn, fuzz::Probe &probe) {
  draft::Model model = drawn.model;
  if (llvm::any_of(model.graph.nodes, hasSubgraphOrContainer))
    return {};
  std::map<std::string, Tensor> values = model.graph.initializers;
  fuzz::Tensors inputs;
  for (const auto [declared, value] : llvm::zip(model.graph.inputs, drawn.inputs))
    inputs.push_back(values[declared.name] = value.items.front());
  model.graph.outputs.clear();
  for (const draft::Node &node : model.graph.nodes)
    for (const std::string &name : node.outputs)
      if (!name.empty())
        model.graph.outputs.push_back({name});
  const auto results = llvm::expectedToOptional(probe.run(model, {inputs}));
  if (!results)
    return {};
  for (const auto [declared, value] : llvm::zip(model.graph.outputs, results->front()))
    values[declared.name] = value;
  return values;
}

enum class Operands : std::uint8_t { Static, Symbolic, Constant };

draft::Model aloneOf(draft::Node node, const draft::Model &whole, const std::map<std::string, Tensor> &values,
                     Operands operands) {
  draft::Model model{whole.opsets};
  node.name.clear();
  for (const auto [number, name] : llvm::enumerate(node.inputs)) {
    if (name.empty())
      continue;
    const Tensor &value = values.at(name);
    name = std::string(1, static_cast<char>('a' + number));
    if (value.byteSize() <= largestConstant && (number > 0 || operands == Operands::Constant)) {
      model.graph.initializers[name] = value;
      continue;
    }
    std::vector<draft::Extent> shape(value.shape().begin(), value.shape().end());
    if (operands == Operands::Symbolic && number == 0)
      for (size_t axis = 0; axis < shape.size(); ++axis)
        if (axis != 1)
          shape[axis] = fmt::format("n{}", axis);
    model.graph.inputs.push_back({name, value.type(), shape});
  }
  for (const auto [number, name] : llvm::enumerate(node.outputs))
    if (!name.empty())
      model.graph.outputs.push_back({name = fmt::format("y{}", number)});
  model.graph.nodes = {node};
  return model;
}

void addDrawn(Payloads &seeds, int64_t step) {
  constexpr int eachOperator = 6;
  fuzz::Probe probe = llvm::cantFail(fuzz::Probe::create());
  std::map<std::string, int> counts;
  const auto add = [&](const draft::Model &model) {
    if (std::string bytes = draft::encode(model);
        bytes.size() <= largestSeed && !llvm::errorToBool(importOnnx(bytes)))
      seeds.push_back(std::move(bytes));
  };
  for (int64_t number = 0; number < drawnGraphs; number += step) {
    const auto drawn = llvm::expectedToOptional(fuzz::drawGraph(0, 2 * number, {}, probe));
    if (!drawn)
      continue;
    const draft::Model &model = drawn->testCase.model;
    const std::map<std::string, Tensor> values = valuesOf(drawn->testCase, probe);
    if (values.empty() || number % 10 == 0)
      add(model);
    if (values.empty())
      continue;
    for (const draft::Node &node : model.graph.nodes)
      for (const Operands operands : {Operands::Static, Operands::Symbolic, Operands::Constant})
        if (counts[node.type]++ < eachOperator)
          add(aloneOf(node, model, values, operands));
  }
}

Field text(uint32_t tag, std::string value) { return {tag, Kind::Bytes, 0, std::move(value)}; }
Field integer(uint32_t tag, int64_t value) { return {tag, Kind::Integer, value}; }
Field message(uint32_t tag, std::vector<Field> fields) {
  return {tag, Kind::Entry, 0, "", std::move(fields)};
}

/// What a draft cannot hold, by the field numbers of onnx.proto: a function with an attribute, and "m" as a
/// sparse tensor, as external data and as a typed list.
void addUndraftable(Payloads &seeds) {
  draft::Model caller = chainOf({{.type = "F", .attributes = {{"slope", 0.5F}}, .domain = "own"}});
  caller.opsets["own"] = 1;
  const Field reference = message(5, {text(1, "alpha"), integer(20, 1), text(21, "slope")});
  const Field function =
      message(25, {text(1, "F"), text(4, "p"), text(5, "q"), text(6, "slope"), text(10, "own"),
                   message(9, {integer(2, 17)}),
                   message(7, {text(1, "p"), text(2, "q"), text(4, "LeakyRelu"), reference})});
  seeds.push_back(draft::encode(caller) + encodeMessage(message(0, {function})));

  const auto entry = [](const char *key, const char *value) {
    return message(13, {text(1, key), text(2, value)});
  };
  const Field name = text(8, "m"), one = integer(1, 1), float32 = integer(2, 1);
  const Field values = message(1, {name, one, float32, text(4, bytesOfNumber(1.F))});
  for (const Field &constant :
       {message(15, {values, message(2, {one, integer(2, 7), integer(7, 4)}), integer(3, 6)}),
        message(15, {values, message(2, {one, integer(1, 2), integer(2, 7), integer(7, 0), integer(7, 4)}),
                     integer(3, 1), integer(3, 6)}),
        message(5, {name, one, float32, integer(14, 1), entry("location", "weights.bin"),
                    entry("offset", "4"), entry("length", "4")}),
        message(5, values.fields)}) {
    draft::Model model = chainOf({{"Add", {"m"}}});
    model.graph.initializers.clear();
    Field encoded = *parseMessage(draft::encode(model), Kind::Model);
    encoded.find(7)->fields.push_back(constant);
    seeds.push_back(encodeMessage(encoded));
  }
}

void addUndrawn(Payloads &seeds) {
  for (const char *type : {"RandomNormalLike", "RandomUniformLike", "Bernoulli"})
    seeds.push_back(draft::encode(chainOf({{type, {}, {}, {{"seed", 1.F}}}})));
  seeds.push_back(
      draft::encode(chainOf({{"Flatten"}, {"Multinomial", {}, {}, {{"sample_size", int64_t{3}}}}})));
  for (const char *type : {"RandomNormal", "RandomUniform"}) {
    draft::Model model = chainOf({{type, {}, {}, {{"shape", Ints{2, 3}}}}});
    model.graph.nodes.front().inputs.clear();
    seeds.push_back(draft::encode(model));
  }
  for (const ValueKind kind : {ValueKind::Sequence, ValueKind::Optional, ValueKind::OptionalSequence}) {
    draft::Model model = chainOf({{isOptional(kind) ? "OptionalGetElement" : "SequenceErase"}});
    model.graph.inputs.front().kind = kind;
    seeds.push_back(draft::encode(model));
  }
  addUndraftable(seeds);
}

} // namespace

draft::Model chainOf(std::vector<draft::Node> nodes) {
  const std::map<std::string, Extents> constants{{"w", {2, 2, 3, 3}}, {"b", {2}}, {"m", {8, 2}}};
  draft::Model model{{{"", 17}}};
  model.graph.inputs = {{"x", ElementType::Float32, {{1, 2, 6, 6}}}};
  std::string last = "x";
  for (const auto [number, node] : llvm::enumerate(nodes)) {
    for (const std::string &name : node.inputs)
      if (constants.contains(name))
        model.graph.initializers[name] = filled(constants.at(name));
    node.inputs.insert(node.inputs.begin(), last);
    node.outputs = {last = fmt::format("y{}", number)};
  }
  model.graph.nodes = std::move(nodes);
  model.graph.outputs = {{last}};
  return model;
}

draft::Model smallNetwork() {
  return chainOf({{"Conv", {"w", "b"}},
                  {"Relu"},
                  {"MaxPool", {}, {}, {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}}},
                  {"Flatten"},
                  {"Gemm", {"m"}}});
}

Payloads onnxSeeds(Seeds seeds) {
  Payloads payloads{draft::encode(smallNetwork())};
  addUndrawn(payloads);
  addDrawn(payloads, seeds == Seeds::All ? 1 : 47);
  return payloads;
}

} // namespace tenon::parsers
