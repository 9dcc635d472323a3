// The 8-bit operators that ONNX Runtime's quantiser and optimiser write. Products accumulate in int32; the
// others are their float operators between a dequantisation and a quantisation.
#include "import/onnx/operators/Pooling.h"
#include "import/onnx/operators/Quantization.h"

namespace tenon::onnx {
namespace {

/// The numbers that the input at `index` stands for, by the scale and zero point that follow it.
Result realInput(Emitter &emit, Node &node, size_t index) {
  Quantized input = quantizedInput(node, index);
  if (!input.data || !input.parameters.scale)
    return badInput("input {} is missing", input.data ? index + 1 : index);
  TENON_CHECK(checkEightBit(input.data));
  input.parameters = TENON_TRY(perTensor(emit, input.parameters));
  return dequantize(emit, input);
}

/// Quantises by the scale at `index` and the zero point after it, to the type of the input at `like`.
Result quantizedResult(Emitter &emit, Node &node, const Term &values, size_t index, size_t like = 0) {
  return quantizePerTensor(emit, values, {node.input(index), node.input(index + 1)},
                           elementTypeOf(node.input(like)));
}

template <tn::BinaryKind Kind>
Result binary(Emitter &emit, Node &node) {
  const Value a = TENON_TRY(realInput(emit, node, 0)), b = TENON_TRY(realInput(emit, node, 3));
  return quantizedResult(emit, node, emit.binary(Kind, a, b), 6);
}

Result leakyRelu(Emitter &emit, Node &node) {
  const Value x = TENON_TRY(realInput(emit, node, 0));
  return quantizedResult(emit, node,
                         emit.select(emit.less(x, 0.0), emit.mul(x, node.real("alpha", 0.01F)), x), 3);
}

Result sigmoid(Emitter &emit, Node &node) {
  return quantizedResult(emit, node, emit.unary(tn::UnaryKind::Sigmoid, realInput(emit, node, 0)), 3);
}

Result softmax(Emitter &emit, Node &node) {
  const Value x = TENON_TRY(realInput(emit, node, 0));
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", -1), rankOf(x)));
  TENON_CHECK(node.require("opset"));
  Shape shape = shapeOf(x);
  // Before opset 13, Softmax takes the axis and all later ones together.
  if (node.integer("opset", 0) < 13) {
    shape[axis] = product(llvm::ArrayRef(shape).drop_front(axis));
    shape.truncate(axis + 1);
  }
  const Value rows = TENON_TRY(emit.reshape(x, shape));
  return emit.reshape(quantizedResult(emit, node, emit.make<tn::SoftmaxOp>(rows, axis, /*log=*/false), 3),
                      shapeOf(x));
}

Result where(Emitter &emit, Node &node) {
  const Value x = TENON_TRY(realInput(emit, node, 1)), y = TENON_TRY(realInput(emit, node, 4));
  return quantizedResult(emit, node, emit.select(node.input(0), x, y), 7, 1);
}

Result concat(Emitter &emit, Node &node) {
  const size_t count = TENON_TRY(node.allInputs()).size();
  TENON_CHECK(checkEightBit(node.input(1)));
  llvm::SmallVector<Term> parts;
  for (size_t index = 2; index < count; index += 3)
    parts.emplace_back(TENON_TRY(quantizedResult(emit, node, realInput(emit, node, index), 0, 1)));
  TENON_CHECK(node.require("axis"));
  return emit.concat(parts, TENON_TRY(resolveAxis(node.integer("axis", 0), rankOf(node.input(2)))));
}

Result averagePool(Emitter &emit, Node &node) {
  const Value x = TENON_TRY(realInput(emit, node, 0));
  TENON_CHECK(checkRankAtLeast(x, 3));
  Extents toPlain = axisRange(0, rankOf(x)), back = toPlain;
  if (node.flag("channels_last")) {
    std::rotate(toPlain.begin() + 1, toPlain.end() - 1, toPlain.end());
    std::rotate(back.begin() + 1, back.begin() + 2, back.end());
  }
  const Value plain = TENON_TRY(emit.transpose(x, toPlain));
  return quantizedResult(emit, node, emit.transpose(poolAverage(emit, node, plain), back), 3);
}

Result globalAveragePool(Emitter &emit, Node &node) {
  const Value x = TENON_TRY(realInput(emit, node, 0));
  TENON_CHECK(checkRankAtLeast(x, 3));
  const Extents axes = node.flag("channels_last") ? axisRange(1, rankOf(x) - 1) : axisRange(2, rankOf(x));
  return quantizedResult(emit, node, emit.reduce(tn::ReduceKind::Mean, x, axes), 3);
}

Result reduceMean(Emitter &emit, Node &node) {
  const Value x = TENON_TRY(realInput(emit, node, 0));
  Extents axes = TENON_TRY(resolveAxes(node.integers("axes"), rankOf(x)));
  if (axes.empty())
    axes = axisRange(0, rankOf(x));
  llvm::sort(axes);
  const Value mean = TENON_TRY(quantizedResult(emit, node, emit.reduce(tn::ReduceKind::Mean, x, axes), 3));
  Shape shape = shapeOf(mean);
  if (!node.flag("keepdims", true))
    for (const int64_t axis : llvm::reverse(axes))
      shape.erase(shape.begin() + axis);
  return emit.reshape(mean, shape);
}

Expected<Sums> multiplyIntegers(Emitter &emit, const Quantized &a, const Quantized &b) {
  TENON_CHECK(checkEightBit(a.data));
  TENON_CHECK(checkEightBit(b.data));
  return multiplyQuantized(emit, a, b);
}

Result gemm(Emitter &emit, Node &node) {
  Quantized a = quantizedInput(node, 0), b = quantizedInput(node, 3);
  if (rankOf(a.data) != 2 || rankOf(b.data) != 2)
    return badInput("needs two matrices, not {} and {}", tn::describe(a.data), tn::describe(b.data));
  if (node.flag("transA"))
    a.data = TENON_TRY(emit.transpose(a.data, {1, 0}));
  if (node.flag("transB"))
    b.data = TENON_TRY(emit.transpose(b.data, {1, 0}));
  a.parameters = TENON_TRY(perTensor(emit, a.parameters));
  if (const double alpha = node.real("alpha", 1); alpha != 1)
    a.parameters.scale = TENON_TRY(emit.mul(a.parameters.scale, alpha));
  Sums sums = TENON_TRY(multiplyIntegers(emit, a, b));
  if (const Value bias = node.input(6))
    sums.values = TENON_TRY(emit.add(sums.values, emit.align(bias, shapeOf(sums.values))));
  if (node.hasInput(7) != node.hasInput(8))
    return badInput("a quantised result needs both y_scale and y_zero_point");
  return node.hasInput(7) ? requantize(emit, sums, {node.input(7), node.input(8)}) : dequantize(emit, sums);
}

/// In the type of the right operand's scale.
Result multiplyToFloat(Emitter &emit, const Quantized &a, const Quantized &b, Value bias) {
  Value result = TENON_TRY(dequantize(emit, TENON_TRY(multiplyIntegers(emit, a, b))));
  if (bias)
    result = TENON_TRY(emit.add(result, emit.align(TENON_TRY(emit.widen(bias)), shapeOf(result))));
  return emit.cast(result, elementTypeOf(b.parameters.scale));
}

Result matMulIntegerToFloat(Emitter &emit, Node &node) {
  return multiplyToFloat(emit, {node.input(0), {node.input(2), node.input(4)}},
                         {node.input(1), {node.input(3), node.input(5)}}, node.input(6));
}

Result dynamicQuantizeMatMul(Emitter &emit, Node &node) {
  const Quantized a = TENON_TRY(quantizeDynamically(emit, node.input(0)));
  return multiplyToFloat(emit, a, quantizedInput(node, 1), node.input(4));
}

} // namespace

Converters microsoftQuantizedConverters() {
  constexpr Name domain = "com.microsoft";
  return {
      {"DequantizeLinear", 1, 2, dequantizeLinear, domain},
      {"DynamicQuantizeMatMul", 1, 3, dynamicQuantizeMatMul, domain},
      {"MatMulIntegerToFloat", 1, 4, matMulIntegerToFloat, domain},
      {"QGemm", 1, 5, gemm, domain},
      {"QLinearAdd", 1, 2, binary<tn::BinaryKind::Add>, domain},
      {"QLinearAveragePool", 1, 2, averagePool, domain},
      {"QLinearConcat", 1, 5, concat, domain},
      {"QLinearGlobalAveragePool", 1, 5, globalAveragePool, domain},
      {"QLinearLeakyRelu", 1, 2, leakyRelu, domain},
      {"QLinearMul", 1, 2, binary<tn::BinaryKind::Mul>, domain},
      {"QLinearReduceMean", 1, 2, reduceMean, domain},
      {"QLinearSigmoid", 1, 2, sigmoid, domain},
      {"QLinearSoftmax", 1, 2, softmax, domain},
      {"QLinearWhere", 1, 9, where, domain},
      {"QuantizeLinear", 1, 2, quantizeLinear, domain},
  };
}

} // namespace tenon::onnx
