// Activation functions.
#include "import/onnx/Converter.h"

#include <cfloat>
#include <numbers>

namespace tenon::onnx {
namespace {

using enum tn::UnaryKind;

Result relu(Emitter &emit, Node &node) { return emit.max(node.input(0), 0.0); }

Result leakyRelu(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  TENON_CHECK(checkFloat(x));
  return emit.select(emit.less(x, 0.0), emit.mul(x, node.real("alpha", 0.01F)), x);
}

Result parametricRelu(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  return emit.select(emit.less(x, 0.0), emit.mul(x, emit.align(node.input(1), shapeOf(x))), x);
}

Result clipByAttributes(Emitter &emit, Node &node) {
  TENON_CHECK(checkFloat(node.input(0)));
  return emit.min(emit.max(node.input(0), node.real("min", -FLT_MAX)), node.real("max", FLT_MAX));
}

Result clipByInputs(Emitter &emit, Node &node) {
  Value x = node.input(0);
  if (node.hasInput(1))
    x = TENON_TRY(emit.max(x, emit.reshape(node.input(1), {})));
  if (node.hasInput(2))
    x = TENON_TRY(emit.min(x, emit.reshape(node.input(2), {})));
  return x;
}

Result exponentialLinear(Emitter &emit, Value x, double alpha) {
  return emit.select(emit.less(x, 0.0), emit.mul(emit.sub(emit.unary(Exp, x), 1.0), alpha), x);
}

Result elu(Emitter &emit, Node &node) {
  return exponentialLinear(emit, node.input(0), node.real("alpha", 1));
}

Result selu(Emitter &emit, Node &node) {
  return emit.mul(exponentialLinear(emit, node.input(0), node.real("alpha", 1.6732632F)),
                  node.real("gamma", 1.050701F));
}

/// alpha * x + beta, limited to [0, 1].
Result ramp(Emitter &emit, Value x, double alpha, double beta) {
  TENON_CHECK(checkFloat(x));
  return emit.min(emit.max(emit.add(emit.mul(x, alpha), beta), 0.0), 1.0);
}

Result hardSigmoid(Emitter &emit, Node &node) {
  return ramp(emit, node.input(0), node.real("alpha", 0.2F), node.real("beta", 0.5F));
}

Result hardSwish(Emitter &emit, Node &node) {
  return emit.mul(node.input(0), ramp(emit, node.input(0), 1.0 / 6, 0.5));
}

Result gelu(Emitter &emit, Node &node) {
  TENON_CHECK(checkFloat(node.input(0)));
  const Value x = TENON_TRY(emit.widen(node.input(0)));
  const std::string_view approximate = node.text("approximate", "none");
  Value curve;
  if (approximate == "none") {
    curve = TENON_TRY(emit.unary(Erf, emit.mul(x, 1 / std::numbers::sqrt2)));
  } else if (approximate == "tanh") {
    const Term cubic = emit.add(x, emit.mul(emit.mul(emit.mul(x, x), x), 0.044715));
    curve = TENON_TRY(emit.unary(Tanh, emit.mul(cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)));
  } else {
    return badInput("approximate is '{}', but must be 'none' or 'tanh'", approximate);
  }
  return emit.cast(emit.mul(emit.mul(x, 0.5), emit.add(curve, 1.0)), elementTypeOf(node.input(0)));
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

Converters activationConverters() {
  return {
      {"Clip", 6, 1, clipByAttributes},
      {"Clip", 11, 1, clipByInputs},
      {"Elu", 6, 1, elu},
      {"Gelu", 20, 1, gelu},
      {"HardSigmoid", 6, 1, hardSigmoid},
      {"HardSwish", 14, 1, hardSwish},
      {"LeakyRelu", 6, 1, leakyRelu},
      {"LogSoftmax", 1, 1, softmaxOfRows<true>},
      {"LogSoftmax", 13, 1, softmaxAlongAxis<true>},
      {"PRelu", 7, 2, parametricRelu},
      {"Relu", 6, 1, relu},
      {"Selu", 6, 1, selu},
      {"Softmax", 1, 1, softmaxOfRows<false>},
      {"Softmax", 13, 1, softmaxAlongAxis<false>},
  };
}

} // namespace tenon::onnx
