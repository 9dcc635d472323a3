#include "verify/fuzz/Sketch.h"

#include "draft/Reads.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace tenon::fuzz {
namespace {

/// A result may be this many times the size of an input.
constexpr int64_t largestGrowth = 12;

draft::Declaration withShape(const std::string &name, const Tensor &tensor) {
  return {name, tensor.type(), std::vector<draft::Extent>(tensor.shape().begin(), tensor.shape().end())};
}

draft::Declaration withRank(const Value &value) {
  return {value.name, value.type(), std::vector<draft::Extent>(value.rank(), std::string())};
}

Range usualRange(ElementType type, Random &random) {
  if (type == ElementType::Bool)
    return {0, 1};
  if (isFloat(type))
    return {type == ElementType::Float8E8M0 ? 0.25 : -2, 2};
  const int bits = bitWidthOf(type) <= 8 || random.chance(0.15) ? std::min(bitWidthOf(type), 40) : 4;
  const double count = std::ldexp(1, bits);
  return isSignedInteger(type) ? Range{-count / 2, (count / 2) - 1} : Range{0, count - 1};
}

} // namespace

Ints Value::shape() const { return tensor.shape().vec(); }

int64_t Value::extent(int64_t axis) const {
  return axis < -rank() || axis >= rank() ? 1 : tensor.shape()[axis < 0 ? axis + rank() : axis];
}

Tensor Sketch::draw(ElementType type, const Ints &shape, std::optional<Range> range) {
  const auto [low, high] = range ? *range : usualRange(type, *this);
  Tensor tensor(type, shape);
  const int64_t size = tensor.size();
  for (int64_t index = 0; index < size; ++index)
    if (isFloat(type))
      tensor.setDouble(index, real(low, high));
    else
      tensor.setInteger(index, between(static_cast<int64_t>(low), static_cast<int64_t>(high)));
  return tensor;
}

Value Sketch::named(const char *prefix, const Tensor &tensor) {
  Value value{prefix + std::to_string(names++), tensor};
  state.tensors[value.name] = tensor;
  return value;
}

Value Sketch::input(ElementType type, const Ints &shape, std::optional<Range> range) {
  Value value = runTime(draw(type, shape, range));
  const size_t channelAxis = shape.size() >= 4 ? 1 : shape.size() - 1;
  for (auto [axis, extent] : llvm::enumerate(*state.graph.inputs.back().shape))
    if (style.symbols == Style::Symbols::Any && chance(0.6))
      extent = fmt::format("{}_{}", value.name, axis);
    else if (style.symbols == Style::Symbols::BatchAndSpace && axis != channelAxis)
      extent = fmt::format("n{}", shape[axis]);
  if (value.tensor.size() > 0)
    state.available.push_back(value);
  return value;
}

Value Sketch::weights(ElementType type, const Ints &shape, std::optional<Range> range) {
  return weights(draw(type, shape, range));
}

Value Sketch::weights(const Tensor &tensor) {
  return chance(style.runTimeWeights) ? runTime(tensor) : constant(tensor);
}

Value Sketch::list(const Ints &entries) {
  const Tensor tensor = Tensor::fromIntegers(ElementType::Int64, {std::ssize(entries)}, entries);
  return chance(style.runTimeLists) ? runTime(tensor) : constant(tensor);
}

Value Sketch::runTime(const Tensor &tensor) {
  Value value = named("x", tensor);
  state.graph.inputs.push_back(withShape(value.name, tensor));
  return value;
}

Value Sketch::constant(const Tensor &tensor) {
  Value value = named("c", tensor);
  state.graph.initializers[value.name] = tensor;
  return value;
}

Value Sketch::scalar(ElementType type, double number) {
  return constant(Tensor::fromDoubles(type, {}, {number}));
}

draft::Node &Sketch::append(int64_t outputs, const std::string &type, const Values &inputs,
                            const Attributes &attributes) {
  draft::Node &node = state.graph.nodes.emplace_back();
  const size_t dot = type.rfind('.');
  node.type = type.substr(dot + 1);
  node.domain = dot == std::string::npos ? "" : type.substr(0, dot);
  node.name = fmt::format("{}_{}", node.type, names);
  node.attributes = attributes;
  for (const Value &value : inputs)
    node.inputs.push_back(value.name);
  while (!node.inputs.empty() && node.inputs.back().empty())
    node.inputs.pop_back();
  for (int64_t output = 0; output < outputs; ++output)
    node.outputs.push_back(fmt::format("t{}", names++));
  return node;
}

Value Sketch::add(const std::string &type, const Values &inputs, const Attributes &attributes) {
  return addWithOutputs(1, type, inputs, attributes).front();
}

Values Sketch::addWithOutputs(int64_t count, const std::string &type, const Values &inputs,
                              const Attributes &attributes) {
  const draft::Node &node = append(count, type, inputs, attributes);
  if (!failure)
    if (Error error = compute(node))
      failure = takeFailure(std::move(error));
  Values outputs;
  // After a failure the step runs on to its end with stand-ins.
  for (const std::string &name : node.outputs)
    outputs.push_back({name, failure ? Tensor(ElementType::Float32, {1, 1, 1, 1}) : state.tensors[name]});
  llvm::append_range(state.available, outputs);
  return outputs;
}

