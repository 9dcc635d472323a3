#include "import/onnx/WholeLayers.h"

#include "import/onnx/ActivationParameters.h"
#include "ir/WholeLayer.h"

#include <mlir/IR/IRMapping.h>
#include <mlir/Transforms/RegionUtils.h>

#include <cmath>

namespace tenon::onnx {
namespace {

using Layer = WholeLayers::Layer;

struct Activation {
  Name type;
  const char *name;
};

/// Those that become more than one operation.
constexpr std::array<Activation, 12> activations{{
    {"Celu", "celu"},
    {"Clip", "clip"},
    {"Elu", "elu"},
    {"Gelu", "gelu"},
    {"HardSigmoid", "hard_sigmoid"},
    {"HardSwish", "hard_swish"},
    {"LeakyRelu", "leaky_relu"},
    {"Mish", "mish"},
    {"Selu", "selu"},
    {"Softsign", "softsign"},
    {"Swish", "swish"},
    {"ThresholdedRelu", "thresholded_relu"},
}};

struct Recurrent {
  Name type;
  const char *name;
  int64_t gates;
  size_t states;
  /// Of one direction.
  std::array<llvm::StringRef, 3> activations;
  size_t activationCount;
};

constexpr std::array<Recurrent, 3> recurrents{{
    {"LSTM", "lstm", 4, 2, {"Sigmoid", "Tanh", "Tanh"}, 3},
    {"GRU", "gru", 3, 1, {"Sigmoid", "Tanh"}, 2},
    {"RNN", "rnn", 1, 1, {"Tanh"}, 1},
}};

bool isStatic(Value value) { return !value || staticExtents(tn::shapeOf(value)); }

std::optional<Layer> activationLayer(const Activation &activation, Node &node) {
  mlir::Builder builder(node.input(0).getContext());
  Layer layer{activation.name, {}, {node.input(0)}, {node.output(0)}};
  if (activation.type == "Gelu" && node.text("approximate", "none") == "tanh")
    layer.name = "gelu_tanh";
  const ActivationParameters parameters = activationParameters(activation.type);
  const bool limitsAreInputs = activation.type == "Clip" && node.opset() >= 11;
  for (const auto [number, parameter] : llvm::enumerate(parameters)) {
    if (parameter.attribute.empty())
      break;
    std::optional<double> value = node.real(parameter.attribute, parameter.fallback);
    if (limitsAreInputs)
      value = node.hasInput(1 + number) ? tn::scalarValue(node.input(1 + number))
                                        : std::copysign(HUGE_VAL, parameter.fallback);
    if (!value || std::isnan(*value))
      return std::nullopt;
    layer.parameters.set(parameter.attribute, builder.getF64FloatAttr(*value));
  }
  return layer;
}

/// Whether the node uses only what tenon/plugin.h can say.
bool isPlain(const Recurrent &kind, Node &node, const Emitter &emit) {
  constexpr size_t lengthsInput = 4, peepholesInput = 7;
  if (node.has("clip") || node.flag("input_forget") || node.hasInput(peepholesInput))
    return false;
  for (const auto [number, name] : llvm::enumerate(node.texts("activations")))
    if (!kind.activations[number % kind.activationCount].equals_insensitive(name))
      return false;
  if (!node.hasInput(lengthsInput))
    return true;
  const Dim length = tn::shapeOf(node.input(0))[node.flag("layout") ? 1 : 0];
  const std::optional<Shape> lengths = emit.elementsOf(node.input(lengthsInput));
  return lengths && llvm::count(*lengths, length) == std::ssize(*lengths);
}

std::optional<Layer> recurrentLayer(const Recurrent &kind, Node &node, Emitter &emit) {
  constexpr size_t biasInput = 3, firstStateInput = 5;
  if (!isStatic(node.input(2)) || !isPlain(kind, node, emit))
    return std::nullopt;
  mlir::Builder builder(node.input(0).getContext());
  const bool batchFirst = node.flag("layout");
  Layer layer{kind.name, {}, {node.input(0), node.input(1), node.input(2)}};
  layer.parameters.set("direction", builder.getStringAttr(node.text("direction", "forward")));
  layer.parameters.set("batch_first", builder.getBoolAttr(batchFirst));
  if (kind.type == "GRU")
    layer.parameters.set("linear_before_reset", builder.getBoolAttr(node.flag("linear_before_reset")));

  const Extents weights = *staticExtents(tn::shapeOf(node.input(2)));
  const int64_t directions = weights[0], hidden = weights[2];
  const int64_t batch = tn::shapeOf(node.input(0))[batchFirst ? 0 : 1].value();
  const auto addOperand = [&](size_t input, const Extents &shape) {
    layer.operands.push_back(node.hasInput(input) ? node.input(input)
                                                  : llvm::cantFail(emit.sharedConstant(
                                                        Tensor(tn::elementTypeOf(node.input(0)), shape))));
  };
  addOperand(biasInput, {directions, 2 * kind.gates * hidden});
  for (size_t state = 0; state < kind.states; ++state)
    addOperand(firstStateInput + state,
               batchFirst ? Extents{batch, directions, hidden} : Extents{directions, batch, hidden});
  for (size_t index = 0; index <= kind.states; ++index)
    layer.results.push_back(node.hasOutput(index) ? node.output(index) : Value());
  return layer;
}

/// False if folding has taken part of the layer away, or if it checks something as it runs.
bool isSelfContained(const Layer &layer) {
  const auto isOwn = [&](Value value) { return llvm::is_contained(layer.formula, value.getDefiningOp()); };
  return llvm::all_of(layer.operands, isStatic) &&
         llvm::any_of(layer.results, [](Value result) { return static_cast<bool>(result); }) &&
         llvm::all_of(layer.results,
                      [&](Value result) { return !result || (isOwn(result) && !tn::isConstant(result)); }) &&
         llvm::all_of(layer.formula, [&](mlir::Operation *op) {
           return op->getNumResults() != 0 && llvm::all_of(op->getOperands(), [&](Value operand) {
                    return isOwn(operand) || tn::isConstant(operand) ||
                           llvm::is_contained(layer.operands, operand);
                  });
         });
}

/// `fill` gets the body's arguments and a builder for it, and gives the result.
Value makeLayer(tn::Builder &builder, llvm::StringRef name, const mlir::NamedAttrList &parameters,
                mlir::ValueRange operands, llvm::function_ref<Value(mlir::ValueRange, tn::Builder &)> fill) {
  auto fused = tn::FusedOp::create(builder, builder.getLoc(), mlir::Type(builder.getNoneType()), operands);
  tn::markAsLayer(fused, name, parameters.getDictionary(builder.getContext()));
  mlir::Block &body = fused.getRegion().emplaceBlock();
  for (const Value operand : operands)
    body.addArgument(operand.getType(), builder.getLoc());
  tn::Builder inside(builder.getLoc(), builder.getContext());
  inside.setInsertionPointToEnd(&body);
  const Value result = fill(body.getArguments(), inside);
  tn::YieldOp::create(inside, builder.getLoc(), result);
  fused->getResult(0).setType(result.getType());
  return fused->getResult(0);
}

Dim sizeOf(Value value) { return product(tn::shapeOf(value)); }

Value copyFormula(const Layer &layer, mlir::ValueRange arguments, tn::Builder &inside) {
  mlir::IRMapping copies;
  copies.map(layer.operands, arguments);
  const auto bringIn = [&](Value value) {
    if (!copies.contains(value))
      inside.clone(*value.getDefiningOp(), copies);
  };
  for (mlir::Operation *op : layer.formula) {
    llvm::for_each(op->getOperands(), bringIn);
    mlir::visitUsedValuesDefinedAbove(op->getRegions(), [&](mlir::OpOperand *use) { bringIn(use->get()); });
    inside.clone(*op, copies);
  }
  if (layer.results.size() == 1)
    return copies.lookup(layer.results.front());
  llvm::SmallVector<Value> parts;
  for (const Value result : layer.results)
    if (result)
      parts.push_back(inside.reshape(copies.lookup(result), {sizeOf(result)}));
  return inside.make<tn::ConcatOp>(parts, 0);
}

void wrapLayer(Layer &layer) {
  tn::Builder builder(layer.formula.back());
  builder.setInsertionPointAfter(layer.formula.back());
  const Value whole = makeLayer(
      builder, layer.name, layer.parameters, layer.operands,
      [&](mlir::ValueRange arguments, tn::Builder &inside) { return copyFormula(layer, arguments, inside); });
  Dim start = 0;
  for (const auto [index, result] : llvm::enumerate(layer.results)) {
    if (!result)
      continue;
    const auto unpack = [&](mlir::ValueRange packed, tn::Builder &inside) {
      return inside.reshape(inside.make<tn::SliceOp>(packed[0], inside.dims({start}),
                                                     inside.dims({sizeOf(result)}), Extents{1}),
                            tn::shapeOf(result));
    };
    mlir::NamedAttrList which;
    which.set("index", builder.getI64IntegerAttr(static_cast<int64_t>(index)));
    result.replaceUsesWithIf(
        layer.results.size() == 1 ? whole : makeLayer(builder, tn::resultLayerName, which, whole, unpack),
        [&](mlir::OpOperand &use) { return !llvm::is_contained(layer.formula, use.getOwner()); });
    start = start + sizeOf(result);
  }
  // Nothing else would erase a loop.
  for (mlir::Operation *op : llvm::reverse(layer.formula))
    if (op->use_empty())
      op->erase();
}

} // namespace

void WholeLayers::note(const GraphNode &source, Node &node, Emitter &emit, mlir::Block &block,
                       mlir::Operation *before) {
  if (!mlir::isa_and_present<mlir::func::FuncOp>(block.getParentOp()) || !node.hasInput(0) ||
      !isStatic(node.input(0)) || !isFloat(tn::elementTypeOf(node.input(0))))
    return;
  const std::string type = source.qualifiedType();
  const auto *activation = std::ranges::find(activations, type, &Activation::type);
  const auto *recurrent = std::ranges::find(recurrents, type, &Recurrent::type);
  std::optional<Layer> layer;
  if (activation != activations.end() && node.hasOutput(0))
    layer = activationLayer(*activation, node);
  else if (recurrent != recurrents.end())
    layer = recurrentLayer(*recurrent, node, emit);
  if (!layer)
    return;
  for (mlir::Operation &op : llvm::make_range(before ? ++before->getIterator() : block.begin(), block.end()))
    if (!mlir::isa<tn::ConstantOp>(op))
      layer->formula.push_back(&op);
  if (isSelfContained(*layer))
    layers.push_back(std::move(*layer));
}

void WholeLayers::wrap() {
  // From the last, since wrapping one replaces the values that later ones have noted.
  for (Layer &layer : llvm::reverse(layers))
    wrapLayer(layer);
  layers.clear();
}

} // namespace tenon::onnx
