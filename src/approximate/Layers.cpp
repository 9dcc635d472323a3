#include "approximate/Layers.h"

#include "ir/SourceNode.h"
#include "ir/Types.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/JSON.h>

#include <map>
#include <set>

namespace tenon {
namespace {

using mlir::Operation;
using mlir::Value;

/// Tables are text, and a model's names need not be.
std::string asText(llvm::StringRef name) {
  return llvm::json::isUTF8(name) ? name.str() : llvm::json::fixUTF8(name);
}

void appendNodes(mlir::Location location, llvm::SmallVectorImpl<mlir::Location> &nodes) {
  if (auto fused = mlir::dyn_cast<mlir::FusedLoc>(location))
    for (const mlir::Location part : fused.getLocations())
      appendNodes(part, nodes);
  else
    nodes.push_back(location);
}

/// The locations of the source nodes behind an operation, earliest first.
llvm::SmallVector<mlir::Location, 2> nodesOf(Operation *op) {
  llvm::SmallVector<mlir::Location, 2> nodes;
  appendNodes(op->getLoc(), nodes);
  return nodes;
}

/// For tn text that does not say which operator an operation came from.
std::string operatorOf(Operation *op) {
  if (auto binary = mlir::dyn_cast<tn::BinaryOp>(op);
      binary && binary.getKind() == tn::BinaryKind::Max && tn::scalarValue(binary.getRhs()) == 0.0)
    return "relu";
  const std::string name = tn::displayName(op);
  return mlir::isa<tn::UnaryOp, tn::BinaryOp>(op) ? name.substr(name.find('.') + 1)
                                                  : op->getName().stripDialect().str();
}

std::string kindOf(llvm::StringRef type) {
  const std::string lower = asText(type.lower());
  return llvm::StringSwitch<std::string>(lower)
      .Cases({"maxpool", "averagepool", "globalmaxpool", "globalaveragepool", "lppool", "globallppool"},
             "pool")
      .Cases({"batchnormalization", "batch_norm"}, "batchnorm")
      .Cases({"matmul", "fusedmatmul", "fusedgemm"}, "gemm")
      .Case("fusedconv", "conv")
      .Case("sum", "add")
      .Default(lower);
}

class LayerFinder {
public:
  explicit LayerFinder(mlir::func::FuncOp function) : function(function) {}

  std::vector<Layer> run() {
    for (const mlir::BlockArgument input : function.getArguments()) {
      varying.insert(input);
      const std::string name = asText(tn::inputName(function, input.getArgNumber()));
      if (isFloat(tn::elementTypeOf(input)))
        layers.push_back({.kind = "input", .nodes = {name}, .tensor = name, .results = {input}});
    }
    llvm::MapVector<mlir::Location, std::vector<Operation *>> byNode;
    for (Operation &op : function.front().without_terminator())
      if (readsInputs(&op)) {
        varying.insert(op.result_begin(), op.result_end());
        const auto nodes = nodesOf(&op);
        byNode[nodes.empty() ? op.getLoc() : nodes.back()].push_back(&op);
      }
    for (auto &[location, operations] : byNode)
      addNode(tn::SourceNode::at(location), std::move(operations));
    giveNames();
    return std::move(layers);
  }

private:
  bool readsInputs(Operation *op) const {
    return op
        ->walk([&](Operation *part) {
          return llvm::any_of(part->getOperands(), [&](Value operand) { return varying.contains(operand); })
                     ? mlir::WalkResult::interrupt()
                     : mlir::WalkResult::advance();
        })
        .wasInterrupted();
  }

  std::vector<Value> resultsOf(llvm::ArrayRef<Operation *> operations) {
    const llvm::DenseSet<Operation *> own(operations.begin(), operations.end());
    auto isOutside = [&](Operation *user) {
      return !own.contains(function.front().findAncestorOpInBlock(*user));
    };
    std::vector<Value> results;
    for (Operation *op : operations)
      for (const Value result : op->getResults())
        if (isFloat(tn::elementTypeOf(result)) && llvm::any_of(result.getUsers(), isOutside))
          results.push_back(result);
    return results;
  }

