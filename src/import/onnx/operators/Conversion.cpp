// Operators that change the element type.
#include "import/onnx/operators/Conversion.h"

#include "io/TensorProto.h"

#include <cmath>

namespace tenon::onnx {
namespace {

using enum ElementType;

/// The same numbers, in a float type that has arithmetic.
Result computable(Emitter &emit, Value value) {
  const ElementType type = elementTypeOf(value);
  return emit.cast(value, isFloat(type) && type != Float64 ? Float32 : Float64);
}

/// `tn.cast` gives the nearest power of two, which may be one step from the one asked for.
Result castToPowerOfTwo(Emitter &emit, Node &node, Value input, std::string_view mode) {
  const Value nearest = TENON_TRY(castToFloat(emit, node, input, Float8E8M0));
  if (mode == "nearest")
    return nearest;
  const Value size = TENON_TRY(emit.unary(tn::UnaryKind::Abs, computable(emit, input)));
  const Value power = TENON_TRY(emit.cast(nearest, elementTypeOf(size)));
  const Value stepped =
      TENON_TRY(mode == "up" ? emit.select(emit.less(power, size), emit.mul(power, 2.0), power)
                             : emit.select(emit.less(size, power), emit.mul(power, 0.5), power));
  return castToFloat(emit, node, stepped, Float8E8M0);
}

Result convert(Emitter &emit, Node &node, ElementType to) {
  const Value input = node.input(0);
  const ElementType from = elementTypeOf(input);
  node.ignore("saturate"); // It concerns only 8-bit floats.
  const std::string_view mode = node.text("round_mode", "up");
  if (mode != "up" && mode != "down" && mode != "nearest")
    return badInput("round_mode is '{}', but must be up, down or nearest", mode);
  if (from == to)
    return input;
  if (to == Float8E8M0)
    return castToPowerOfTwo(emit, node, input, mode);
  if (isFloat(to))
    return castToFloat(emit, node, input, to);
  // Unlike the wider integers, those of 4 and 2 bits take the low bits of the nearest whole number.
  if (isFloat(from) && isStorageOnly(to))
    return emit.cast(emit.cast(emit.unary(tn::UnaryKind::Round, computable(emit, input)), Int32), to);
  return emit.cast(input, to);
}

Expected<ElementType> targetType(Node &node) {
  TENON_CHECK(node.require("to"));
  return elementTypeFromOnnx(node.integer("to", 0));
}

Result cast(Emitter &emit, Node &node) { return convert(emit, node, TENON_TRY(targetType(node))); }

Result castLike(Emitter &emit, Node &node) { return convert(emit, node, elementTypeOf(node.input(1))); }

/// The unsigned type whose bytes equal those of `type`, apart from a sign that fills the spare bits.
ElementType withoutSign(ElementType type) {
  if (type == Int4 || type == Int2)
    return type == Int4 ? UInt4 : UInt2;
  return type == Bool ? UInt8 : type;
}

Result bitCast(Emitter &emit, Node &node) {
  const ElementType from = elementTypeOf(node.input(0)), to = TENON_TRY(targetType(node));
  if (bitWidthOf(from) != bitWidthOf(to))
    return badInput("{} has {} bits, but {} has {}", nameOf(from), bitWidthOf(from), nameOf(to),
                    bitWidthOf(to));
  // The casts on either side keep a bool 0 or 1, and a narrow integer sign-extended.
  Value bits = TENON_TRY(emit.cast(node.input(0), withoutSign(from)));
  if (withoutSign(from) != withoutSign(to))
    bits = TENON_TRY(emit.make<tn::BitcastOp>(bits, tn::toMlir(bits.getContext(), withoutSign(to))));
  return emit.cast(bits, to);
}

} // namespace

Result castToFloat(Emitter &emit, Node &node, Value input, ElementType to) {
  if (!node.flag("saturate", true) || bitWidthOf(to) != 8)
    return emit.cast(input, to);
  // Before opset 24, an infinity does not saturate in these two formats.
  if (node.opset() < 24 && (to == Float8E4M3FNUZ || to == Float8E5M2FNUZ)) {
    const Value x = TENON_TRY(computable(emit, input));
    input = TENON_TRY(emit.select(emit.less(emit.unary(tn::UnaryKind::Abs, x), HUGE_VAL), x, std::nan("")));
  }
  return emit.make<tn::CastOp>(input, tn::toMlir(input.getContext(), to), /*saturate=*/true);
}

Converters conversionConverters() {
  return {
      {"BitCast", 26, 1, bitCast},
      {"Cast", 6, 1, cast},
      {"CastLike", 15, 2, castLike},
  };
}

} // namespace tenon::onnx
