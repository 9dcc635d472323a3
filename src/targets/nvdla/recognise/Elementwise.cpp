#include "ir/Quantised.h"
#include "targets/nvdla/recognise/Formula.h"
#include "targets/nvdla/recognise/QuantisedRange.h"
#include "targets/nvdla/recognise/Translator.h"

#include <cmath>

namespace tenon::nvdla::compiler {
namespace {

using namespace tn;
using mlir::Value;

/// A constant's elements for a step on `like`: one, one for each channel, or all.
std::vector<float> spreadConstant(Value constant, Value like, const Extent &extent) {
  std::vector<float> values = floatsOf(constant);
  const llvm::ArrayRef<int64_t> shape = extentsOf(constant);
  if (values.size() == 1 || (std::ssize(values) == extent.c && shape[shape.size() == 1 ? 0 : 1] == extent.c))
    return values;
  std::vector<float> all;
  all.reserve(extent.size());
  for (const int32_t index : Arrangement::identity(shape).broadcast(extentsOf(like)).indices)
    all.push_back(values[index]);
  return all;
}

std::optional<Step::Kind> stepKindOf(BinaryKind kind) {
  switch (kind) {
  case BinaryKind::Add:
  case BinaryKind::Sub:
    return Step::Add;
  case BinaryKind::Mul:
  case BinaryKind::Div:
    return Step::Multiply;
  case BinaryKind::Max:
    return Step::Max;
  case BinaryKind::Min:
    return Step::Min;
  default:
    return std::nullopt;
  }
}

/// The larger this is, the better a value suits SDP's main input.
int64_t weightOf(Value value) { return isConstant(value) ? 0 : elementCount(extentsOf(value)); }

} // namespace

Result<MapId> Translator::broadcastMap(Value value, Value like) {
  const MapId map = NVDLA_TRY(mapOf(value));
  const Extent extent = NVDLA_TRY(extentOf(like));
  if (builder.extentOf(map) == extent)
    return map;
  return addMove(builder, map, extent, Arrangement::identity(extentsOf(value)).broadcast(extentsOf(like)));
}

Result<MapId> Translator::apply(MapId input, Step::Kind kind, Value operand, Value like,
                                const Function &change) {
  const Extent extent = builder.extentOf(input);
  Step step{kind};
  if (isConstant(operand)) {
    step.values = spreadConstant(operand, like, extent);
    if (change)
      for (float &value : step.values)
        value = static_cast<float>(change(value));
  } else {
    step.operand = NVDLA_TRY(mapOf(operand));
    if (builder.extentOf(step.operand) != Extent{extent.n, extent.c})
      step.operand = NVDLA_TRY(broadcastMap(operand, like));
  }
  return addStep(builder, input, std::move(step));
}

Result<MapId> Translator::unary(UnaryOp op) {
  const MapId input = NVDLA_TRY(mapOf(op.getInput()));
  if (op.getKind() == UnaryKind::Neg || op.getKind() == UnaryKind::Abs)
    return addStep(builder, input, {op.getKind() == UnaryKind::Neg ? Step::Multiply : Step::Leak, {-1}});
  const std::optional<Step> curve = curveOf(op);
  NVDLA_REQUIRE(curve, "NVDLA has no {}", displayName(op));
  return addStep(builder, input, *curve);
}

Result<MapId> Translator::binary(BinaryOp op) {
  Value first = op.getLhs(), second = op.getRhs();
  const Value result = op.getResult();
  const BinaryKind kind = op.getKind();
  if (kind == BinaryKind::Pow && scalarValue(second) == 2.0)
    return apply(NVDLA_TRY(broadcastMap(first, result)), Step::Multiply, first, result);
  const std::optional<Step::Kind> step = stepKindOf(kind);
  NVDLA_REQUIRE(step, "NVDLA has no {}", displayName(op));
  NVDLA_REQUIRE(kind != BinaryKind::Div || isConstant(second), "NVDLA divides only by constants");
  if (kind == BinaryKind::Sub && !isConstant(second)) {
    const MapId negated =
        NVDLA_TRY(addStep(builder, NVDLA_TRY(broadcastMap(second, result)), {Step::Multiply, {-1}}));
    return apply(negated, Step::Add, first, result);
  }
  if (weightOf(second) > weightOf(first))
    std::swap(first, second);
  return apply(NVDLA_TRY(broadcastMap(first, result)), *step, second, result, [&](double value) {
    return kind == BinaryKind::Sub ? -value : kind == BinaryKind::Div ? 1 / value : value;
  });
}

Result<MapId> Translator::batchNorm(BatchNormOp op) {
  NVDLA_REQUIRE(llvm::all_of(op->getOperands().drop_front(), isConstant), "its statistics are not constant");
  const std::vector<float> means = floatsOf(op.getMean()), variances = floatsOf(op.getVariance());
  Step factors{Step::Multiply, floatsOf(op.getScale())}, terms{Step::Add, floatsOf(op.getBias())};
  for (size_t channel = 0; channel < means.size(); ++channel) {
    const double factor =
        factors.values[channel] / std::sqrt(variances[channel] + op.getEpsilon().convertToDouble());
    factors.values[channel] = static_cast<float>(factor);
    terms.values[channel] = static_cast<float>(terms.values[channel] - means[channel] * factor);
  }
  return addStep(builder, NVDLA_TRY(addStep(builder, NVDLA_TRY(mapOf(op.getInput())), factors)), terms);
}

Result<MapId> Translator::leak(const Group &group) {
  const Value slope = factorOf(mlir::cast<SelectOp>(group.root()).getIfTrue().getDefiningOp(), group.input);
  return apply(NVDLA_TRY(mapOf(group.input)), Step::Leak, slope, group.input);
}

Result<MapId> Translator::formula(const Group &group) {
  const MapId input = NVDLA_TRY(mapOf(group.input));
  if (const std::optional<Step> curve = curveOf(group.root()); curve && group.operations.size() == 1)
    return addStep(builder, input, *curve);
  return builder.add(Lookup{formulaOf(group.operations, group.input)}, input, builder.extentOf(input));
}

Result<MapId> Translator::quantisedPair(const Group &group) {
  NVDLA_REQUIRE(builder.hardware().isInt8(),
                "it rounds to 8 bits, which NVDLA does only with --precision int8");
  const MapId input = NVDLA_TRY(mapOf(group.input));
  const std::optional<Range> earlier = quantisedRange(group.input);
  if (earlier && earlier == quantisedRange(group.result()))
    return input;
  const Quantisation model = matchDequantise(group.result())->quantisation;
  const Interval range{static_cast<double>(model.lowest() - model.zeroPoint) * model.scale,
                       static_cast<double>(model.highest() - model.zeroPoint) * model.scale};
  return addQuantisation(builder, input, range, quantisedRange(group.result())->scale());
}

Result<MapId> Translator::responseNorm(const Group &group) {
  ResponseNorm norm{.bias = 0, .factor = 1, .power = 1};
  for (mlir::Operation *op : group.operations) {
    if (auto pool = mlir::dyn_cast<PoolOp>(op))
      norm.size = pool.getWindow()[0];
    auto arithmetic = mlir::dyn_cast<BinaryOp>(op);
    if (const std::optional<double> number = arithmetic ? scalarValue(arithmetic.getRhs()) : std::nullopt)
      (arithmetic.getKind() == BinaryKind::Pow   ? norm.power
       : arithmetic.getKind() == BinaryKind::Add ? norm.bias
                                                 : norm.factor) = *number;
  }
  norm.factor /= static_cast<double>(norm.size);
  return addResponseNorm(builder, NVDLA_TRY(mapOf(group.input)), norm);
}

} // namespace tenon::nvdla::compiler
