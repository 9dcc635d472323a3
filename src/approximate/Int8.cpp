#include "approximate/Int8.h"

#include "approximate/Movement.h"
#include "approximate/Placement.h"
#include "transforms/Rewriting.h"

#include <llvm/ADT/TypeSwitch.h>

#include <cmath>

namespace tenon {
namespace {

using enum ElementType;
using mlir::Operation;
using mlir::Value;

bool readsQuantised(Operation *product) {
  Value input = product->getOperand(0);
  while (!movedOperands(input).empty())
    input = movedOperands(input).front();
  return tn::matchDequantise(input) || !isFloat(tn::elementTypeOf(input));
}

/// The values that cannot be below zero, whatever a table says.
class NonNegativeValues {
public:
  explicit NonNegativeValues(mlir::func::FuncOp function) {
    for (Operation &op : function.front())
      if (op.getNumResults() == 1 && givesOne(&op))
        known.insert(op.getResult(0));
  }

  bool contains(Value value) const { return known.contains(value); }

private:
  bool givesOne(Operation *op) const {
    using enum tn::UnaryKind;
    using enum tn::BinaryKind;
    auto isKnown = [&](Value value) { return contains(value); };
    if (const auto moved = movedOperands(op->getResult(0)); !moved.empty())
      return llvm::all_of(moved, isKnown);
    return llvm::TypeSwitch<Operation *, bool>(op)
        .Case([&](tn::ConstantOp constant) { return tn::scalarValue(constant).value_or(-1) >= 0; })
        .Case([&](tn::SoftmaxOp softmax) { return !softmax.getLog(); })
        .Case([&](tn::UnaryOp unary) {
          return llvm::is_contained({Abs, Exp, Sigmoid, Softplus, Sqrt}, unary.getKind());
        })
        .Case([&](tn::BinaryOp binary) {
          if (binary.getKind() == Max)
            return llvm::any_of(op->getOperands(), isKnown);
          return llvm::is_contained({Min, Add, Mul, Div}, binary.getKind()) &&
                 llvm::all_of(op->getOperands(), isKnown);
        })
        .Case<tn::PoolOp, tn::ReduceOp, tn::GatherOp>([&](auto) { return isKnown(op->getOperand(0)); })
        .Default([&](Operation *) { return keepsAllValues(op) && isKnown(op->getOperand(0)); });
  }