Value Sketch::addContainer(const std::string &type, const Values &inputs, const Attributes &attributes) {
  const draft::Node &node = append(1, type, inputs, attributes);
  state.containers[node.outputs.front()] = node;
  return {node.outputs.front(), {}};
}

std::shared_ptr<const draft::Graph> Sketch::subgraph(const Values &firstInputs,
                                                     llvm::function_ref<Values(const Values &)> body) {
  auto graph = std::make_shared<draft::Graph>();
  const Values outside = state.available;
  Values inputs;
  for (const Value &first : firstInputs) {
    inputs.push_back(named("b", first.tensor));
    graph->inputs.push_back(withRank(inputs.back()));
  }
  std::swap(graph->nodes, state.graph.nodes);
  for (const Value &output : body(inputs))
    graph->outputs.push_back(withRank(add("Identity", {output})));
  std::swap(graph->nodes, state.graph.nodes);
  state.available = outside;
  return graph;
}

void Sketch::addWithSources(const draft::Node &node, draft::Graph &graph) const {
  if (llvm::any_of(graph.nodes, [&](const draft::Node &added) { return added.name == node.name; }))
    return;
  for (const std::string &name : namesReadBy(node))
    if (state.containers.contains(name))
      addWithSources(state.containers.at(name), graph);
    else
      graph.initializers[name] = state.tensors.at(name);
  graph.nodes.push_back(node);
}

Error Sketch::compute(const draft::Node &node) {
  draft::Graph graph;
  addWithSources(node, graph);
  std::vector<Tensors> inputSets(3);
  for (const auto &[name, twins] : state.twins)
    if (const auto known = graph.initializers.extract(name)) {
      graph.inputs.push_back(withShape(name, known.mapped()));
      inputSets[0].push_back(known.mapped());
      inputSets[1].push_back(twins[0]);
      inputSets[2].push_back(twins[1]);
    }
  if (graph.inputs.empty())
    inputSets.resize(1);
  for (const std::string &name : node.outputs)
    graph.outputs.push_back({name});
  const std::vector<Tensors> results = TENON_TRY(probe.run(modelOf(std::move(graph)), inputSets));
  for (size_t output = 0; output < node.outputs.size(); ++output)
    record(node, output, results);
  return Error::success();
}

void Sketch::record(const draft::Node &node, size_t output, const std::vector<Tensors> &results) {
  const std::string &name = node.outputs[output];
  const Tensor &value = state.tensors[name] = results[0][output];
  auto agrees = [&](const Tensors &twin) { return !twin.empty() && isClose(twin[output], value); };
  spoiled = spoiled || value.size() == 0 || value.size() > largestGrowth * style.inputSize ||
            value.rank() > 6 || !isModerate(value) || !llvm::all_of(llvm::drop_begin(results), agrees);
  if (spoiled || !isFloat(value.type()))
    return;
  const bool hasTwins = results.size() > 1;
  const Twins twins = hasTwins ? Twins{results[1][output], results[2][output]} : Twins{value, value};
  if (rounds(node.type, value))
    state.twins[name] = shaken(twins, *this);
  else if (hasTwins)
    state.twins[name] = twins;
}

Expected<bool> Sketch::attempt(llvm::function_ref<void()> step) {
  State before = state;
  spoiled = false;
  step();
  if (failure)
    return makeError(failure->blame, failure->message);
  if (spoiled)
    state = std::move(before);
  return !spoiled;
}

draft::Model Sketch::modelOf(draft::Graph graph) const {
  draft::Model model{{{"", style.opset}}, std::move(graph)};
  for (const draft::Node &node : model.graph.nodes)
    if (node.domain == "ai.onnx.ml")
      model.opsets[node.domain] = style.opset >= 21 ? 5 : 3;
    else if (!node.domain.empty())
      model.opsets[node.domain] = 1;
  return model;
}

std::pair<draft::Case, Tensors> Sketch::finish() {
  draft::Graph &graph = state.graph;
  const draft::Names read = namesReadIn(graph.nodes);
  std::erase_if(graph.inputs, [&](const draft::Declaration &input) { return !read.contains(input.name); });
  std::erase_if(graph.initializers, [&](const auto &entry) { return !read.contains(entry.first); });
  Tensors inputs, outputs;
  for (const draft::Declaration &input : graph.inputs)
    inputs.push_back(state.tensors[input.name]);
  for (const draft::Node &node : graph.nodes)
    for (const std::string &name : node.outputs)
      if (!state.containers.contains(name) && (!read.contains(name) || chance(0.06))) {
        outputs.push_back(state.tensors[name]);
        graph.outputs.push_back(withRank({name, outputs.back()}));
      }
  return {{modelOf(graph), asModelValues(inputs)}, outputs};
}

} // namespace tenon::fuzz