  void addNode(const tn::SourceNode &node, std::vector<Operation *> operations) {
    Layer layer{.tensor = asText(node.tensor.empty() ? node.label : node.tensor),
                .operations = std::move(operations)};
    layer.results = resultsOf(layer.operations);
    if (layer.results.empty())
      return;
    if (!node.label.empty())
      layer.nodes = {asText(node.label)};
    const auto product = llvm::find_if(layer.operations, llvm::IsaPred<tn::ConvOp, tn::MatMulOp>);
    const bool multiplies = product != layer.operations.end();
    layer.kind = kindOf(node.type.empty() ? operatorOf(multiplies ? *product : layer.operations.back())
                                          : node.type.str());
    if (multiplies && (layer.kind == "conv" || layer.kind == "gemm")) {
      layer.product = *product;
      awaitingBias[layer.results.front()] = layers.size();
    }
    if (const std::optional<size_t> owner = layerBiasedBy(layer))
      absorb(layers[*owner], layer);
    else
      layers.push_back(std::move(layer));
  }

  /// A bias does not depend on the inputs, and has one value for each channel.
  std::optional<size_t> layerBiasedBy(const Layer &layer) const {
    auto add = mlir::dyn_cast<tn::BinaryOp>(layer.operations.front());
    if (layer.kind != "add" || layer.operations.size() != 1 || !add)
      return std::nullopt;
    const bool swapped = !varying.contains(add.getLhs());
    const Value sums = add->getOperand(swapped ? 1 : 0), bias = add->getOperand(swapped ? 0 : 1);
    const auto owner = awaitingBias.find(sums);
    if (owner == awaitingBias.end() || varying.contains(bias) || !sums.hasOneUse() ||
        sums.getType() != add.getType())
      return std::nullopt;
    const Shape shape = tn::shapeOf(bias);
    const bool isConv = mlir::isa<tn::ConvOp>(layers[owner->second].product);
    if (shape.size() > 1 && product(shape) != (isConv ? shape[1] : shape.back()))
      return std::nullopt;
    return owner->second;
  }

  static void absorb(Layer &layer, const Layer &bias) {
    llvm::append_range(layer.nodes, bias.nodes);
    llvm::append_range(layer.operations, bias.operations);
    layer.tensor = bias.tensor;
    layer.results = bias.results;
  }

  void giveNames() {
    std::map<std::string, int64_t> counts;
    std::set<std::string> taken;
    for (Layer &layer : layers) {
      // A kind may itself end in a digit.
      do {
        const int64_t count = ++counts[layer.kind];
        layer.name = layer.kind == "input" && count == 1 ? "input" : fmt::format("{}{}", layer.kind, count);
      } while (!taken.insert(layer.name).second);
      if (layer.nodes.empty())
        layer.nodes = {layer.name};
      if (layer.tensor.empty())
        layer.tensor = layer.name;
    }
  }

  mlir::func::FuncOp function;
  llvm::DenseSet<Value> varying;
  llvm::DenseMap<Value, size_t> awaitingBias;
  std::vector<Layer> layers;
};

} // namespace

std::string Layer::describe() const {
  if (kind == "input")
    return fmt::format("layer {} (the input '{}')", name, tensor);
  return fmt::format("layer {} (node '{}', tensor '{}')", name, nodes.front(), tensor);
}

std::vector<Layer> layersOf(mlir::func::FuncOp function) { return LayerFinder(function).run(); }

LayerIndex::LayerIndex(llvm::ArrayRef<Layer> layers) {
  for (const auto [number, layer] : llvm::enumerate(layers)) {
    if (layer.operations.empty())
      byInput[layer.results.front()] = number;
    for (Operation *op : layer.operations)
      if (const auto nodes = nodesOf(op); !nodes.empty())
        byNode[nodes.back()] = number;
  }
}

llvm::SmallVector<size_t, 2> LayerIndex::allOf(Operation *op) const {
  llvm::SmallVector<size_t, 2> numbers;
  for (const mlir::Location node : nodesOf(op))
    if (const auto found = byNode.find(node); found != byNode.end())
      numbers.push_back(found->second);
  llvm::sort(numbers);
  numbers.erase(llvm::unique(numbers), numbers.end());
  return numbers;
}

std::optional<size_t> LayerIndex::of(Value value) const {
  if (const auto input = byInput.find(value); input != byInput.end())
    return input->second;
  const auto numbers = value.getDefiningOp() ? allOf(value.getDefiningOp()) : llvm::SmallVector<size_t, 2>();
  return numbers.empty() ? std::nullopt : std::optional(numbers.back());
}

} // namespace tenon
