// Activation functions. The formulas are arranged so that no step overflows or cancels needlessly.
#include "import/onnx/ActivationParameters.h"
#include "import/onnx/operators/Layers.h"

#include <numbers>

namespace tenon::onnx {
namespace {

using enum tn::UnaryKind;

/// A function of floats with up to two parameters.
struct Activation {
  Name type;
  Result (*formula)(Emitter &emit, Value x, double first, double second);
};

/// exp(x) - 1, which as written would lose every digit of a tiny x.
Result expMinusOne(Emitter &emit, const Term &x) {
  return emit.mul(emit.unary(Tanh, emit.mul(x, 0.5)), emit.add(emit.unary(Exp, x), 1.0));
}

Result belowZero(Emitter &emit, Value x, const Term &replacement) {
  return emit.select(emit.less(x, 0.0), replacement, x);
}

Result limited(Emitter &emit, const Term &x, double low, double high) {
  return emit.min(emit.max(x, low), high);
}

/// alpha * x + beta, limited to [0, 1].
Result ramp(Emitter &emit, Value x, double alpha, double beta) {
  return limited(emit, emit.add(emit.mul(x, alpha), beta), 0, 1);
}

template <tn::UnaryKind Kind>
Result plain(Emitter &emit, Value x, double, double) {
  return emit.unary(Kind, x);
}

constexpr std::array activations{
    Activation{"Celu",
               [](Emitter &emit, Value x, double alpha, double) {
                 return belowZero(emit, x, emit.mul(expMinusOne(emit, emit.div(x, alpha)), alpha));
               }},
    Activation{"Clip",
               [](Emitter &emit, Value x, double low, double high) { return limited(emit, x, low, high); }},
    Activation{"Elu", [](Emitter &emit, Value x, double alpha,
                         double) { return belowZero(emit, x, emit.mul(expMinusOne(emit, x), alpha)); }},
    Activation{"HardSigmoid", ramp},
    Activation{"HardSwish",
               [](Emitter &emit, Value x, double,
                  double) { // Near -3 the sum x + 3 is exact, and x / 6 + 0.5 is not.
                 return emit.mul(x, emit.mul(limited(emit, emit.add(x, 3.0), 0, 6), 1.0 / 6));
               }},
    Activation{"LeakyRelu", [](Emitter &emit, Value x, double alpha,
                               double) { return belowZero(emit, x, emit.mul(x, alpha)); }},
    Activation{"Mish", [](Emitter &emit, Value x, double,
                          double) { return emit.mul(x, emit.unary(Tanh, emit.unary(Softplus, x))); }},
    Activation{"Relu", [](Emitter &emit, Value x, double, double) { return emit.max(x, 0.0); }},
    Activation{"Selu",
               [](Emitter &emit, Value x, double alpha, double gamma) {
                 return emit.mul(belowZero(emit, x, emit.mul(expMinusOne(emit, x), alpha)), gamma);
               }},
    Activation{"Sigmoid", plain<Sigmoid>},
    Activation{"Softplus", plain<Softplus>},
    Activation{"Softsign", [](Emitter &emit, Value x, double,
                              double) { return emit.div(x, emit.add(emit.unary(Abs, x), 1.0)); }},
    Activation{"Swish", [](Emitter &emit, Value x, double alpha, double) { return swishOf(emit, x, alpha); }},
    Activation{"Tanh", plain<Tanh>},
    Activation{"ThresholdedRelu", [](Emitter &emit, Value x, double alpha,
                                     double) { return emit.select(emit.less(alpha, x), x, 0.0); }},
};

/// The table's size if there is no such activation.
constexpr size_t indexOf(Name type) {
  return std::ranges::find(activations, type, &Activation::type) - activations.begin();
}

Result activate(Emitter &emit, const Activation &activation, Value x, double first, double second) {
  TENON_CHECK(checkFloat(x));
  const Value wide = TENON_TRY(emit.widen(x));
  return emit.cast(activation.formula(emit, wide, first, second), elementTypeOf(x));
}

template <size_t Index>
Result fromTable(Emitter &emit, Node &node) {
  const Activation &activation = std::get<Index>(activations);
  auto read = [&](const ActivationParameter &parameter) {
    return parameter.attribute.empty() ? 0 : node.real(parameter.attribute, parameter.fallback);
  };
  const auto [first, second] = activationParameters(activation.type);
  return activate(emit, activation, node.input(0), read(first), read(second));
}

/// Unlike those in the table, it takes integers too.
Result relu(Emitter &emit, Node &node) { return emit.max(node.input(0), 0.0); }

Result parametricRelu(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  Value slope = node.input(1);
  // Before opset 7 a vector runs along the channels.
  if (node.opset() < 7 && rankOf(slope) == 1 && rankOf(x) > 2) {
    Shape byChannel = shapeOf(slope);
    byChannel.resize(rankOf(x) - 1, 1);
    slope = TENON_TRY(emit.reshape(slope, byChannel));
  }
  return belowZero(emit, x, emit.mul(x, emit.align(slope, shapeOf(x))));
}

Result clipByInputs(Emitter &emit, Node &node) {
  Value x = node.input(0);
  if (node.hasInput(1))
    x = TENON_TRY(emit.max(x, emit.reshape(node.input(1), {})));
  if (node.hasInput(2))
    x = TENON_TRY(emit.min(x, emit.reshape(node.input(2), {})));
  return x;
}

/// For integers the exact sum is rounded towards zero.
Result addReal(Emitter &emit, Value x, double addend) {
  const ElementType type = elementTypeOf(x);
  if (isFloat(type))
    return emit.add(x, addend);
  const double whole = std::floor(addend);
  const Term sum = emit.add(x, emit.cast(emit.scalar(ElementType::Int64, whole), type));
  return whole == addend ? emit.valueOf(sum) : emit.select(emit.less(sum, 0.0), emit.add(sum, 1.0), sum);
}

Result shrink(Emitter &emit, Node &node) {
  const Value x = TENON_TRY(emit.widen(node.input(0)));
  const ElementType type = elementTypeOf(x);
  const double bias = node.real("bias", 0), threshold = node.real("lambd", 0.5F);
  const double limit = isFloat(type) ? threshold : std::floor(threshold);
  const Term upper = emit.select(emit.less(emit.scalar(type, limit), x), addReal(emit, x, -bias), 0.0);
  return emit.cast(emit.select(emit.less(x, emit.scalar(type, -limit)), addReal(emit, x, bias), upper),
                   elementTypeOf(node.input(0)));
}

Result gelu(Emitter &emit, Node &node) {
  const std::string_view approximate = node.text("approximate", "none");
  if (approximate != "none" && approximate != "tanh")
    return badInput("approximate is '{}', but must be 'none' or 'tanh'", approximate);
  return approximate == "none" ? exactGelu(emit, node.input(0)) : approximateGelu(emit, node.input(0));
}

template <bool Log>
Result softmaxAlongAxis(Emitter &emit, Node &node) {
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", -1), rankOf(node.input(0))));
  return emit.make<tn::SoftmaxOp>(node.input(0), axis, Log);
}

/// Before opset 13, all the axes from `axis` on are normalised together.
template <bool Log>
Result softmaxOfRows(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  const Shape shape = shapeOf(x);
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", 1), rankOf(x)));
  Shape rows(shape.begin(), shape.begin() + axis);
  rows.push_back(product(llvm::ArrayRef(shape).drop_front(axis)));
  const Value flat = TENON_TRY(emit.reshape(x, rows));
  return emit.reshape(emit.make<tn::SoftmaxOp>(flat, axis, Log), shape);
}

} // namespace

Result exactGelu(Emitter &emit, Value x) {
  TENON_CHECK(checkFloat(x));
  const Value wide = TENON_TRY(emit.widen(x));
  const Term curve = emit.unary(Erf, emit.mul(wide, 1 / std::numbers::sqrt2));
  return emit.cast(emit.mul(emit.mul(wide, 0.5), emit.add(curve, 1.0)), elementTypeOf(x));
}

/// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
Result approximateGelu(Emitter &emit, Value x) {
  TENON_CHECK(checkFloat(x));
  const Value wide = TENON_TRY(emit.widen(x));
  constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Term cubic = emit.mul(wide, emit.add(emit.mul(emit.mul(wide, wide), 0.044715 * slope), slope));
  return emit.cast(emit.mul(wide, emit.unary(Sigmoid, cubic)), elementTypeOf(x));
}

Result swishOf(Emitter &emit, Value x, double alpha) {
  TENON_CHECK(checkFloat(x));
  const Value wide = TENON_TRY(emit.widen(x));
  return emit.cast(emit.mul(wide, emit.unary(Sigmoid, emit.mul(wide, alpha))), elementTypeOf(x));
}

Result namedActivation(Emitter &emit, Name type, Value x, llvm::ArrayRef<double> parameters) {
  if (indexOf(type) == activations.size())
    return badInput("the activation '{}' is not supported", type);
  const auto [first, second] = activationParameters(type);
  return activate(emit, activations[indexOf(type)], x, parameters.empty() ? first.fallback : parameters[0],
                  parameters.size() < 2 ? second.fallback : parameters[1]);
}

Converters activationConverters() {
  return {
      {"Celu", 12, 1, fromTable<indexOf("Celu")>},
      {"Clip", 6, 1, fromTable<indexOf("Clip")>},
      {"Clip", 11, 1, clipByInputs},
      {"Elu", 6, 1, fromTable<indexOf("Elu")>},
      {"Gelu", 20, 1, gelu},
      {"HardSigmoid", 6, 1, fromTable<indexOf("HardSigmoid")>},
      {"HardSwish", 14, 1, fromTable<indexOf("HardSwish")>},
      {"LeakyRelu", 6, 1, fromTable<indexOf("LeakyRelu")>},
      {"LogSoftmax", 1, 1, softmaxOfRows<true>},
      {"LogSoftmax", 13, 1, softmaxAlongAxis<true>},
      {"Mish", 18, 1, fromTable<indexOf("Mish")>},
      {"PRelu", 6, 2, parametricRelu},
      {"Relu", 6, 1, relu},
      {"Selu", 6, 1, fromTable<indexOf("Selu")>},
      {"Shrink", 9, 1, shrink},
      {"Softmax", 1, 1, softmaxOfRows<false>},
      {"Softmax", 13, 1, softmaxAlongAxis<false>},
      {"Softsign", 1, 1, fromTable<indexOf("Softsign")>},
      {"Swish", 24, 1, fromTable<indexOf("Swish")>},
      {"ThresholdedRelu", 1, 1, fromTable<indexOf("ThresholdedRelu")>},
  };
}

} // namespace tenon::onnx
