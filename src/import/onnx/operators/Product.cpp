// Matrix products.
#include "import/onnx/operators/Layers.h"

namespace tenon::onnx {
namespace {

/// For operands with two or more axes. The batch axes broadcast.
Result multiply(Emitter &emit, Value lhs, Value rhs, bool transposeRhs) {
  Shape left = shapeOf(lhs), right = shapeOf(rhs);
  Dim &leftDepth = left.back(), &rightDepth = right.end()[transposeRhs ? -1 : -2];
  TENON_CHECK(emit.requireEqual(leftDepth, rightDepth, "the operands' inner extents must be equal"));
  leftDepth = rightDepth = leftDepth.isStatic() ? leftDepth : rightDepth;
  const Shape batch =
      TENON_TRY(emit.commonShape(llvm::ArrayRef(left).drop_back(2), llvm::ArrayRef(right).drop_back(2)));
  auto prepare = [&](Value operand, const Shape &shape) -> Result {
    Shape target = batch;
    target.append(shape.end() - 2, shape.end());
    return emit.align(TENON_TRY(emit.reshape(operand, shape)), target);
  };
  lhs = TENON_TRY(prepare(lhs, left));
  rhs = TENON_TRY(prepare(rhs, right));
  return emit.make<tn::MatMulOp>(lhs, rhs, transposeRhs);
}

Result scaled(Emitter &emit, Value value, double factor) {
  return factor == 1 ? value : emit.mul(value, factor);
}

Result matMul(Emitter &emit, Node &node) { return matrixProduct(emit, node.input(0), node.input(1)); }

/// Opset 6 has a flag for what later ones always do.
Result gemmWithBroadcastFlag(Emitter &emit, Node &node) {
  node.ignore("broadcast");
  return generalMatrixProduct(emit, node);
}

} // namespace

/// A vector is a row on the left and a column on the right, and the result lacks that added axis.
Result matrixProduct(Emitter &emit, Value a, Value b) {
  TENON_CHECK(checkRankAtLeast(a, 1));
  TENON_CHECK(checkRankAtLeast(b, 1));
  const Value lhs = TENON_TRY(emit.raiseRank(a, 2)), rhs = TENON_TRY(emit.raiseRank(b, 2));
  const Value result = TENON_TRY(multiply(emit, lhs, rhs, /*transposeRhs=*/rankOf(b) == 1));
  Shape shape = shapeOf(result);
  if (rankOf(a) == 1)
    shape.erase(shape.end() - 2);
  if (rankOf(b) == 1)
    shape.pop_back();
  return emit.reshape(result, shape);
}

Result generalMatrixProduct(Emitter &emit, Node &node) {
  Value a = node.input(0);
  const Value b = node.input(1), c = node.input(2);
  if (rankOf(a) != 2 || rankOf(b) != 2)
    return badInput("needs two matrices, not {} and {}", tn::describe(a), tn::describe(b));
  if (node.flag("transA"))
    a = TENON_TRY(emit.transpose(a, {1, 0}));
  Value result = TENON_TRY(multiply(emit, a, b, node.flag("transB")));
  result = TENON_TRY(scaled(emit, result, node.real("alpha", 1)));
  const double beta = node.real("beta", 1);
  // As in BLAS, a beta of zero means that C is not read.
  if (!c || beta == 0)
    return result;
  const Value bias = TENON_TRY(scaled(emit, c, beta));
  return emit.add(result, emit.align(bias, shapeOf(result)));
}

Converters productConverters() {
  return {
      {"Gemm", 6, 2, gemmWithBroadcastFlag},
      {"Gemm", 7, 2, generalMatrixProduct},
      {"MatMul", 1, 2, matMul},
  };
}

} // namespace tenon::onnx
