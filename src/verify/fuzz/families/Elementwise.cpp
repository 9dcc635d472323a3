// Arithmetic, logic, activations and casts.
#include "verify/fuzz/Layers.h"

namespace tenon::fuzz {
namespace {

void unary(Sketch &s, const std::string &op, const Value &x) { s.add(op, {x}); }

/// For a function that is finite, and not too steep, between these tenths.
template <int Low, int High>
void unaryWithin(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {within(s, x, {Low / 10.0, High / 10.0})});
}

void withAlpha(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, someOf(s, {{"alpha", s.real(0.1, 2)}}));
}

void selu(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, someOf(s, {{"alpha", s.real(0.1, 2)}, {"gamma", s.real(0.5, 2)}}));
}

void hardSigmoid(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, someOf(s, {{"alpha", s.real(0.1, 1)}, {"beta", s.real(0, 1)}}));
}

void shrink(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, someOf(s, {{"bias", s.real(0, 1)}, {"lambd", s.real(0, 1)}}));
}

void gelu(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, someOf(s, {{"approximate", s.oneOf({"none", "tanh"})}}));
}

void isInf(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, someOf(s, {{"detect_negative", s.flag()}, {"detect_positive", s.flag()}}));
}

void anyClip(Sketch &s, const std::string &op, const Value &x) {
  if (s.style.opset < 11)
    s.add(op, {x}, someOf(s, {{"min", s.real(-2, 0)}, {"max", s.real(0, 2)}}));
  else
    s.add(op, {x, perhaps(s, s.weights(x.type(), {}, Range{0, 1})),
               perhaps(s, s.weights(x.type(), {}, Range{1, 6}))});
}

/// Usually one that broadcasts to `x`, and now and then one that makes `x` broadcast.
Ints otherShape(Sketch &s, const Value &x) {
  Ints shape = x.shape();
  if (s.chance(0.15))
    for (int64_t &extent : shape)
      extent = extent == 1 ? s.between(1, 3) : extent;
  return narrowed(s, shape);
}

void binary(Sketch &s, const std::string &op, const Value &x) {
  const Value other = partner(s, x.type(), otherShape(s, x));
  s.add(op, s.chance(0.7) ? Values{x, other} : Values{other, x});
}

void equal(Sketch &s, const std::string &op, const Value &x) {
  binary(s, op, s.style.opset < 11 ? cast(s, x, Int32) : x);
}

void variadic(Sketch &s, const std::string &op, const Value &x) {
  Values inputs{x};
  for (int64_t more = s.between(0, 3); more > 0; --more)
    inputs.push_back(partner(s, x.type(), narrowed(s, x.shape())));
  s.add(op, inputs);
}

Value divisor(Sketch &s, const Value &x) {
  const Range range = isFloat(x.type()) ? Range{0.3, 3} : Range{2, 9};
  const bool negative = !holds(unsignedIntegers, x.type()) && s.chance(0.3);
  return s.weights(x.type(), otherShape(s, x), negative ? Range{-range.high, -range.low} : range);
}

void divide(Sketch &s, const std::string &op, const Value &x) { s.add(op, {x, divisor(s, x)}); }

void modulo(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x, divisor(s, x)}, {{"fmod", isFloat(x.type()) ? 1 : s.flag()}});
}

void power(Sketch &s, const std::string &op, const Value &x) {
  if (!isFloat(x.type()))
    s.add(op, {within(s, x, {-9, 9}), s.weights(x.type(), otherShape(s, x), Range{0, 4})});
  else if (s.flag())
    s.add(op, {x, s.scalar(s.style.opset >= 12 && s.flag() ? Int64 : x.type(), s.oneOf({0, 1, 2, 2, 3, 4}))});
  else if (s.flag())
    withNumber(s, op, within(s, x, {0.1, 20}), s.oneOf({-2.0, -1.0, -0.5, 0.5, 1.5}));
  else
    s.add(op, {within(s, x, {0.1, 20}), s.weights(x.type(), otherShape(s, x))});
}

