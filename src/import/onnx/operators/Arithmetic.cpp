// Element-wise arithmetic, comparison and logic.
#include "import/onnx/Converter.h"

#include <limits>

namespace tenon::onnx {
namespace {

using enum tn::UnaryKind;
using enum tn::BinaryKind;
using enum tn::CompareKind;

template <tn::UnaryKind Kind>
Result unary(Emitter &emit, Node &node) {
  return emit.unary(Kind, node.input(0));
}

/// Before opset 7 it may line up with the first operand from a given axis, and not from the end.
Result secondOperand(Emitter &emit, Node &node) {
  const Value first = node.input(0), second = node.input(1);
  if (node.opset() >= 7)
    return second;
  Shape shape = shapeOf(second);
  if (node.flag("broadcast") && node.has("axis")) {
    const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", 0), rankOf(first)));
    shape.resize(std::max(rankOf(first) - axis, rankOf(second)), 1);
  }
  node.ignore("axis");
  const Value lined = TENON_TRY(emit.reshape(second, shape));
  return emit.align(lined, shapeOf(first));
}

template <tn::BinaryKind Kind>
Result binary(Emitter &emit, Node &node) {
  return emit.binary(Kind, node.input(0), secondOperand(emit, node));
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

/// A sum of 16-bit floats could overflow where their mean does not.
Result mean(Emitter &emit, Node &node) {
  const std::vector<Value> inputs = TENON_TRY(node.allInputs());
  Value total = TENON_TRY(emit.widen(inputs.front()));
  for (Value input : llvm::drop_begin(inputs))
    total = TENON_TRY(emit.add(total, emit.widen(input)));
  return emit.cast(emit.div(total, static_cast<double>(inputs.size())), elementTypeOf(inputs.front()));
}

Result reciprocal(Emitter &emit, Node &node) {
  TENON_CHECK(checkFloat(node.input(0)));
  return emit.div(1.0, node.input(0));
}

/// The exponent may not fit the base's type, so differing types meet in 64 bits.
Result integerPower(Emitter &emit, Value base, Value exponent) {
  const ElementType type = elementTypeOf(base), exponentType = elementTypeOf(exponent);
  const ElementType working =
      exponentType == type || exponentType == ElementType::UInt64 ? exponentType : ElementType::Int64;
  return emit.cast(emit.binary(Pow, emit.cast(base, working), emit.cast(exponent, working)), type);
}

Result floatPower(Emitter &emit, Value base, Value exponent, ElementType working) {
  return emit.cast(emit.binary(Pow, emit.cast(base, working), emit.cast(exponent, working)),
                   elementTypeOf(base));
}

/// A whole exponent gives an exact result, however large the base.
Result integerToFloatPower(Emitter &emit, Value base, Value exponent) {
  const Value whole = TENON_TRY(emit.cast(exponent, ElementType::Int64));
  return emit.select(
      emit.compare(Eq, emit.cast(whole, ElementType::Float64), emit.cast(exponent, ElementType::Float64)),
      integerPower(emit, base, whole), floatPower(emit, base, exponent, ElementType::Float64));
}

/// A large exponent is even once it is a float, so the sign is taken from the integer.
Result floatToIntegerPower(Emitter &emit, Value base, Value exponent) {
  const Term result = floatPower(emit, base, exponent, ElementType::Float64);
  const Term isOdd = emit.compare(Ne, emit.binary(And, exponent, 1.0), 0.0);
  return emit.select(emit.binary(And, isOdd, emit.less(base, 0.0)), emit.unary(Neg, emit.unary(Abs, result)),
                     result);
}

Result power(Emitter &emit, Node &node) {
  const Value base = node.input(0), exponent = TENON_TRY(secondOperand(emit, node));
  const ElementType type = elementTypeOf(base), exponentType = elementTypeOf(exponent);
  if (!isFloat(type))
    return isFloat(exponentType) ? integerToFloatPower(emit, base, exponent)
                                 : integerPower(emit, base, exponent);
  constexpr double exactInFloat32 = 1 << 24;
  if (!isFloat(exponentType) &&
      std::fabs(tn::scalarValue(exponent).value_or(exactInFloat32)) >= exactInFloat32)
    return floatToIntegerPower(emit, base, exponent);
  if (type == ElementType::Float64 || exponentType == ElementType::Float64)
    return floatPower(emit, base, exponent, ElementType::Float64);
  return floatPower(emit, base, exponent, ElementType::Float32);
}

/// The result has the divisor's sign, or with `fmod` the dividend's.
Result modulo(Emitter &emit, Node &node) {
  const Value dividend = node.input(0), divisor = node.input(1);
  const Value rest = TENON_TRY(emit.binary(Rem, dividend, divisor));
  if (node.flag("fmod"))
    return rest;
  if (isFloat(elementTypeOf(rest)))
    return badInput("fmod must be 1 for {}", tn::describe(dividend));
  // Each test folds for dimensions, whose signs are known.
  const Term mended = emit.add(rest, divisor);
  const Term forPositive = emit.select(emit.less(rest, 0.0), mended, rest);
  return emit.select(emit.less(divisor, 0.0), emit.select(emit.less(0.0, rest), mended, rest), forPositive);
}

Result bitShift(Emitter &emit, Node &node) {
  TENON_CHECK(node.require("direction"));
  const std::string_view direction = node.text("direction", "");
  if (direction != "LEFT" && direction != "RIGHT")
    return badInput("direction is '{}', but must be LEFT or RIGHT", direction);
  return emit.binary(direction == "LEFT" ? Shl : Shr, node.input(0), node.input(1));
}

/// Zeros and NaN stay as they are.
Result sign(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  const Value upper = TENON_TRY(emit.select(emit.less(0.0, x), 1.0, x));
  const ElementType type = elementTypeOf(x);
  return isFloat(type) || isSignedInteger(type) ? emit.select(emit.less(x, 0.0), -1.0, upper) : upper;
}

/// Before opset 13 it takes integers too.
Result errorFunction(Emitter &emit, Node &node) {
  const ElementType type = elementTypeOf(node.input(0));
  return emit.cast(emit.unary(Erf, emit.cast(node.input(0), isFloat(type) ? type : ElementType::Float64)),
                   type);
}

Result isNan(Emitter &emit, Node &node) {
  TENON_CHECK(checkFloat(node.input(0)));
  const Term x = emit.widen(node.input(0));
  return emit.compare(Ne, x, x);
}

Result isInfinite(Emitter &emit, Node &node) {
  TENON_CHECK(checkFloat(node.input(0)));
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Term x = emit.widen(node.input(0));
  const bool positive = node.flag("detect_positive", true), negative = node.flag("detect_negative", true);
  if (positive && negative)
    return emit.compare(Eq, emit.unary(Abs, x), infinity);
  if (positive || negative)
    return emit.compare(Eq, x, positive ? infinity : -infinity);
  return emit.broadcast(emit.scalar(ElementType::Bool, 0), shapeOf(node.input(0)));
}

Result where(Emitter &emit, Node &node) { return emit.select(node.input(0), node.input(1), node.input(2)); }

} // namespace

Converters arithmeticConverters() {
  return {
      {"Abs", 6, 1, unary<Abs>},
      {"Acos", 7, 1, unary<Acos>},
      {"Acosh", 9, 1, unary<Acosh>},
      {"Add", 6, 2, binary<Add>},
      {"And", 7, 2, onBools<binary<And>>},
      {"Asin", 7, 1, unary<Asin>},
      {"Asinh", 9, 1, unary<Asinh>},
      {"Atan", 7, 1, unary<Atan>},
      {"Atanh", 9, 1, unary<Atanh>},
      {"BitShift", 11, 2, bitShift},
      {"BitwiseAnd", 18, 2, binary<And>},
      {"BitwiseNot", 18, 1, unary<Not>},
      {"BitwiseOr", 18, 2, binary<Or>},
      {"BitwiseXor", 18, 2, binary<Xor>},
      {"Ceil", 6, 1, unary<Ceil>},
      {"Cos", 7, 1, unary<Cos>},
      {"Cosh", 9, 1, unary<Cosh>},
      {"Div", 6, 2, binary<Div>},
      {"Equal", 7, 2, compare<Eq>},
      {"Erf", 9, 1, errorFunction},
      {"Exp", 6, 1, unary<Exp>},
      {"Floor", 6, 1, unary<Floor>},
      {"Greater", 7, 2, compare<Gt>},
      {"GreaterOrEqual", 12, 2, compare<Ge>},
      {"IsInf", 10, 1, isInfinite},
      {"IsNaN", 9, 1, isNan},
      {"Less", 7, 2, compare<Lt>},
      {"LessOrEqual", 12, 2, compare<Le>},
      {"Log", 6, 1, unary<Log>},
      {"Max", 6, 1, variadic<Max>},
      {"Mean", 6, 1, mean},
      {"Min", 6, 1, variadic<Min>},
      {"Mod", 10, 2, modulo},
      {"Mul", 6, 2, binary<Mul>},
      {"Neg", 6, 1, unary<Neg>},
      {"Not", 1, 1, onBools<unary<Not>>},
      {"Or", 7, 2, onBools<binary<Or>>},
      {"Pow", 6, 2, power},
      {"Reciprocal", 6, 1, reciprocal},
      {"Round", 11, 1, unary<Round>},
      {"Sigmoid", 6, 1, unary<Sigmoid>},
      {"Sign", 9, 1, sign},
      {"Sin", 7, 1, unary<Sin>},
      {"Sinh", 9, 1, unary<Sinh>},
      {"Softplus", 1, 1, unary<Softplus>},
      {"Sqrt", 6, 1, unary<Sqrt>},
      {"Sub", 6, 2, binary<Sub>},
      {"Sum", 6, 1, variadic<Add>},
      {"Tan", 7, 1, unary<Tan>},
      {"Tanh", 6, 1, unary<Tanh>},
      {"Where", 9, 3, where},
      {"Xor", 7, 2, onBools<binary<Xor>>},
  };
}

} // namespace tenon::onnx
