// The graph, its names and its constants. BuilderOperators.cpp has the operators.
#include "import/keras/Builder.h"

#include "support/ModelLimits.h"

#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/SmallVectorExtras.h>

namespace tenon::keras {
namespace {

constexpr int64_t opset = 20;
/// Nested models that call one another twice could double the graph at each level.
constexpr size_t nodeLimit = limits::kerasNodes, constantLimit = size_t{6} << 30;

void noteInputs(const draft::Node &node, std::set<std::string> &needed) {
  needed.insert(node.inputs.begin(), node.inputs.end());
  for (const auto &[name, attribute] : node.attributes)
    if (const auto *body = std::get_if<std::shared_ptr<const draft::Graph>>(&attribute))
      for (const draft::Node &inner : (*body)->nodes)
        noteInputs(inner, needed);
}

bool isMainOperator(const draft::Node &node) {
  return llvm::is_contained({"Conv", "ConvTranspose", "Gemm", "MatMul", "Einsum", "RNN", "GRU", "LSTM",
                             "Scan", "GlobalAveragePool", "GlobalMaxPool"},
                            node.type);
}

draft::Declaration declarationOf(const Value &value) {
  return {value.name, value.type, std::vector<draft::Extent>(value.rank, "")};
}

} // namespace

int64_t Value::storedAxis(int64_t axis) const {
  return !isMoved || axis == 0 ? axis : axis == rank - 1 ? 1 : axis + 1;
}

Extents Value::storedAxes(llvm::ArrayRef<int64_t> axes) const {
  return llvm::map_to_vector<6>(axes, [&](int64_t axis) { return storedAxis(axis); });
}

Value Value::withRank(int64_t newRank) const { return {name, type, newRank}; }

Value Value::withType(ElementType newType) const { return {name, newType, rank, isMoved, mask}; }

Value Value::withMask(const Value &newMask) const {
  // A mask has none of its own.
  const Value bare{newMask.name, newMask.type, newMask.rank, newMask.isMoved};
  return {name, type, rank, isMoved, bare ? std::make_shared<const Value>(bare) : nullptr};
}

Extents axisRange(int64_t first, int64_t end) {
  return llvm::to_vector<6>(llvm::seq<int64_t>(first, std::max(first, end)));
}

std::string Builder::Names::take(const std::string &wanted) {
  std::string name = wanted;
  while (!uses.emplace(name, 0).second)
    name = fmt::format("{}#{}", wanted, ++uses[wanted] + 1);
  return name;
}

Value Builder::addInput(const std::string &name, ElementType type, std::vector<draft::Extent> shape) {
  Value value{valueNames.take(name), type, std::ssize(shape)};
  graph.inputs.push_back({value.name, type, std::move(shape)});
  return value;
}

void Builder::addOutput(const std::string &name, const Value &value) {
  layerPath = name;
  Value output = node("Identity", {plain(value)});
  output.name = graph.nodes.back().outputs.front() = valueNames.take(name);
  graph.outputs.push_back(declarationOf(output));
}

draft::Model Builder::finish() && {
  std::set<std::string> needed;
  for (const draft::Declaration &output : graph.outputs)
    needed.insert(output.name);
  std::vector<draft::Node> kept;
  for (draft::Node &node : llvm::reverse(graph.nodes))
    if (llvm::any_of(node.outputs, [&](const std::string &name) { return needed.contains(name); })) {
      noteInputs(node, needed);
      kept.push_back(std::move(node));
    }
  graph.nodes.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
  std::erase_if(graph.initializers, [&](const auto &entry) { return !needed.contains(entry.first); });
  return {{{"", opset}}, std::move(graph)};
}

Error Builder::checkSize() const {
  if (nodeCount > nodeLimit || constantBytes > constantLimit)
    return badInput(
        "the model's calls add up to more than the limit of {} operations, or {} GiB of constants", nodeLimit,
        constantLimit >> 30);
  return Error::success();
}

Error Builder::inLayer(const std::string &path, llvm::function_ref<Error()> build) {
  const std::string outer = std::exchange(layerPath, path);
  const size_t first = graph.nodes.size();
  // A call that adds no node still takes time.
  ++nodeCount;
  Error error = build();
  layerPath = outer;
  draft::Node *main = nullptr;
  for (draft::Node &node : llvm::drop_begin(graph.nodes, first))
    if (node.name.starts_with(path + "/" + node.type) && !(main && isMainOperator(*main)))
      main = &node;
  if (main)
    main->name = nodeNames.take(path);
  return error;
}

Values Builder::node(const std::string &type, const Values &inputs, Attributes attributes,
                     size_t resultCount) {
  draft::Node node{type, {}, {}, std::move(attributes), nodeNames.take(layerPath + "/" + type)};
  for (const Value &input : inputs)
    node.inputs.push_back(input.name);
  Values results(resultCount, inputs.front().withMask({}));
  for (Value &result : results)
    node.outputs.push_back(result.name = valueNames.take(node.name));
  graph.nodes.push_back(std::move(node));
  ++nodeCount;
  return results;
}

Value Builder::node(const std::string &type, const Values &inputs, Attributes attributes) {
  return node(type, inputs, std::move(attributes), 1).front();
}

Expected<std::shared_ptr<const draft::Graph>>
Builder::subgraph(Values inputs, llvm::function_ref<Expected<Values>(const Values &)> build) {
  draft::Graph body;
  for (Value &input : inputs) {
    input.name = valueNames.take(layerPath + "/step");
    body.inputs.push_back(declarationOf(input));
  }
  // What is computed inside is not there for later nodes outside.
  auto outerChanges = std::exchange(changes, {});
  std::swap(graph.nodes, body.nodes);
  Expected<Values> outputs = build(inputs);
  if (outputs)
    for (const Value &output : *outputs)
      body.outputs.push_back(declarationOf(node("Identity", {plain(output)})));
  std::swap(graph.nodes, body.nodes);
  changes = std::move(outerChanges);
  if (!outputs)
    return outputs.takeError();
  return std::make_shared<const draft::Graph>(std::move(body));
}

Value Builder::constant(const Tensor &tensor, std::string_view name) {
  Value value{valueNames.take(fmt::format("{}/{}", layerPath, name)), tensor.type(), tensor.rank()};
  graph.initializers.emplace(value.name, tensor);
  constantBytes += tensor.byteSize();
  return value;
}

Value Builder::weight(const Tensor &tensor, std::string_view name) {
  Value &value = weights[&tensor];
  if (!value)
    value = constant(tensor, name);
  return value;
}

Value Builder::scalar(ElementType type, double value) {
  return constant(Tensor::fromDoubles(type, {}, value));
}

Value Builder::integers(llvm::ArrayRef<int64_t> values) {
  return constant(Tensor::fromIntegers(ElementType::Int64, {std::ssize(values)}, values));
}

const Tensor *Builder::constantOf(const Value &value) const {
  const auto found = graph.initializers.find(value.name);
  return found == graph.initializers.end() ? nullptr : &found->second;
}

void Builder::detachMask(const Value &x) { detachedMasks.emplace(x.name, x.maskOrNone().name); }

Value Builder::withPresentMask(const Value &x) const {
  return x.mask && detachedMasks.contains({x.name, x.mask->name}) ? x.withMask({}) : x;
}

Value Builder::remembered(const Value &x, const std::string &change, llvm::function_ref<Value()> make) {
  Value &value = changes[{x.name, change}];
  if (!value)
    value = make();
  return value;
}

} // namespace tenon::keras