void shift(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x, s.weights(x.type(), otherShape(s, x), Range{0, bitWidthOf(x.type()) - 1.0})},
        {{"direction", s.oneOf({"LEFT", "RIGHT"})}});
}

void prelu(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x, s.weights(x.type(), narrowed(s, x.shape()))});
}

void where(Sketch &s, const std::string &op, const Value &x) {
  const Value other = partner(s, x.type(), narrowed(s, x.shape()));
  const Value condition = isFloat(x.type()) && s.flag() ? withNumber(s, "Greater", x, s.real(-1, 1))
                                                        : partner(s, Bool, otherShape(s, x));
  s.add(op, s.flag() ? Values{condition, x, other} : Values{condition, other, x});
}

/// ONNX does not say what a float outside an integer type's range becomes.
Value castable(Sketch &s, const Value &x, ElementType type) {
  return isFloat(x.type()) && holds(integers, type)
             ? within(s, x, {isSignedInteger(type) ? -127.0 : 0.0, 127})
             : x;
}

void anyCast(Sketch &s, const std::string &op, const Value &x) {
  const ElementType type = drawType(s, anyType);
  if (op == "Cast")
    cast(s, castable(s, x, type), type);
  else
    s.add(op, {castable(s, x, type), s.weights(type, {1})});
}

/// Into a type that is only for storage, and back.
void narrowCast(Sketch &s, const std::string & /*op*/, const Value &x) {
  const ElementType type = s.oneOf({Float8E4M3FN, Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ, Float4E2M1,
                                    Float8E8M0, Int4, UInt4, Int2, UInt2});
  Value narrow = s.chance(0.3) ? s.input(type, x.shape())
                               : cast(s, type == Float8E8M0 ? within(s, x, {0.1, 100}) : x, type);
  if (s.flag())
    narrow = transpose(s, narrow, s.permutation(x.rank()));
  cast(s, narrow, drawType(s, floats));
}

void bitCast(Sketch &s, const std::string &op, const Value &x) {
  const Types sameWidth = x.type() == Float32 || x.type() == Int32 ? typesOf(Int32, UInt32)
                          : byteSizeOf(x.type()) == 2              ? typesOf(Int16, UInt16)
                                                                   : typesOf(Int64, UInt64);
  // The bits of a rounded result are not certain.
  const Value exact = isFloat(x.type()) ? s.input(x.type(), x.shape()) : x;
  const Value bits = s.add(op, {exact}, {{"to", static_cast<int64_t>(drawType(s, sameWidth))}});
  if (s.flag())
    s.add(op, {bits}, {{"to", static_cast<int64_t>(x.type())}});
}

void dropout(Sketch &s, const std::string &op, const Value &x) {
  if (s.style.opset < 12)
    s.add(op, {x}, someOf(s, {{"ratio", s.real(0, 0.9)}}));
  else
    s.addWithOutputs(s.between(1, 2), op,
                     {x, perhaps(s, s.scalar(Float32, 0.5)), perhaps(s, s.scalar(Bool, 0))});
}

