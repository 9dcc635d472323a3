#include "verify/numerical/Sketch.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/xxhash.h>

#include <cmath>
#include <random>

namespace tenon::numerical {
namespace {

constexpr int64_t mostProducts = 12'000'000, defaultOpset = 22;

std::string labelOf(const Size &size) {
  return size.symbol.empty() ? std::to_string(size.value) : size.symbol;
}

bool isOpen(const Size &size) { return !size.symbol.empty(); }

void dropTrailingEmpty(Names &names) {
  while (!names.empty() && names.back().empty())
    names.pop_back();
}

} // namespace

Size Size::operator*(int64_t factor) const {
  return {value * factor,
          symbol.empty() || factor == 1 ? symbol : fmt::format("{}_times_{}", symbol, factor)};
}

Size Size::operator+(const Size &other) const {
  return {value + other.value,
          isOpen(*this) || isOpen(other) ? labelOf(*this) + "_plus_" + labelOf(other) : ""};
}

Extents extentsOf(const Sizes &shape) {
  Extents extents;
  for (const Size &size : shape)
    extents.push_back(size.value);
  return extents;
}

Tensor int64Vector(llvm::ArrayRef<int64_t> values) {
  return Tensor::fromIntegers(ElementType::Int64, {std::ssize(values)}, values);
}

int64_t affordable(int64_t low, int64_t high, int64_t productsForEachUnit) {
  return std::clamp(mostProducts / std::max<int64_t>(productsForEachUnit, 1), low, high);
}

Spread Spread::forSumOf(int64_t terms) {
  return {.radius = 1.5 / std::sqrt(static_cast<double>(std::max<int64_t>(terms, 2)))};
}

Sketch::Sketch(Choices &choose, Variant variant, Run run)
    : choose(choose), variant(variant), run(run), dataSeed(choose.integer("data", 0, 999)) {
  result.model.opsets[""] = defaultOpset;
}

ElementType Sketch::chooseType(llvm::ArrayRef<ElementType> others) {
  Names names(3 * others.size(), std::string(nameOf(ElementType::Float32)));
  for (const ElementType other : others)
    names.emplace_back(nameOf(other));
  const std::string chosen = choose.word("type", std::move(names));
  for (const ElementType other : others)
    if (nameOf(other) == chosen)
      elementType = other;
  return elementType;
}

ElementType Sketch::chooseFloatType() {
  return chooseType({ElementType::Float64, ElementType::Float16, ElementType::BFloat16});
}

int64_t Sketch::chooseOpset(llvm::ArrayRef<int64_t> versions) {
  Names names;
  for (const int64_t version : versions)
    names.push_back(std::to_string(version));
  // Only recent opsets have bfloat16 for every operator.
  if (elementType == ElementType::BFloat16)
    names.resize(1);
  return result.model.opsets[""] = versions[llvm::find(names, choose.word("opset", names)) - names.begin()];
}

Size Sketch::extent(const std::string &name, int64_t low, int64_t high) {
  // Models often fix some of their extents, and kernels are chosen by which.
  const bool open = variant.dynamicShapes && (!hasSymbol || !choose.flag(name + "_fixed", 4));
  hasSymbol |= open;
  return sized(name, low, high, open);
}

Size Sketch::width(const std::string &name, int64_t low, int64_t high) {
  return sized(name, low, high,
               variant.dynamicShapes && variant.runTimeWeights && choose.flag("open_weights", 3));
}

Size Sketch::sized(const std::string &name, int64_t low, int64_t high, bool open) {
  if (!open)
    return choose.size(name, low, high);
  if (run == Run::Smallest)
    return {low, name};
  return {choose.size(run == Run::First ? name : name + "_next", low, high), name};
}

uint64_t Sketch::seedOf(const std::string &name) const {
  return llvm::xxh3_64bits(fmt::format("{} {} {}", name, dataSeed, static_cast<int>(run)));
}

Tensor Sketch::values(const std::string &name, ElementType type, const Sizes &shape, Spread spread) const {
  if (!isFloat(type))
    return isSignedInteger(type) ? counts(name, type, shape, -3, 3) : counts(name, type, shape, 0, 6);
  std::mt19937_64 engine(seedOf(name));
  Tensor tensor(type, extentsOf(shape));
  for (int64_t index = 0, size = tensor.size(); index < size; ++index)
    tensor.setDouble(index,
                     spread.centre + spread.radius * (static_cast<double>(engine() >> 11) * 0x1p-52 - 1));
  return tensor;
}

Tensor Sketch::counts(const std::string &name, ElementType type, const Sizes &shape, int64_t low,
                      int64_t high) const {
  std::mt19937_64 engine(seedOf(name));
  Tensor tensor(type, extentsOf(shape));
  for (int64_t index = 0, size = tensor.size(); index < size; ++index)
    tensor.setInteger(index, low + static_cast<int64_t>(engine() >> 32) % (high - low + 1));
  return tensor;
}

std::string Sketch::input(const std::string &name, const Sizes &shape, Spread spread) {
  return input(name, shape, values(name, elementType, shape, spread));
}

std::string Sketch::input(const std::string &name, const Sizes &shape, Tensor tensor) {
  std::vector<draft::Extent> declared;
  for (const Size &size : shape)
    declared.push_back(isOpen(size) ? draft::Extent(size.symbol) : size.value);
  result.model.graph.inputs.push_back({name, tensor.type(), declared});
  result.inputs.push_back({.items = {std::move(tensor)}});
  return name;
}

std::string Sketch::weights(const std::string &name, const Sizes &shape, Spread spread) {
  return weights(name, shape, values(name, elementType, shape, spread));
}

std::string Sketch::weights(const std::string &name, const Sizes &shape, Tensor tensor) {
  if (variant.runTimeWeights || llvm::any_of(shape, isOpen))
    return input(name, shape, std::move(tensor));
  result.model.graph.initializers[name] = std::move(tensor);
  return name;
}

std::string Sketch::constant(Tensor tensor) {
  std::string name = fmt::format("constant{}", result.model.graph.initializers.size());
  result.model.graph.initializers[name] = std::move(tensor);
  return name;
}

std::string Sketch::scalar(double value) { return constant(Tensor::fromDoubles(elementType, {}, {value})); }

std::string Sketch::integer(int64_t value) {
  return constant(Tensor::fromIntegers(ElementType::Int64, {}, {value}));
}

std::string Sketch::node(const std::string &type, Names inputs, Attributes attributes) {
  return node(type, std::move(inputs), std::move(attributes), {true}).front();
}

Names Sketch::node(const std::string &type, Names inputs, Attributes attributes,
                   const std::vector<bool> &wanted) {
  const std::string name = fmt::format("{}_{}", type, nodeCount++);
  Names outputs;
  for (const bool isWanted : wanted)
    outputs.push_back(isWanted ? fmt::format("{}_output{}", name, outputs.size()) : "");
  draft::Node added{type, std::move(inputs), outputs, std::move(attributes), name};
  dropTrailingEmpty(added.inputs);
  dropTrailingEmpty(added.outputs);
  result.model.graph.nodes.push_back(std::move(added));
  return outputs;
}

draft::Attribute Sketch::subgraph(std::vector<draft::Declaration> inputs,
                                  llvm::function_ref<std::vector<draft::Declaration>()> build) {
  std::vector<draft::Node> &nodes = result.model.graph.nodes;
  std::vector<draft::Node> outer = std::exchange(nodes, {});
  draft::Graph graph{.inputs = std::move(inputs), .outputs = build()};
  graph.nodes = std::exchange(nodes, std::move(outer));
  return std::make_shared<const draft::Graph>(std::move(graph));
}

void Sketch::output(const Names &names) {
  for (const std::string &name : names)
    if (!name.empty())
      result.model.graph.outputs.push_back({name});
}

void Sketch::outputAfterEpilogue(std::string value, const Sizes &biasShape) {
  if (choose.flag("shift", 4))
    value = node("Add", {value, weights("shift", biasShape)});
  const std::string activation =
      isFloat(elementType) ? choose.word("activation", {"none", "none", "none", "Relu", "Tanh", "Swish"})
                           : "none";
  if (activation == "Swish")
    value = node("Mul", {value, node("Sigmoid", {value})});
  else if (activation != "none")
    value = node(activation, {value});
  output({value});
}

} // namespace tenon::numerical
