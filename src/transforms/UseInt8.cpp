// Turns layers that only simulate quantisation into integer arithmetic.
//
// First each dequantisation moves down past the operations that merely select or move elements, so that it
// meets the next layer or cancels the next quantisation. A layer then multiplies the integers themselves, and
// its scales move behind it, where `foldRequantisation` merges them with the next quantisation.

#include "ir/Quantised.h"
#include "support/Planted.h"
#include "transforms/Algorithms.h"
#include "transforms/Passes.h"
#include "transforms/PoolWindows.h"
#include "transforms/Requantisation.h"
#include "transforms/Rewriting.h"

namespace tenon::transforms {

#define GEN_PASS_DEF_USEINT8
#include <transforms/Passes.h.inc>

namespace {

using namespace tn;
using enum ElementType;
using mlir::Operation;
using mlir::Value;

bool onlySelects(Operation *op) {
  if (auto pad = mlir::dyn_cast<PadOp>(op))
    return scalarValue(pad.getValue()) == 0.0;
  auto pool = mlir::dyn_cast<PoolOp>(op);
  if (!pool)
    return op->hasTrait<Movement>() && !mlir::isa<BroadcastOp>(op);
  // The maximum of an empty window has no integer to stand for it.
  return pool.getKind() == PoolKind::Max && hasNoEmptyWindow(pool);
}

Value sinkDequantisation(Builder &builder, Operation *op) {
  const std::optional<Conversion> first = onlySelects(op) ? matchDequantise(op->getOperand(0)) : std::nullopt;
  if (!first)
    return {};
  const Quantisation &quantisation = first->quantisation;
  llvm::SmallVector<Value> operands(op->getOperands());
  for (Value &operand :
       llvm::MutableArrayRef(operands).take_front(mlir::isa<ConcatOp>(op) ? operands.size() : 1)) {
    const std::optional<Conversion> own = matchDequantise(operand);
    if (!own || own->quantisation != quantisation)
      return {};
    operand = own->source;
  }
  if (mlir::isa<PadOp>(op))
    operands[1] = builder.scalar(quantisation.type, static_cast<double>(quantisation.zeroPoint));
  return dequantise(builder, builder.remake(op, operands), quantisation);
}

Value cancelRoundTrip(Operation *op) {
  const std::optional<Conversion> outer = matchQuantise(op->getResult(0));
  const std::optional<Conversion> inner = outer ? matchDequantise(outer->source) : std::nullopt;
  return outer && inner && inner->quantisation == outer->quantisation ? inner->source : Value();
}

int64_t channelAxisOfWeights(Operation *layer) {
  auto matmul = mlir::dyn_cast<MatMulOp>(layer);
  return matmul ? rankOf(matmul.getRhs()) - (matmul.getTransposeRhs() ? 2 : 1) : 0;
}

/// The shape in which a vector lines up with the channels of the layer's result.
Shape channelShape(Operation *layer) {
  const Shape result = shapeOf(layer->getResult(0));
  const size_t axis = mlir::isa<ConvOp>(layer) ? 1 : result.size() - 1;
  Shape shape(result.size(), 1);
  shape[axis] = result[axis];
  return shape;
}

/// (bytes - zeroPoint) x weights, in int32. The zero point may be null, and is the same along the depth.
Value multiplyMatrices(Builder &builder, MatMulOp matmul, Value bytes, Value zeroPoint, Value weights) {
  const Value sums = builder.make<MatMulOp>(bytes, weights, matmul.getTransposeRhs(), false);
  if (!zeroPoint)
    return sums;
  const int64_t rank = rankOf(weights), depthAxis = rank - (matmul.getTransposeRhs() ? 1 : 2);
  Shape row = shapeOf(weights);
  row[rank - 2] = 1;
  row.back() = shapeOf(sums).back();
  const Value totals = foldNow(
      builder, builder.reshape(builder.make<ReduceOp>(ReduceKind::Sum, weights, Extents{depthAxis}), row));
  const Value surplus = builder.binary(BinaryKind::Mul, totals, zeroPoint);
  return builder.binary(BinaryKind::Sub, sums, isConstant(zeroPoint) ? foldNow(builder, surplus) : surplus);
}

/// The int32 sums of `layer`, on 8-bit integers and whole weights.
Value multiplyIntegers(Builder &builder, Operation *layer, const Conversion &input, Value weights,
                       Value bias) {
  const int64_t zeroPoint = planted("zero-point-ignored", layer) ? 0 : input.quantisation.zeroPoint;
  if (auto conv = mlir::dyn_cast<ConvOp>(layer))
    return builder.make<ConvOp>(input.source, weights, bias, conv.getStrides(), conv.getDilations(),
                                conv.getPadLow(), conv.getPadHigh(), conv.getGroups(), conv.getOutputBlock(),
                                0, false, zeroPoint);
  return multiplyMatrices(builder, mlir::cast<MatMulOp>(layer), input.source,
                          zeroPoint == 0 ? Value() : builder.scalar(Int32, static_cast<double>(zeroPoint)),
                          weights);
}

/// A float layer between a dequantisation and weights that lie on a grid, as in a QDQ model.
Value replaceFloatLayer(Builder &builder, Operation *layer) {
  const std::optional<Conversion> input = matchDequantise(layer->getOperand(0));
  const std::optional<Tensor> weights = input ? constantValue(layer->getOperand(1)) : std::nullopt;
  const int64_t axis = channelAxisOfWeights(layer);
  const std::optional<Grid> grid = weights ? recoverGrid(*weights, axis) : std::nullopt;
  auto conv = mlir::dyn_cast<ConvOp>(layer);
  if (!input || !grid || (conv && conv.getOutputBlock() != 0) ||
      largestSum(grid->steps, axis, input->quantisation.type, input->quantisation.zeroPoint) > INT32_MAX)
    return {};
  std::vector<double> scales(grid->scales.begin(), grid->scales.end());
  for (double &scale : scales)
    scale *= input->quantisation.scale;
  const Shape channels = channelShape(layer);
  const Value sums = multiplyIntegers(builder, layer, *input, builder.constant(grid->steps), {});
  const Value real =
      builder.binary(BinaryKind::Mul, builder.cast(sums, Float32),
                     builder.constant(Tensor::fromDoubles(Float32, *staticExtents(channels), scales)));
  if (!conv || !conv.getBias())
    return real;
  const Value bias = builder.reshape(conv.getBias(), channels);
  return builder.binary(BinaryKind::Add, real, isConstant(conv.getBias()) ? foldNow(builder, bias) : bias);
}

/// A product whose zero point is known only in the run, as in a dynamically quantised model.
Value replaceWithAnyZeroPoint(Builder &builder, MatMulOp matmul) {
  auto difference = matmul.getLhs().getDefiningOp<BinaryOp>();
  if (!difference || difference.getKind() != BinaryKind::Sub ||
      difference.getLhs().getType() != difference.getType())
    return {};
  const std::optional<Conversion> input = matchSteps(difference.getLhs());
  const Shape shape = shapeOf(difference.getRhs());
  if (!input || input->quantisation.zeroPoint != 0 || (!shape.empty() && shape.back() != 1))
    return {};
  return multiplyMatrices(builder, matmul, input->source, difference.getRhs(), matmul.getRhs());
}

/// An int32 layer whose input was widened from 8 bits, as in a QLinear model.
Value replaceWideLayer(Builder &builder, Operation *layer) {
  if (weightBytesOf(layer->getOperand(1)) == 0)
    return {};
  if (const std::optional<Conversion> input = matchSteps(layer->getOperand(0)))
    return multiplyIntegers(builder, layer, *input, layer->getOperand(1),
                            layer->getNumOperands() > 2 ? layer->getOperand(2) : Value());
  auto matmul = mlir::dyn_cast<MatMulOp>(layer);
  return matmul ? replaceWithAnyZeroPoint(builder, matmul) : Value();
}

Value useIntegers(Builder &builder, Operation *op) {
  if (mlir::isa<CastOp>(op))
    return cancelRoundTrip(op);
  if (!mlir::isa<ConvOp, MatMulOp>(op))
    return sinkDequantisation(builder, op);
  return elementTypeOf(op->getOperand(0)) == Int32 ? replaceWideLayer(builder, op)
                                                   : replaceFloatLayer(builder, op);
}

struct UseInt8 : impl::UseInt8Base<UseInt8> {
  void runOnOperation() override {
    if (rewriteEach(getOperation(), useIntegers))
      rewriteEach(getOperation(), foldRequantisation);
  }
};

} // namespace
} // namespace tenon::transforms