Recipes unaryRecipes() {
  return {
      {"Abs", unary, numbers},
      {"Acos", unaryWithin<-9, 9>, floats},
      {"Acosh", unaryWithin<11, 999>, floats},
      {"Asin", unaryWithin<-9, 9>, floats},
      {"Asinh", unary, floats},
      {"Atan", unary, floats},
      {"Atanh", unaryWithin<-9, 9>, floats},
      {"BitwiseNot", unary, integers, 0, 5, 18},
      {"Ceil", unary, floats},
      {"Celu", withAlpha, single, 0, 5, 12},
      {"Clip", anyClip, numbers, 0, 5, 1, 3},
      {"Cos", unary, floats},
      {"Cosh", unaryWithin<-50, 50>, floats},
      {"Dropout", dropout, floats},
      {"Elu", withAlpha, floats},
      {"Erf", unary, floats},
      {"Exp", unaryWithin<-999, 60>, floats, 0, 5, 1, 2},
      {"Floor", unary, floats},
      {"Gelu", gelu, floats, 0, 5, 20, 2},
      {"HardSigmoid", hardSigmoid, floats},
      {"HardSwish", unary, floats, 0, 5, 14},
      {"Identity", unary, anyType},
      {"IsInf", isInf, typesOf(Float32, Float64), 0, 5, 10},
      {"IsNaN", unary, floats},
      {"LeakyRelu", withAlpha, floats, 0, 5, 1, 2},
      {"Log", unaryWithin<1, 9999>, floats},
      {"Mish", unary, floats, 0, 5, 18},
      {"Neg", unary, floats | signedIntegers, 0, 5, 1, 2},
      {"Not", unary, typesOf(Bool)},
      {"Reciprocal", unaryWithin<1, 9999>, floats},
      {"Relu", unary, floats | signedIntegers, 0, 5, 1, 10},
      {"Round", unary, floats, 0, 5, 11},
      {"Selu", selu, floats},
      {"Shrink", shrink, ieeeFloats},
      {"Sigmoid", unary, floats, 0, 5, 1, 3},
      {"Sign", unary, numbers},
      {"Sin", unary, floats},
      {"Sinh", unaryWithin<-50, 50>, floats},
      {"Softplus", unary, floats},
      {"Softsign", unary, floats},
      {"Sqrt", unaryWithin<0, 9999>, floats},
      {"Swish", withAlpha, floats, 0, 5, 24},
      {"Tan", unaryWithin<-14, 14>, floats},
      {"Tanh", unary, floats, 0, 5, 1, 3},
      {"ThresholdedRelu", withAlpha, floats, 0, 5, 10},
  };
}

} // namespace

Recipes elementwiseRecipes() {
  Recipes recipes{
      {"Add", binary, numbers, 0, 5, 1, 16},
      {"And", binary, typesOf(Bool)},
      {"BitCast", bitCast, floats | typesOf(Int16, Int32, Int64), 0, 5, 26},
      {"BitShift", shift, unsignedIntegers, 0, 5, 11},
      {"BitwiseAnd", binary, integers, 0, 5, 18},
      {"BitwiseOr", binary, integers, 0, 5, 18},
      {"BitwiseXor", binary, integers, 0, 5, 18},
      {"Cast", anyCast, anyType, 0, 5, 1, 6},
      {"CastLike", anyCast, anyType, 0, 5, 15},
      {"Div", divide, numbers, 0, 5, 1, 4},
      {"Equal", equal, anyType},
      {"Greater", binary, numbers},
      {"GreaterOrEqual", binary, numbers, 0, 5, 12},
      {"Less", binary, numbers},
      {"LessOrEqual", binary, numbers, 0, 5, 12},
      {"Max", variadic, numbers, 0, 5, 1, 2},
      {"Mean", variadic, floats},
      {"Min", variadic, numbers, 0, 5, 1, 2},
      {"Mod", modulo, numbers, 0, 5, 10},
      {"Mul", binary, numbers, 0, 5, 1, 12},
      {"Or", binary, typesOf(Bool)},
      {"Pow", power, floats | typesOf(Int32, Int64), 0, 5, 1, 2},
      {"PRelu", prelu, floats | typesOf(Int32, Int64), 0, 5, 1, 2},
      {"Sub", binary, numbers, 0, 5, 1, 6},
      {"Sum", variadic, floats, 0, 5, 1, 2},
      {"Where", where, anyType, 0, 5, 1, 4},
      {"Xor", binary, typesOf(Bool)},
      {"narrow-cast", narrowCast, floats, 1, 5, 25, 4},
  };
  const Recipes more = unaryRecipes();
  recipes.insert(recipes.end(), more.begin(), more.end());
  return recipes;
}

} // namespace tenon::fuzz
