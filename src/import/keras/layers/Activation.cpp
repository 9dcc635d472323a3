// Activations: as a setting, as layers and as operations.
#include "import/keras/layers/Activation.h"

#include "import/keras/LayerKind.h"

namespace tenon::keras {
namespace {

struct Function {
  /// Keras's names for the function, and the class of its operation.
  std::string_view names, operation;
  /// ONNX's operator, if there is no formula.
  const char *type = nullptr;
  Value (*formula)(Builder &graph, const Value &x, double parameter) = nullptr;
  const char *parameter = nullptr;
  double fallback = 0;
};

Value clip(Builder &graph, const Value &x, double low, double high) {
  return graph.node("Clip", {x, graph.scalar(x.type, low), graph.scalar(x.type, high)});
}

Value withAlpha(Builder &graph, const char *type, const Value &x, double alpha) {
  return graph.node(type, {x}, {{"alpha", static_cast<float>(alpha)}});
}

Value shrink(Builder &graph, const Value &x, double threshold, double bias) {
  return graph.node("Shrink", {x},
                    {{"lambd", static_cast<float>(threshold)}, {"bias", static_cast<float>(bias)}});
}

Value gelu(Builder &graph, const Value &x, double approximate) {
  return graph.node("Gelu", {x}, {{"approximate", std::string(approximate != 0 ? "tanh" : "none")}});
}

Value squarePlus(Builder &graph, const Value &x, double b) {
  const Value root = graph.node("Sqrt", {graph.apply("Add", graph.apply("Mul", {x, x}), b)});
  return graph.apply("Mul", graph.apply("Add", {x, root}), 0.5);
}

Value sparsePlus(Builder &graph, const Value &x, double) {
  const Value half = withAlpha(graph, "HardSigmoid", x, 0.5);
  return graph.select(graph.test("Less", x, graph.scalar(x.type, 1)), graph.apply("Mul", {half, half}), x);
}

/// Cuts at the level where what is left adds up to 1. That is the highest of the levels that would do so for
/// the k largest elements.
Value sparseMax(Builder &graph, const Value &given, double) {
  const Value x = graph.plain(given), last = graph.scalar(ElementType::Int64, -1);
  const Value sorted = graph.node("TopK", {x, graph.extents(x, x.rank - 1, x.rank)}, {}, 2).front();
  const Value counts = graph.node("CumSum", {graph.broadcastLike(graph.scalar(x.type, 1), x), last});
  const Value levels =
      graph.apply("Div", {graph.apply("Sub", graph.node("CumSum", {sorted, last}), 1), counts});
  return graph.node("Relu", {graph.apply("Sub", {x, graph.reduce("ReduceMax", levels, x.rank - 1, true)})});
}

Value gatedLinear(Builder &graph, const Value &x, double) {
  const Values halves =
      graph.node("Split", {x}, {{"axis", x.storedAxis(x.rank - 1)}, {"num_outputs", int64_t{2}}}, 2);
  return graph.apply("Mul", {halves[0], graph.node("Sigmoid", {halves[1]})});
}

using X = const Value &;

constexpr auto functions = std::to_array<Function>({
    {"linear", "", nullptr, [](Builder &, X x, double) { return x; }},
    {"celu", "Celu", nullptr, [](Builder &g, X x, double a) { return withAlpha(g, "Celu", x, a); }, "alpha",
     1},
    {"elu", "Elu", nullptr, [](Builder &g, X x, double a) { return withAlpha(g, "Elu", x, a); }, "alpha", 1},
    {"exponential exp", "Exp", "Exp"},
    {"gelu", "Gelu", nullptr, gelu, "approximate", 0},
    {"glu", "", nullptr, gatedLinear},
    {"hard_shrink", "HardShrink", nullptr, [](Builder &g, X x, double t) { return shrink(g, x, t, 0); },
     "threshold", 0.5},
    {"hard_sigmoid", "HardSigmoid", nullptr,
     [](Builder &g, X x, double slope) { return withAlpha(g, "HardSigmoid", x, slope); }, nullptr, 1.0 / 6},
    {"hard_silu hard_swish", "HardSilu", "HardSwish"},
    {"hard_tanh", "HardTanh", nullptr, [](Builder &g, X x, double) { return clip(g, x, -1, 1); }},
    {"leaky_relu", "LeakyRelu", nullptr,
     [](Builder &g, X x, double a) { return withAlpha(g, "LeakyRelu", x, a); }, "negative_slope", 0.2},
    {"log_sigmoid", "LogSigmoid", nullptr,
     [](Builder &g, X x, double) { return g.node("Neg", {g.node("Softplus", {g.node("Neg", {x})})}); }},
    {"log_softmax log_softmax_v2", "", nullptr,
     [](Builder &g, X x, double) { return g.node("LogSoftmax", {x}, {{"axis", x.storedAxis(x.rank - 1)}}); }},
    {"mish", "Mish", "Mish"},
    {"relu", "Relu", "Relu"},
    {"relu6", "Relu6", nullptr, [](Builder &g, X x, double) { return clip(g, x, 0, 6); }},
    {"selu", "Selu", "Selu"},
    {"sigmoid", "Sigmoid", "Sigmoid"},
    {"silu swish", "Silu", nullptr,
     [](Builder &g, X x, double) { return g.apply("Mul", {x, g.node("Sigmoid", {x})}); }},
    {"soft_shrink", "SoftShrink", nullptr, [](Builder &g, X x, double t) { return shrink(g, x, t, t); },
     "threshold", 0.5},
    {"softmax softmax_v2", "", nullptr, [](Builder &g, X x, double) { return softmax(g, x, x.rank - 1); }},
    {"softplus", "Softplus", "Softplus"},
    {"softsign", "Softsign", "Softsign"},
    {"sparse_plus", "SparsePlus", nullptr, sparsePlus},
    {"sparse_sigmoid", "SparseSigmoid", nullptr,
     [](Builder &g, X x, double) { return withAlpha(g, "HardSigmoid", x, 0.5); }},
    {"sparsemax", "", nullptr, sparseMax},
    {"squareplus", "Squareplus", nullptr, squarePlus, "b", 4},
    {"tanh", "Tanh", "Tanh"},
    {"tanh_shrink", "TanhShrink", nullptr,
     [](Builder &g, X x, double) { return g.apply("Sub", {x, g.node("Tanh", {x})}); }},
});

const Function *findFunction(const Json &setting) {
  // A function of another module may share a name with one of Keras's.
  const std::string module = textOf(setting, "module");
  if (setting.is_object() &&
      !llvm::is_contained({"builtins", "keras.activations", "keras.ops", "keras.ops.nn"}, module))
    return nullptr;
  const std::string name = activationName(setting);
  const auto *found = llvm::find_if(
      functions, [&](const Function &row) { return llvm::is_contained(llvm::split(row.names, ' '), name); });
  return found == functions.end() ? nullptr : found;
}

Value applyFunction(Builder &graph, const Function &function, const Value &x, double parameter) {
  return function.formula ? function.formula(graph, x, parameter) : graph.node(function.type, {x});
}

Expected<Results> functionOperation(Call &call) {
  const Function &function = *std::ranges::find(functions, call.layer.className, &Function::operation);
  const double parameter =
      function.parameter ? call.arguments.real(function.parameter, function.fallback) : function.fallback;
  return applyFunction(call.graph, function, TENON_TRY(call.floats()), parameter);
}

/// A layer has its numbers in its configuration, and an operation among its arguments.
Settings &parametersOf(Call &call) {
  return call.layer.origin == Layer::Origin::Operation ? call.arguments : call.config;
}

Expected<Results> rectifier(Call &call) {
  Builder &graph = call.graph;
  Settings &settings = parametersOf(call);
  const Value x = TENON_TRY(call.floats());
  const double slope = settings.real("negative_slope", 0), threshold = settings.real("threshold", 0);
  const bool isLimited = settings.has("max_value");
  const double limit = settings.real("max_value", 0);
  if (threshold == 0 && slope == 0)
    return isLimited ? clip(graph, x, 0, limit) : graph.node("Relu", {x});
  if (threshold == 0 && !isLimited)
    return withAlpha(graph, "LeakyRelu", x, slope);
  Value above = withAlpha(graph, "ThresholdedRelu", x, threshold);
  if (isLimited)
    above = clip(graph, above, 0, limit);
  if (slope == 0)
    return above;
  const Value below = graph.apply("Min", graph.apply("Sub", x, threshold), 0);
  return graph.apply("Add", {above, graph.apply("Mul", below, slope)});
}

Expected<Results> leakyRectifier(Call &call) {
  const double slope = call.config.real("negative_slope", call.config.real("alpha", 0.3));
  return withAlpha(call.graph, "LeakyRelu", TENON_TRY(call.floats()), slope);
}

Expected<Results> exponentialLinear(Call &call) {
  return withAlpha(call.graph, "Elu", TENON_TRY(call.floats()), call.config.real("alpha", 1));
}

Expected<Results> thresholdedRectifier(Call &call) {
  return withAlpha(call.graph, "ThresholdedRelu", TENON_TRY(call.floats()), call.config.real("theta", 1));
}

Expected<Results> parametricRectifier(Call &call) {
  // The slopes have extent 1 on those axes.
  call.config.ignore({"shared_axes"});
  const Value x = TENON_TRY(call.floats(1));
  return call.graph.apply("PRelu",
                          {x, TENON_TRY(call.shapedWeight("alpha", Extents(x.rank - 1, Call::any)))});
}

Expected<Results> activationLayer(Call &call) { return activate(call, TENON_TRY(call.input())); }

/// None means all the axes in Keras 3, and the last in TensorFlow.
Expected<Extents> softmaxAxes(Call &call, const Value &x) {
  const Extents fallback = call.version.isKeras2() ? Extents{-1} : axisRange(0, x.rank);
  return resolveAxes(parametersOf(call).integers("axis", fallback), x.rank);
}

Expected<Results> softmaxLayer(Call &call) {
  Builder &graph = call.graph;
  const Value x = TENON_TRY(call.floats(1));
  call.config.ignore({"robust_masking"});
  const Extents axes = TENON_TRY(softmaxAxes(call, x));
  const Value mask = call.layer.origin == Layer::Origin::Operation ? Value() : TENON_TRY(call.mask(x));
  if (!mask)
    return softmax(graph, x, axes);
  const Value shares = softmax(graph, hideScores(graph, x, mask), axes);
  return call.version.softmaxZeroesHidden() ? graph.select(mask, shares, graph.scalar(x.type, 0)) : shares;
}

Expected<Results> logSoftmaxOperation(Call &call) {
  const Value x = TENON_TRY(call.floats(1));
  Builder &graph = call.graph;
  const Extents axes = TENON_TRY(softmaxAxes(call, x));
  if (axes.size() == 1)
    return graph.node("LogSoftmax", {x}, {{"axis", x.storedAxis(axes.front())}});
  const Value lowered = graph.apply("Sub", {x, graph.reduce("ReduceMax", x, axes, true)});
  return graph.apply("Sub", {lowered, graph.reduce("ReduceLogSumExp", lowered, axes, true)});
}

} // namespace

std::string activationName(const Json &setting) {
  if (setting.is_string())
    return setting.get<std::string>();
  return setting.is_null() ? "linear" : classOf(setting) == "function" ? textOf(setting, "config") : "lambda";
}

bool isKnownActivation(const Json &setting) { return findFunction(setting) != nullptr; }

Expected<Value> activate(Call &call, const Value &x, std::string_view key) {
  if (const Layer *part = call.layer.part(key))
    return TENON_TRY(call.callPart(*part, {x.withMask({})})).front();
  const Function &function = *findFunction(call.config.raw(key));
  if (function.names == "linear")
    return x;
  if (x.rank == 0)
    return badInput("the input is a scalar, but needs a batch");
  double parameter = function.fallback;
  if (function.names == "hard_sigmoid" && call.version.isKeras2())
    parameter = 0.2;
  // Unlike that of keras.activations, it is approximate by default.
  if (function.names == "gelu" && textOf(call.config.raw(key), "module").starts_with("keras.ops"))
    parameter = 1;
  return applyFunction(call.graph, function, isFloat(x.type) ? x : call.graph.cast(x, call.type), parameter);
}

Value softmax(Builder &graph, const Value &x, llvm::ArrayRef<int64_t> axes) {
  if (axes.size() == 1)
    return graph.node("Softmax", {x}, {{"axis", x.storedAxis(axes.front())}});
  const Value powers = graph.node("Exp", {graph.apply("Sub", {x, graph.reduce("ReduceMax", x, axes, true)})});
  return graph.apply("Div", {powers, graph.reduce("ReduceSum", powers, axes, true)});
}

Value hideScores(Builder &graph, const Value &scores, const Value &mask) {
  return graph.select(mask, scores,
                      graph.scalar(scores.type, scores.type == ElementType::Float16 ? -3e4 : -1e9));
}

LayerKinds activationKinds() {
  LayerKinds kinds{
      {"Activation", activationLayer, Masks::Kept},
      {"ELU", exponentialLinear, Masks::Kept},
      {"LeakyReLU", leakyRectifier, Masks::Kept},
      {"PReLU", parametricRectifier, Masks::Kept, [](const Layer &) { return Slots{{"alpha"}}; }},
      {"ReLU", rectifier, Masks::Kept},
      {"Softmax", softmaxLayer, Masks::Kept, nullptr, "inputs mask"},
      {"ThresholdedReLU", thresholdedRectifier, Masks::Kept},
      operationKind("LogSoftmax", logSoftmaxOperation, "x axis"),
      operationKind("ReLU", rectifier, "x"),
      operationKind("Softmax", softmaxLayer, "x axis"),
  };
  for (const Function &function : functions)
    if (!function.operation.empty())
      kinds.push_back(operationKind(function.operation, functionOperation, "x"));
  return kinds;
}

} // namespace tenon::keras
