#include "verify/nvdla/Noise.h"

#include "ir/Constants.h"
#include "reference/Interpreter.h"
#include "reference/Numbers.h"

namespace tenon::nvdla_check {
namespace {

constexpr double int8Steps = 127, int16Steps = 1 << 14;
/// A small tensor is computed several times, until this many elements have been seen.
constexpr int64_t enoughSamples = 512, mostTrials = 16;
constexpr double ofLargestNoise = 2, ofMeanNoise = 1.5;

bool isWeights(mlir::Value value) {
  return llvm::any_of(value.getUses(), [](mlir::OpOperand &use) {
    return mlir::isa<tn::MatMulOp>(use.getOwner()) ||
           (mlir::isa<tn::ConvOp>(use.getOwner()) && use.getOperandNumber() == 1);
  });
}

bool isExponent(mlir::Value value) {
  return llvm::any_of(value.getUses(), [](mlir::OpOperand &use) {
    auto binary = mlir::dyn_cast<tn::BinaryOp>(use.getOwner());
    return binary && binary.getKind() == tn::BinaryKind::Pow && use.getOperandNumber() == 1;
  });
}

} // namespace

Expected<Tensor> compute(mlir::Value value, Values &known, Alteration alter) {
  if (const auto found = known.find(value); found != known.end())
    return found->second;
  mlir::Operation *op = value.getDefiningOp();
  std::vector<Tensor> operands;
  for (const mlir::Value operand : op->getOperands())
    operands.push_back(TENON_TRY(compute(operand, known, alter)));
  const Tensor result = TENON_TRY(reference::evaluate(op, operands)).front();
  const Tensor altered = alter && isFloat(result.type()) ? alter(value, result) : result;
  return known[value] = altered;
}

double largestMagnitude(const Tensor &tensor) {
  double largest = 0;
  for (const double x : reference::loadAll<double>(tensor))
    if (std::isfinite(x))
      largest = std::max(largest, std::abs(x));
  return largest;
}

template <typename Move>
Tensor Noise::moved(const Tensor &tensor, Move move) {
  std::vector<double> values = reference::loadAll<double>(tensor);
  for (double &x : values)
    if (x != 0)
      x += (engine() >> 63) != 0 ? move(x) : -move(x);
  return Tensor::fromDoubles(tensor.type(), tensor.shape(), values);
}

Tensor Noise::shifted(const Tensor &tensor, double step) {
  return moved(tensor, [&](double /*x*/) { return step / 2; });
}

Tensor Noise::insideLayer(mlir::Value value, const Tensor &tensor, double inputStep) {
  mlir::Operation *op = value.getDefiningOp();
  if (isExponent(value) || op->hasTrait<tn::Movement>())
    return tensor;
  if (!isInt8) {
    // In a float16 tensor, less than a whole unit would round away.
    const double share = tensor.type() == ElementType::Float16 ? 0x1p-10 : 0x1p-11;
    return moved(tensor, [&](double x) { return std::max(std::abs(x) * share, 0x1p-25); });
  }
  if (tn::isConstant(value))
    return shifted(tensor, largestMagnitude(tensor) / (isWeights(value) ? int8Steps : int16Steps));
  // PDP keeps its input's scale, and rounds after each axis.
  return mlir::isa<tn::PoolOp, tn::ReduceOp>(op) ? shifted(tensor, 2 * inputStep) : tensor;
}

Expected<compare::Tolerance> toleranceFor(const Tensor &exact, double floor,
                                          llvm::function_ref<Expected<Tensor>()> noisy) {
  const std::vector<double> wanted = reference::loadAll<double>(exact);
  double largest = 0, total = 0, count = 0;
  for (int64_t trial = 0; trial < mostTrials && trial * exact.size() < enoughSamples; ++trial) {
    const std::vector<double> moved = reference::loadAll<double>(TENON_TRY(noisy()));
    for (auto [a, b] : llvm::zip(wanted, moved))
      if (const double distance = std::abs(a - b); std::isfinite(distance)) {
        largest = std::max(largest, distance);
        total += distance;
        ++count;
      }
  }
  const double allowed = ofLargestNoise * largest + floor;
  const double onAverage = ofMeanNoise * total / std::max(count, 1.0) + floor / 2;
  return compare::Tolerance{.absolute = allowed, .meanShare = allowed > 0 ? onAverage / allowed : 1};
}

} // namespace tenon::nvdla_check
