// The default domain's operators on quantised tensors.
#include "import/onnx/operators/Conversion.h"
#include "import/onnx/operators/Convolution.h"
#include "import/onnx/operators/Quantization.h"
#include "io/TensorProto.h"

namespace tenon::onnx {
namespace {

using enum ElementType;

bool isQuantizedType(ElementType type) {
  if (isFloat(type))
    return isStorageOnly(type) && type != Float8E8M0;
  return type != Bool && bitWidthOf(type) <= 16;
}

Expected<ElementType> typeAttribute(Node &node, Name attribute, ElementType fallback) {
  const int64_t number = node.integer(attribute, 0);
  return number == 0 ? fallback : elementTypeFromOnnx(number);
}

/// The first three inputs, shaped so that they broadcast together.
Expected<Quantized> readOperands(Emitter &emit, Node &node) {
  const Quantized operands = quantizedInput(node, 0);
  const int64_t axis = node.integer("axis", 1), blockSize = node.integer("block_size", 0);
  if (blockSize != 0 && product(shapeOf(operands.parameters.scale)) != 1)
    return perBlock(emit, operands, axis, blockSize);
  const Parameters parameters = TENON_TRY(perAxis(emit, operands.parameters, operands.data, axis));
  return Quantized{operands.data, parameters};
}

/// x / scale, rounded to the precision that the node asks for, as float32 or float64.
Result divideByScale(Emitter &emit, Node &node, Value x, Value scale) {
  for (const Value operand : {x, scale})
    if (elementTypeOf(operand) != Int32)
      TENON_CHECK(checkFloat(operand));
  ElementType precision = TENON_TRY(typeAttribute(node, "precision", elementTypeOf(scale)));
  // Neither of these can hold a quotient. Doubles are wide enough to round that of two int32 rightly.
  if (precision == Int32 || precision == Float8E8M0)
    precision = precision == Int32 || elementTypeOf(x) == Int32 ? Float64 : Float32;
  if (!isFloat(precision) || isStorageOnly(precision))
    return badInput("cannot divide in the precision {}", nameOf(precision));
  return emit.widen(TENON_TRY(emit.div(emit.cast(x, precision), emit.cast(scale, precision))));
}

Result dynamicQuantizeLinear(Emitter &emit, Node &node) {
  const Quantized result = TENON_TRY(quantizeDynamically(emit, node.input(0)));
  node.setOutput(1, result.parameters.scale);
  node.setOutput(2, result.parameters.zeroPoint);
  return result.data;
}

/// Zero points are taken off first, so that padding stands for the number zero.
Expected<Sums> convolveQuantized(Emitter &emit, Node &node, const Quantized &input, const Quantized &weights,
                                 Value bias) {
  TENON_CHECK(checkEightBit(input.data));
  TENON_CHECK(checkEightBit(weights.data));
  if (bias && elementTypeOf(bias) != Int32)
    return badInput("the bias must be int32, not {}", tn::describe(bias));
  const Parameters ofInput = TENON_TRY(perTensor(emit, input.parameters));
  const Value zeroPoints =
      TENON_TRY(perAxis(emit, {{}, weights.parameters.zeroPoint}, weights.data, 0)).zeroPoint;
  const Value x = TENON_TRY(subtractZeroPoint(emit, input.data, ofInput.zeroPoint));
  const Value w = TENON_TRY(subtractZeroPoint(emit, weights.data, zeroPoints));
  Sums sums{TENON_TRY(convolve(emit, node, x, w, bias)), {}};
  if (!ofInput.scale)
    return sums;
  const Value scales = TENON_TRY(perAxis(emit, {weights.parameters.scale, {}}, sums.values, 1)).scale;
  sums.scale = TENON_TRY(emit.mul(ofInput.scale, scales));
  return sums;
}

Result convInteger(Emitter &emit, Node &node) {
  const Quantized input{node.input(0), {{}, node.input(2)}}, weights{node.input(1), {{}, node.input(3)}};
  return TENON_TRY(convolveQuantized(emit, node, input, weights, {})).values;
}

Result qLinearConv(Emitter &emit, Node &node) {
  const Sums sums = TENON_TRY(
      convolveQuantized(emit, node, quantizedInput(node, 0), quantizedInput(node, 3), node.input(8)));
  return requantize(emit, sums, {node.input(6), node.input(7)});
}

Result matMulInteger(Emitter &emit, Node &node) {
  const Quantized a{node.input(0), {{}, node.input(2)}}, b{node.input(1), {{}, node.input(3)}};
  TENON_CHECK(checkEightBit(a.data));
  TENON_CHECK(checkEightBit(b.data));
  return TENON_TRY(multiplyQuantized(emit, a, b)).values;
}

Result qLinearMatMul(Emitter &emit, Node &node) {
  Quantized a = quantizedInput(node, 0), b = quantizedInput(node, 3);
  const bool hasFloats = isFloat(elementTypeOf(a.data)) || isFloat(elementTypeOf(b.data));
  for (Quantized *operand : {&a, &b}) {
    const ElementType type = elementTypeOf(operand->data);
    if (!isQuantizedType(type) || bitWidthOf(type) != 8)
      return badInput("needs 8-bit integers or floats, not {}", tn::describe(operand->data));
    if (hasFloats && !isFloat(type)) {
      operand->data = TENON_TRY(emit.cast(operand->data, Float32));
      operand->parameters.zeroPoint = TENON_TRY(emit.cast(operand->parameters.zeroPoint, Float32));
    }
  }
  return requantize(emit, TENON_TRY(multiplyQuantized(emit, a, b)), {node.input(6), node.input(7)});
}

} // namespace

Result quantizeLinear(Emitter &emit, Node &node) {
  const auto [x, parameters] = TENON_TRY(readOperands(emit, node));
  const Value zeroPoint = parameters.zeroPoint;
  const ElementType type =
      TENON_TRY(typeAttribute(node, "output_dtype", zeroPoint ? elementTypeOf(zeroPoint) : UInt8));
  if (!isQuantizedType(type))
    return badInput("cannot quantise to {}", nameOf(type));
  if (zeroPoint && elementTypeOf(zeroPoint) != type)
    return badInput("output_dtype is {}, but the zero point is {}", nameOf(type), tn::describe(zeroPoint));
  const Shape shape = shapeOf(node.input(0));
  Value steps = TENON_TRY(divideByScale(emit, node, x, parameters.scale));
  node.ignore("saturate"); // Integers always do.
  if (!isFloat(type))
    return emit.reshape(roundToInteger(emit, steps, zeroPoint, type), shape);
  if (zeroPoint)
    steps = TENON_TRY(emit.add(steps, emit.cast(zeroPoint, elementTypeOf(steps))));
  return emit.reshape(castToFloat(emit, node, steps, type), shape);
}

Result dequantizeLinear(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  if (!isQuantizedType(elementTypeOf(x)) && elementTypeOf(x) != Int32)
    return badInput("cannot dequantise {}", tn::describe(x));
  const ElementType type = TENON_TRY(typeAttribute(node, "output_dtype", elementTypeOf(node.input(1))));
  if (!isFloat(type) || isStorageOnly(type) || type == Float64)
    return badInput("the result would be {}, but the scale or output_dtype must make it float32, float16 or "
                    "bfloat16",
                    nameOf(type));
  const Quantized operands = TENON_TRY(readOperands(emit, node));
  return emit.reshape(emit.cast(dequantize(emit, operands), type), shapeOf(x));
}

Converters quantizedConverters() {
  return {
      {"ConvInteger", 10, 2, convInteger},
      {"DequantizeLinear", 10, 2, dequantizeLinear},
      {"DynamicQuantizeLinear", 11, 1, dynamicQuantizeLinear},
      {"MatMulInteger", 10, 2, matMulInteger},
      {"QLinearConv", 10, 8, qLinearConv},
      {"QLinearMatMul", 10, 8, qLinearMatMul},
      {"QuantizeLinear", 10, 2, quantizeLinear},
  };
}

} // namespace tenon::onnx
