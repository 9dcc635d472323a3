#include "import/onnx/operators/Quantization.h"

#include "import/onnx/operators/Layers.h"
#include "ir/Constants.h"

namespace tenon::onnx {
namespace {

using enum ElementType;

/// Applies `change` to those of the two that are present.
Expected<Parameters> mapParameters(Parameters parameters, llvm::function_ref<Result(Value)> change) {
  for (Value *value : {&parameters.scale, &parameters.zeroPoint})
    if (*value)
      *value = TENON_TRY(change(*value));
  return parameters;
}

bool isSingle(Value value) { return product(shapeOf(value)) == 1; }

Result asScalar(Emitter &emit, Value parameter) {
  TENON_CHECK(
      emit.requireEqual(product(shapeOf(parameter)), 1, "this scale or zero point must have one element"));
  return emit.reshape(parameter, {});
}

bool isKnownZero(Value value) {
  const std::optional<Tensor> tensor = tn::constantValue(value);
  return tensor && llvm::all_of(llvm::seq(tensor->size()),
                                [&](int64_t index) { return tensor->getDouble(index) == 0; });
}

/// The parameters of matrices, which may vary along any axis but the one that is summed over.
Expected<Parameters> perLine(Emitter &emit, const Parameters &parameters, Value matrices, bool rows) {
  const int64_t rank = rankOf(matrices), kept = rank - (rows ? 2 : 1), summed = rank - (rows ? 1 : 2);
  return mapParameters(parameters, [&](Value parameter) -> Result {
    if (rankOf(parameter) <= 1)
      return TENON_TRY(perAxis(emit, {parameter, {}}, matrices, kept)).scale;
    Shape shape = shapeOf(matrices);
    shape[summed] = 1;
    const Value raised = TENON_TRY(emit.raiseRank(parameter, rank));
    return emit.align(TENON_TRY(emit.requireExtent(raised, summed, 1,
                                                   "a scale or zero point cannot vary along the inner axis")),
                      shape);
  });
}

} // namespace

Quantized quantizedInput(Node &node, size_t index) {
  return {node.input(index), {node.input(index + 1), node.input(index + 2)}};
}

Error checkEightBit(Value value) {
  const ElementType type = elementTypeOf(value);
  return type == Int8 || type == UInt8 ? Error::success()
                                       : badInput("needs int8 or uint8, not {}", tn::describe(value));
}

Expected<Parameters> perTensor(Emitter &emit, const Parameters &parameters) {
  return mapParameters(parameters, [&](Value parameter) { return asScalar(emit, parameter); });
}

Expected<Parameters> perAxis(Emitter &emit, const Parameters &parameters, Value data, int64_t axis) {
  return mapParameters(parameters, [&](Value parameter) -> Result {
    const int64_t rank = rankOf(data);
    // A length that is not known yet can only be 1 if there is no such axis.
    const bool mustBeSingle = (axis < -rank || axis >= rank) && !staticExtents(shapeOf(parameter));
    if (isSingle(parameter) || mustBeSingle)
      return asScalar(emit, parameter);
    if (rankOf(parameter) != 1)
      return badInput("a scale or zero point must be a scalar or a vector, not {}", tn::describe(parameter));
    const int64_t along = TENON_TRY(resolveAxis(axis, rank));
    const Dim length = shapeOf(parameter)[0], extent = shapeOf(data)[along];
    Shape shape(rank, 1);
    shape[along] = length;
    if (length.isStatic())
      TENON_CHECK(emit.requireEqual(
          length, extent,
          fmt::format("a scale or zero point needs an element for each entry of axis {}", along)));
    return emit.align(TENON_TRY(emit.reshape(parameter, shape)), shapeOf(data));
  });
}

Expected<Quantized> perBlock(Emitter &emit, const Quantized &tensor, int64_t axis, int64_t blockSize) {
  if (blockSize < 1 || blockSize > INT32_MAX)
    return badInput("block_size is {}, but must be positive and below 2^31", blockSize);
  axis = TENON_TRY(resolveAxis(axis, rankOf(tensor.data)));
  Shape shape = shapeOf(tensor.data);
  const Dim extent = shape[axis];
  shape[axis] = ceilDiv(extent, blockSize);
  Parameters parameters = TENON_TRY(mapParameters(tensor.parameters, [&](Value parameter) {
    return emit.requireShape(parameter, shape, "a scale or zero point needs an element for each block");
  }));
  if (shape[axis] * blockSize != extent) {
    const Value blocks = TENON_TRY(emit.div(emit.iota({extent}, 0), static_cast<double>(blockSize)));
    parameters = TENON_TRY(
        mapParameters(parameters, [&](Value parameter) { return emit.gather(parameter, blocks, axis); }));
    return Quantized{tensor.data, parameters};
  }
  // Whole blocks get an axis of their own, along which the parameters need not be written out.
  shape.insert(shape.begin() + axis + 1, 1);
  parameters =
      TENON_TRY(mapParameters(parameters, [&](Value parameter) { return emit.reshape(parameter, shape); }));
  shape[axis + 1] = blockSize;
  const Value data = TENON_TRY(emit.reshape(tensor.data, shape));
  return Quantized{data, parameters};
}

Result subtractZeroPoint(Emitter &emit, Value data, Value zeroPoint) {
  if (zeroPoint && elementTypeOf(zeroPoint) != elementTypeOf(data))
    return badInput("the zero point {} and its tensor {} differ in type", tn::describe(zeroPoint),
                    tn::describe(data));
  const ElementType wide = isFloat(elementTypeOf(data)) ? Float32 : Int32;
  if (!zeroPoint || isKnownZero(zeroPoint))
    return emit.cast(data, wide);
  return emit.sub(emit.cast(data, wide), emit.cast(zeroPoint, wide));
}

Result dequantize(Emitter &emit, const Quantized &tensor) {
  TENON_CHECK(checkFloat(tensor.parameters.scale));
  const Value steps = TENON_TRY(subtractZeroPoint(emit, tensor.data, tensor.parameters.zeroPoint));
  return emit.mul(emit.cast(steps, Float32), emit.cast(tensor.parameters.scale, Float32));
}

Result roundToInteger(Emitter &emit, const Term &steps, Value zeroPoint, ElementType type) {
  if (zeroPoint && elementTypeOf(zeroPoint) != type)
    return badInput("the zero point is {}, but the result is {}", tn::describe(zeroPoint), nameOf(type));
  // The zero point comes after the rounding: an odd one would send ties the other way.
  Value whole = TENON_TRY(emit.unary(tn::UnaryKind::Round, steps));
  if (zeroPoint && !isKnownZero(zeroPoint))
    whole = TENON_TRY(emit.add(whole, emit.cast(zeroPoint, elementTypeOf(whole))));
  return emit.cast(whole, type);
}

Result quantizePerTensor(Emitter &emit, const Term &values, const Parameters &parameters, ElementType type) {
  if (!parameters.scale)
    return badInput("the result's scale is missing");
  const auto [scale, zeroPoint] = TENON_TRY(perTensor(emit, parameters));
  return roundToInteger(emit, emit.div(values, scale), zeroPoint, type);
}

Expected<Quantized> quantizeDynamically(Emitter &emit, Value values) {
  if (elementTypeOf(values) != Float32)
    return badInput("needs float32, not {}", tn::describe(values));
  const Extents axes = axisRange(0, rankOf(values));
  auto extreme = [&](tn::ReduceKind kind) { return emit.reshape(emit.reduce(kind, values, axes), {}); };
  const Value low = TENON_TRY(emit.min(extreme(tn::ReduceKind::Min), 0.0));
  const Value span = TENON_TRY(emit.sub(emit.max(extreme(tn::ReduceKind::Max), 0.0), low));
  // Any scale suits a tensor of zeros, but the formula's 0 would be divided by.
  const Value scale =
      TENON_TRY(emit.select(emit.compare(tn::CompareKind::Eq, span, 0.0), 1.0, emit.div(span, 255.0)));
  const Value zeroPoint = TENON_TRY(roundToInteger(emit, emit.sub(0.0, emit.div(low, scale)), {}, UInt8));
  const Parameters parameters{scale, zeroPoint};
  const Value data = TENON_TRY(quantizePerTensor(emit, values, parameters, UInt8));
  return Quantized{data, parameters};
}

Expected<Sums> multiplyQuantized(Emitter &emit, const Quantized &lhs, const Quantized &rhs) {
  TENON_CHECK(checkRankAtLeast(lhs.data, 1));
  TENON_CHECK(checkRankAtLeast(rhs.data, 1));
  const bool isRow = rankOf(lhs.data) == 1, isColumn = rankOf(rhs.data) == 1;
  Value a = TENON_TRY(emit.raiseRank(lhs.data, 2)), b = rhs.data;
  if (isColumn)
    b = TENON_TRY(emit.reshape(b, {shapeOf(b)[0], 1}));
  const Parameters left = TENON_TRY(perLine(emit, lhs.parameters, a, /*rows=*/true));
  const Parameters right = TENON_TRY(perLine(emit, rhs.parameters, b, /*rows=*/false));
  a = TENON_TRY(subtractZeroPoint(emit, a, left.zeroPoint));
  b = TENON_TRY(subtractZeroPoint(emit, b, right.zeroPoint));
  const Value product = TENON_TRY(matrixProduct(emit, a, b));

  auto dropAddedAxes = [&](Value value) {
    Shape shape = shapeOf(value);
    if (isRow)
      shape.erase(shape.end() - 2);
    if (isColumn)
      shape.pop_back();
    return emit.reshape(value, shape);
  };
  Sums sums{TENON_TRY(dropAddedAxes(product)), {}};
  if (!left.scale)
    return sums;
  TENON_CHECK(checkFloat(left.scale));
  TENON_CHECK(checkFloat(right.scale));
  sums.scale = TENON_TRY(emit.mul(emit.cast(left.scale, Float32), emit.cast(right.scale, Float32)));
  if (rankOf(sums.scale) > 0)
    sums.scale = TENON_TRY(dropAddedAxes(TENON_TRY(emit.align(sums.scale, shapeOf(product)))));
  return sums;
}

Result dequantize(Emitter &emit, const Sums &sums) {
  return emit.mul(emit.cast(sums.values, Float32), sums.scale);
}

Result multiplyToFloat(Emitter &emit, const Quantized &lhs, const Quantized &rhs, Value bias) {
  TENON_CHECK(checkEightBit(lhs.data));
  TENON_CHECK(checkEightBit(rhs.data));
  Value result = TENON_TRY(dequantize(emit, TENON_TRY(multiplyQuantized(emit, lhs, rhs))));
  if (bias)
    result = TENON_TRY(emit.add(result, emit.align(TENON_TRY(emit.widen(bias)), shapeOf(result))));
  return emit.cast(result, elementTypeOf(rhs.parameters.scale));
}

Result requantize(Emitter &emit, const Sums &sums, const Parameters &parameters) {
  TENON_CHECK(checkFloat(parameters.scale));
  const auto [scale, zeroPoint] = TENON_TRY(perTensor(emit, parameters));
  // One factor for all the scales rounds as ONNX Runtime does.
  const Value factor = TENON_TRY(emit.div(sums.scale, emit.cast(scale, Float32)));
  const Value steps = TENON_TRY(dequantize(emit, Sums{sums.values, factor}));
  const ElementType type = elementTypeOf(zeroPoint);
  if (isFloat(type) && bitWidthOf(type) == 8) {
    const Value shifted = TENON_TRY(emit.add(steps, emit.cast(zeroPoint, Float32)));
    return emit.make<tn::CastOp>(shifted, tn::mlirElementOf(zeroPoint), /*saturate=*/true);
  }
  TENON_CHECK(checkEightBit(zeroPoint));
  return roundToInteger(emit, steps, zeroPoint, type);
}

} // namespace tenon::onnx