  llvm::DenseSet<Value> known;
};

/// The axis of the weights that has an entry for each output channel.
int64_t channelAxis(Operation *product) {
  auto matmul = mlir::dyn_cast<tn::MatMulOp>(product);
  return matmul ? tn::rankOf(matmul.getRhs()) - (matmul.getTransposeRhs() ? 2 : 1) : 0;
}

/// Each channel's largest weight gets 127 steps.
Tensor roundOntoGrid(const Tensor &weights, int64_t axis) {
  const Tensor source = weights.aligned();
  Tensor rounded(Float32, weights.shape());
  const std::span<const float> from = source.elements<float>();
  const std::span<float> to = rounded.mutableElements<float>();
  const int64_t channels = weights.shape()[axis], inner = elementCount(weights.shape().drop_front(axis + 1));
  auto forEachWeight = [&](auto visit) {
    for (int64_t index = 0; index < std::ssize(from);)
      for (int64_t channel = 0; channel < channels; ++channel)
        for (const int64_t end = index + inner; index < end; ++index)
          visit(index, channel);
  };
  std::vector<float> steps(channels);
  forEachWeight([&](int64_t index, int64_t channel) {
    steps[channel] = std::max(steps[channel], std::abs(from[index]));
  });
  for (float &step : steps)
    step = std::isnormal(step / (2 * INT8_MAX)) ? step / INT8_MAX : 0;
  forEachWeight([&](int64_t index, int64_t channel) {
    if (const float step = steps[channel]; step != 0)
      to[index] = std::rint(from[index] / step) * step;
  });
  return rounded;
}

void quantiseWeights(Operation *product) {
  const Value exact = product->getOperand(1);
  tn::Builder builder(product);
  product->setOperand(1, builder.constant(roundOntoGrid(*tn::constantValue(exact), channelAxis(product))));
  transforms::eraseIfDead(exact.getDefiningOp());
}

/// Integer kernels give float32, so a 16-bit layer is computed in that. Returns the new product.
Operation *inFloat32(Operation *product) {
  const ElementType type = tn::elementTypeOf(product->getResult(0));
  if (type == Float32)
    return product;
  tn::Builder builder(product);
  llvm::SmallVector<Value> operands;
  for (const Value operand : product->getOperands()) {
    const Value wide = builder.cast(operand, Float32);
    operands.push_back(tn::isConstant(operand) ? transforms::foldNow(builder, wide) : wide);
    if (operands.back() != wide)
      transforms::eraseIfDead(wide.getDefiningOp());
  }
  const Value result = builder.remake(product, operands);
  product->getResult(0).replaceAllUsesWith(builder.cast(result, type));
  transforms::eraseIfDead(product);
  return result.getDefiningOp();
}

Value throughPair(tn::Builder &builder, Value real, const tn::Quantisation &quantisation) {
  return tn::dequantise(builder, tn::quantise(builder, real, quantisation), quantisation);
}

/// Every reader of `value` gets it through the pair, but the model's outputs stay as they are.
void insertPair(Value value, const tn::Quantisation &quantisation) {
  const auto uses = llvm::to_vector(llvm::make_pointer_range(value.getUses()));
  // An input has no node, so its pair is credited to a reader.
  tn::Builder builder(value.getDefiningOp() ? value.getLoc() : uses.back()->getOwner()->getLoc(),
                      value.getContext());
  builder.setInsertionPointAfterValue(value);
  const Value restored = throughPair(builder, value, quantisation);
  for (mlir::OpOperand *use : uses)
    if (!mlir::isa<mlir::func::ReturnOp>(use->getOwner()))
      use->set(restored);
}

Expected<tn::Quantisation> quantisationOf(const SharedScale &shared, const Ranges &ranges,
                                          const NonNegativeValues &nonNegative) {
  Range all;
  for (const Value source : shared.sources) {
    Range range = TENON_TRY(ranges.of(source));
    if (nonNegative.contains(source) && range.high > 0)
      range.low = 0;
    all = all.with(range);
  }
  return quantisationFor(all);
}

} // namespace

ProductCount countProducts(mlir::func::FuncOp function) {
  ProductCount count;
  function.walk([&](Operation *op) {
    if (!mlir::isa<tn::ConvOp, tn::MatMulOp>(op))
      return;
    ++count.all;
    if (readsQuantised(op))
      ++count.quantised;
  });
  return count;
}

bool suitsInt8(Operation *product) {
  if (!mlir::isa<tn::ConvOp, tn::MatMulOp>(product) || readsQuantised(product) || product->hasAttr("bf16") ||
      tn::isConstant(product->getOperand(0)))
    return false;
  const std::optional<Tensor> weights = tn::constantValue(product->getOperand(1));
  if (!weights || weights->size() == 0 || !llvm::is_contained({Float32, Float16, BFloat16}, weights->type()))
    return false;
  auto isFinite = [](double weight) { return std::isfinite(weight); };
  if (weights->type() == Float32)
    return llvm::all_of(weights->aligned().elements<float>(), isFinite);
  return llvm::all_of(llvm::seq(weights->size()),
                      [&](int64_t index) { return isFinite(weights->getDouble(index)); });
}

tn::Quantisation quantisationFor(const Range &range) {
  // A table of scales gets exactly its scales.
  if (range.low == -range.high)
    return {range.scale(), 128};
  const double scale = (range.high - range.low) / UINT8_MAX;
  return {static_cast<float>(scale), std::lrint(-range.low / scale)};
}

Error quantiseLayers(mlir::func::FuncOp function, llvm::ArrayRef<Operation *> products, const Ranges &ranges,
                     bool pairsAroundEachNode) {
  const auto wide = llvm::map_to_vector(products, inFloat32);
  const NonNegativeValues nonNegative(function);
  // Ranges are found by walking the graph, so all come before the first pair.
  std::vector<std::pair<Value, tn::Quantisation>> pairs;
  for (const SharedScale &shared : placePairs(wide, ranges, pairsAroundEachNode)) {
    const tn::Quantisation quantisation = TENON_TRY(quantisationOf(shared, ranges, nonNegative));
    for (const Value value : llvm::concat<const Value>(shared.sources, shared.copies))
      pairs.emplace_back(value, quantisation);
  }
  for (const auto &[value, quantisation] : pairs)
    insertPair(value, quantisation);
  llvm::for_each(wide, quantiseWeights);
  return Error::success();
}

void quantiseAlone(Operation *product, const Range &input) {
  product = inFloat32(product);
  tn::Builder builder(product);
  product->setOperand(0, throughPair(builder, product->getOperand(0), quantisationFor(input)));
  quantiseWeights(product);
}

} // namespace tenon
