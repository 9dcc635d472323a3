// Element-wise arithmetic, comparison, logic and conversion.
#include "import/onnx/Converter.h"

#include "io/TensorProto.h"

#include <bit>

namespace tenon::onnx {
namespace {

using enum tn::UnaryKind;
using enum tn::BinaryKind;
using enum tn::CompareKind;

template <tn::UnaryKind Kind>
Result unary(Emitter &emit, Node &node) {
  return emit.unary(Kind, node.input(0));
}

template <tn::BinaryKind Kind>
Result binary(Emitter &emit, Node &node) {
  return emit.binary(Kind, node.input(0), node.input(1));
}

template <tn::CompareKind Kind>
Result compare(Emitter &emit, Node &node) {
  return emit.compare(Kind, node.input(0), node.input(1));
}

template <Result (*Convert)(Emitter &, Node &)>
Result onBools(Emitter &emit, Node &node) {
  if (elementTypeOf(node.input(0)) != ElementType::Bool)
    return badInput("needs bools, not {}", tn::describe(node.input(0)));
  return Convert(emit, node);
}

template <tn::BinaryKind Kind>
Result variadic(Emitter &emit, Node &node) {
  const std::vector<Value> inputs = TENON_TRY(node.allInputs());
  Value total = inputs.front();
  for (Value input : llvm::drop_begin(inputs))
    total = TENON_TRY(emit.binary(Kind, total, input));
  return total;
}

Result mean(Emitter &emit, Node &node) {
  const size_t count = TENON_TRY(node.allInputs()).size();
  return emit.div(variadic<Add>(emit, node), static_cast<double>(count));
}

Result reciprocal(Emitter &emit, Node &node) {
  TENON_CHECK(checkFloat(node.input(0)));
  return emit.div(1.0, node.input(0));
}

/// By squaring, so that no integer passes through a float. A negative power is rounded towards zero.
Result integerPower(Emitter &emit, Value base, Value exponent) {
  int bits = static_cast<int>(8 * byteSizeOf(elementTypeOf(exponent)));
  if (const std::optional<double> known = tn::scalarValue(exponent);
      known && *known >= 0 && *known <= INT32_MAX)
    bits = std::max<int>(std::bit_width(static_cast<uint32_t>(*known)), 1);
  const Value pattern = TENON_TRY(emit.cast(exponent, ElementType::UInt64));
  Value result = emit.scalar(elementTypeOf(base), 1), square = base;
  for (int bit = 0; bit < bits; ++bit) {
    const Term isSet = emit.compare(Ne, emit.binary(And, pattern, std::ldexp(1, bit)), 0.0);
    result = TENON_TRY(emit.select(isSet, emit.mul(result, square), result));
    square = TENON_TRY(emit.mul(square, square));
  }
  // For a base of 1 or -1 only the lowest bit matters, so the result is already right.
  const Term vanishes =
      emit.binary(And, emit.less(exponent, 0.0), emit.compare(Ne, emit.unary(Abs, base), 1.0));
  return emit.select(vanishes, 0.0, result);
}

Result power(Emitter &emit, Node &node) {
  const Value base = node.input(0), exponent = node.input(1);
  const ElementType type = elementTypeOf(base), exponentType = elementTypeOf(exponent);
  if (!isFloat(type) && !isFloat(exponentType))
    return integerPower(emit, base, exponent);
  ElementType working = type;
  if (!isFloat(type) || exponentType == ElementType::Float64)
    working = ElementType::Float64;
  else if (exponentType != type && type != ElementType::Float64)
    working = ElementType::Float32;
  return emit.cast(emit.binary(Pow, emit.cast(base, working), emit.cast(exponent, working)), type);
}

Result where(Emitter &emit, Node &node) { return emit.select(node.input(0), node.input(1), node.input(2)); }

Result cast(Emitter &emit, Node &node) {
  // These two apply only to 8-bit floats.
  node.ignore("saturate");
  node.ignore("round_mode");
  TENON_CHECK(node.require("to"));
  return emit.cast(node.input(0), TENON_TRY(elementTypeFromOnnx(node.integer("to", 0))));
}

} // namespace

Converters arithmeticConverters() {
  return {
      {"Abs", 6, 1, unary<Abs>},
      {"Add", 7, 2, binary<Add>},
      {"And", 7, 2, onBools<binary<And>>},
      {"Cast", 6, 1, cast},
      {"Ceil", 6, 1, unary<Ceil>},
      {"Div", 7, 2, binary<Div>},
      {"Equal", 7, 2, compare<Eq>},
      {"Erf", 9, 1, unary<Erf>},
      {"Exp", 6, 1, unary<Exp>},
      {"Floor", 6, 1, unary<Floor>},
      {"Greater", 7, 2, compare<Gt>},
      {"GreaterOrEqual", 12, 2, compare<Ge>},
      {"Less", 7, 2, compare<Lt>},
      {"LessOrEqual", 12, 2, compare<Le>},
      {"Log", 6, 1, unary<Log>},
      {"Max", 6, 1, variadic<Max>},
      {"Mean", 6, 1, mean},
      {"Min", 6, 1, variadic<Min>},
      {"Mul", 7, 2, binary<Mul>},
      {"Neg", 6, 1, unary<Neg>},
      {"Not", 1, 1, onBools<unary<Not>>},
      {"Or", 7, 2, onBools<binary<Or>>},
      {"Pow", 7, 2, power},
      {"Reciprocal", 6, 1, reciprocal},
      {"Sigmoid", 6, 1, unary<Sigmoid>},
      {"Softplus", 1, 1, unary<Softplus>},
      {"Sqrt", 6, 1, unary<Sqrt>},
      {"Sub", 7, 2, binary<Sub>},
      {"Sum", 6, 1, variadic<Add>},
      {"Tanh", 6, 1, unary<Tanh>},
      {"Where", 9, 3, where},
      {"Xor", 7, 2, onBools<binary<Xor>>},
  };
}

} // namespace tenon::onnx
