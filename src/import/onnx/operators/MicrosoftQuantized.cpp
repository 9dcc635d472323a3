// The 8-bit operators that ONNX Runtime's quantiser and optimiser write. Products accumulate in int32; the
// others are their float operators between a dequantisation and a quantisation.
#include "import/onnx/operators/Layers.h"
#include "import/onnx/operators/Pooling.h"
#include "import/onnx/operators/Quantization.h"
#include "import/onnx/operators/Recurrent.h"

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
  TENON_CHECK(checkEightBit(a.data));
  TENON_CHECK(checkEightBit(b.data));
  Sums sums = TENON_TRY(multiplyQuantized(emit, a, b));
  if (const Value bias = node.input(6))
    sums.values = TENON_TRY(emit.add(sums.values, emit.align(bias, shapeOf(sums.values))));
  if (node.hasInput(7) != node.hasInput(8))
    return badInput("a quantised result needs both y_scale and y_zero_point");
  return node.hasInput(7) ? requantize(emit, sums, {node.input(7), node.input(8)}) : dequantize(emit, sums);
}

Result matMulIntegerToFloat(Emitter &emit, Node &node) {
  return multiplyToFloat(emit, {node.input(0), {node.input(2), node.input(4)}},
                         {node.input(1), {node.input(3), node.input(5)}}, node.input(6));
}

Result dynamicQuantizeMatMul(Emitter &emit, Node &node) {
  const Quantized a = TENON_TRY(quantizeDynamically(emit, node.input(0)));
  return multiplyToFloat(emit, a, quantizedInput(node, 1), node.input(4));
}

/// Each direction's [depth, 4 * hidden] matrix, from the input at `index` and the parameters at `scaleIndex`.
Expected<std::vector<Quantized>> gateWeights(Emitter &emit, Node &node, size_t index, size_t scaleIndex,
                                             const Dim &hidden) {
  const int64_t directions = TENON_TRY(directionCount(node));
  const Value data = node.input(index), scale = node.input(scaleIndex),
              zeroPoint = node.input(scaleIndex + 1);
  if (!scale || !zeroPoint)
    return badInput("input {} needs a scale and a zero point", index);
  TENON_CHECK(checkRankIs(data, 3, "the weights"));
  const Value all = TENON_TRY(
      emit.requireShape(data, {directions, shapeOf(data)[1], hidden * 4}, "the weights must suit the layer"));
  auto part = [&](Value whole, int64_t direction) -> Result {
    whole = TENON_TRY(emit.requireExtent(whole, 0, directions, "each direction needs its own parameters"));
    const Shape shape = shapeOf(whole);
    return emit.reshape(emit.slice(whole, 0, direction, 1), llvm::ArrayRef(shape).drop_front());
  };
  std::vector<Quantized> matrices(directions);
  for (int64_t direction = 0; direction < directions; ++direction) {
    matrices[direction].data = TENON_TRY(part(all, direction));
    matrices[direction].parameters.scale = TENON_TRY(part(scale, direction));
    matrices[direction].parameters.zeroPoint = TENON_TRY(part(zeroPoint, direction));
  }
  return matrices;
}

/// The whole input is quantised once, and the state at each step.
Result dynamicQuantizeLstm(Emitter &emit, Node &node) {
  TENON_CHECK(checkRankIs(node.input(2), 3, "the state's weights"));
  const Dim hidden =
      node.has("hidden_size") ? Dim(node.integer("hidden_size", 0)) : shapeOf(node.input(2))[1];
  TENON_CHECK(emit.requireAtLeast(hidden, 1, "the hidden size must be positive"));
  const std::vector<Quantized> ofInput = TENON_TRY(gateWeights(emit, node, 1, 8, hidden));
  const std::vector<Quantized> ofState = TENON_TRY(gateWeights(emit, node, 2, 10, hidden));
  auto productWith = [&](llvm::ArrayRef<Quantized> matrices) {
    return [&emit, matrices](Value rows, int64_t direction) -> Result {
      return multiplyToFloat(emit, TENON_TRY(quantizeDynamically(emit, rows)), matrices[direction], {});
    };
  };
  return emitLstm(emit, node, {hidden, productWith(ofInput), productWith(ofState)});
}

} // namespace

Converters microsoftQuantizedConverters() {
  return {
      {"DequantizeLinear", 1, 2, dequantizeLinear, microsoftDomain},
      {"DynamicQuantizeLSTM", 1, 3, dynamicQuantizeLstm, microsoftDomain},
      {"DynamicQuantizeMatMul", 1, 3, dynamicQuantizeMatMul, microsoftDomain},
      {"MatMulIntegerToFloat", 1, 4, matMulIntegerToFloat, microsoftDomain},
      {"QGemm", 1, 5, gemm, microsoftDomain},
      {"QLinearAdd", 1, 2, binary<tn::BinaryKind::Add>, microsoftDomain},
      {"QLinearAveragePool", 1, 2, averagePool, microsoftDomain},
      {"QLinearConcat", 1, 5, concat, microsoftDomain},
      {"QLinearGlobalAveragePool", 1, 5, globalAveragePool, microsoftDomain},
      {"QLinearLeakyRelu", 1, 2, leakyRelu, microsoftDomain},
      {"QLinearMul", 1, 2, binary<tn::BinaryKind::Mul>, microsoftDomain},
      {"QLinearReduceMean", 1, 2, reduceMean, microsoftDomain},
      {"QLinearSigmoid", 1, 2, sigmoid, microsoftDomain},
      {"QLinearSoftmax", 1, 2, softmax, microsoftDomain},
      {"QLinearWhere", 1, 9, where, microsoftDomain},
      {"QuantizeLinear", 1, 2, quantizeLinear, microsoftDomain},
  };
}

} // namespace tenon::onnx
