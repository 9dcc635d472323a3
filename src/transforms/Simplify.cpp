#include "support/Planted.h"
#include "transforms/Passes.h"
#include "transforms/Rewriting.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

namespace tenon::transforms {

#define GEN_PASS_DEF_SIMPLIFY
#include <transforms/Passes.h.inc>

namespace {

using namespace tn;
using mlir::Value;

/// Rewrites enable one another, but each round moves a transpose through a whole chain of layers.
constexpr int maxRounds = 8;
/// Each reader of a reshape looks at all the others.
constexpr unsigned manyReaders = 64;

Value inputIfUnchanged(mlir::Operation *op) {
  return op->getOperand(0).getType() == op->getResult(0).getType() ? op->getOperand(0) : Value();
}

Value simplifyReshape(Builder &builder, ReshapeOp reshape) {
  if (auto inner = reshape.getInput().getDefiningOp<ReshapeOp>())
    return builder.reshape(inner.getInput(), shapeOf(reshape.getResult()));
  return inputIfUnchanged(reshape);
}

Value simplifyTranspose(Builder &builder, TransposeOp transpose) {
  const Shape shape = shapeOf(transpose.getInput());
  Extents moved(transpose.getPermutation());
  llvm::erase_if(moved, [&](int64_t axis) { return shape[axis] == 1; });
  if (llvm::is_sorted(moved))
    return builder.reshape(transpose.getInput(), shapeOf(transpose.getResult()));
  auto inner = transpose.getInput().getDefiningOp<TransposeOp>();
  if (!inner)
    return {};
  alsoCredit(builder, inner);
  auto combined = mlir::applyPermutation(inner.getPermutation(), transpose.getPermutation());
  if (planted("transposes-composed-backwards", transpose))
    combined = mlir::applyPermutation(transpose.getPermutation(), inner.getPermutation());
  return llvm::is_sorted(combined) ? inner.getInput() : builder.make<TransposeOp>(inner.getInput(), combined);
}

/// Such as the squares of a response normalisation, which a target recognises by their being its input's.
bool isReshapedSquare(mlir::Operation *op) {
  return mlir::isa<BinaryOp>(op) && op->getOperand(0) == op->getOperand(1) && op->hasOneUse() &&
         mlir::isa<ReshapeOp>(*op->user_begin());
}

/// Moves a transpose below an element-wise operation, towards the one that undoes it. Models from
/// TensorFlow wrap each convolution in such a pair.
Value sinkTranspose(Builder &builder, mlir::Operation *op) {
  TransposeOp first;
  for (Value operand : op->getOperands()) {
    if (isConstant(operand) || rankOf(operand) == 0)
      continue;
    auto transpose = operand.getDefiningOp<TransposeOp>();
    if (!transpose || (first && first.getPermutation() != transpose.getPermutation()))
      return {};
    first = transpose;
  }
  if (!first || isReshapedSquare(op))
    return {};
  const auto inverse = mlir::invertPermutationVector(first.getPermutation());
  llvm::SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    if (rankOf(operand) == 0)
      operands.push_back(operand);
    else if (isConstant(operand))
      operands.push_back(foldNow(builder, builder.make<TransposeOp>(operand, inverse)));
    else
      operands.push_back(operand.getDefiningOp<TransposeOp>().getInput());
  return builder.make<TransposeOp>(builder.remake(op, operands), first.getPermutation());
}

/// Whether `value` is a matrix product, or a few element-wise operations after one.
bool followsProduct(Value value, int steps = 12) {
  for (; steps > 0 && value.getDefiningOp() && value.getDefiningOp()->hasTrait<Elementwise>(); --steps) {
    const mlir::OperandRange operands = value.getDefiningOp()->getOperands();
    const auto whole =
        llvm::find_if(operands, [&](Value operand) { return shapeOf(operand) == shapeOf(value); });
    value = *(whole == operands.end() ? operands.begin() : whole);
  }
  return static_cast<bool>(value.getDefiningOp<MatMulOp>());
}

/// Whether `op` is element-wise, and each operand is whole or is the same for all the rows of `reshape`.
bool ignoresRows(mlir::Operation *op, ReshapeOp reshape) {
  const Shape shape = shapeOf(reshape.getResult());
  return op->hasTrait<Elementwise>() && op->getBlock() == reshape->getBlock() &&
         shapeOf(op->getResult(0)) == shape && llvm::all_of(op->getOperands(), [&](Value operand) {
           const Shape own = shapeOf(operand);
           return own.empty() || own == shape || product(llvm::ArrayRef(own).drop_back()) == 1;
         });
}

/// Moves a reshape of a product's rows below an element-wise operation, which can then share its kernel.
Value sinkReshape(Builder &builder, mlir::Operation *op) {
  for (Value candidate : op->getOperands()) {
    auto reshape = candidate.getDefiningOp<ReshapeOp>();
    if (!reshape || rankOf(candidate) == 0 || candidate.hasNUsesOrMore(manyReaders) ||
        !followsProduct(reshape.getInput()))
      continue;
    const Shape shape = shapeOf(reshape.getInput());
    if (shape.back() != shapeOf(candidate).back() || product(shape) != product(shapeOf(candidate)) ||
        !llvm::all_of(candidate.getUsers(),
                      [&](mlir::Operation *user) { return ignoresRows(user, reshape); }))
      continue;
    llvm::SmallVector<Value> operands;
    for (Value operand : op->getOperands()) {
      Shape own = shapeOf(operand) == shapeOf(candidate) ? shape : Shape(shape.size(), 1);
      if (rankOf(operand) != 0)
        own.back() = shapeOf(operand).back();
      auto inner = operand.getDefiningOp<ReshapeOp>();
      operands.push_back(rankOf(operand) == 0 ? operand
                                              : builder.reshape(inner ? inner.getInput() : operand, own));
    }
    return builder.reshape(builder.remake(op, operands), shapeOf(candidate));
  }
  return {};
}

Value simplifyPad(Builder &builder, PadOp pad) {
  if (const Value input = inputIfUnchanged(pad))
    return input;
  auto transpose = pad.getInput().getDefiningOp<TransposeOp>();
  if (!transpose)
    return {};
  const auto inverse = mlir::invertPermutationVector(transpose.getPermutation());
  auto unpermute = [&](DimsAttr pads) {
    return builder.dims(mlir::applyPermutation(llvm::ArrayRef<Dim>(pads.getValues()), inverse));
  };
  const Value padded = builder.make<PadOp>(pad.getKind(), transpose.getInput(), pad.getValue(),
                                           unpermute(pad.getLow()), unpermute(pad.getHigh()));
  return builder.make<TransposeOp>(padded, transpose.getPermutation());
}

Value simplifyReduce(Builder &builder, ReduceOp reduce) {
  auto transpose = reduce.getInput().getDefiningOp<TransposeOp>();
  if (!transpose)
    return {};
  Extents axes;
  for (int64_t axis : reduce.getAxes())
    axes.push_back(transpose.getPermutation()[axis]);
  llvm::sort(axes);
  // A global pool stays one, since a target may reduce only rows and columns.
  if (const auto spatial = llvm::seq<int64_t>(2, std::max<int64_t>(2, rankOf(reduce.getInput())));
      llvm::equal(reduce.getAxes(), spatial) && !llvm::equal(axes, spatial))
    return {};
  return builder.make<TransposeOp>(builder.make<ReduceOp>(reduce.getKind(), transpose.getInput(), axes),
                                   transpose.getPermutation());
}

/// Only a convolution pads with zeros: a maximum ignores its padding.
Value absorbZeroPadding(Builder &builder, ConvOp conv) {
  auto pad = conv.getInput().getDefiningOp<PadOp>();
  if (!pad || pad.getKind() != PadKind::Constant ||
      (scalarValue(pad.getValue()) != 0.0 && !planted("nonzero-padding-absorbed", conv)) ||
      conv.inputBlock() != 0 || conv.getZeroPoint() != 0)
    return {};
  const Shape &low = pad.getLow().getValues();
  const Shape &high = pad.getHigh().getValues();
  if (low[0] != 0 || low[1] != 0 || high[0] != 0 || high[1] != 0)
    return {};
  auto widen = [&](DimsAttr own, const Shape &extra) {
    Shape sum = own.getValues();
    for (auto [axis, amount] : llvm::enumerate(sum))
      amount = amount + extra[axis + 2];
    return builder.dims(sum);
  };
  alsoCredit(builder, pad);
  return builder.make<ConvOp>(pad.getInput(), conv.getWeights(), conv.getBias(), conv.getStrides(),
                              conv.getDilations(), widen(conv.getPadLow(), low),
                              widen(conv.getPadHigh(), high), conv.getGroups(), conv.getOutputBlock());
}

Value absorbTranspose(Builder &builder, MatMulOp matmul) {
  auto transpose = matmul.getRhs().getDefiningOp<TransposeOp>();
  if (!transpose)
    return {};
  Extents permutation(transpose.getPermutation());
  std::swap(permutation.end()[-1], permutation.end()[-2]);
  if (!llvm::is_sorted(permutation))
    return {};
  alsoCredit(builder, transpose);
  return builder.make<MatMulOp>(matmul.getLhs(), transpose.getInput(), !matmul.getTransposeRhs(),
                                matmul.getBf16());
}

Value simplify(Builder &builder, mlir::Operation *op) {
  return llvm::TypeSwitch<mlir::Operation *, Value>(op)
      .Case([&](ReshapeOp reshape) { return simplifyReshape(builder, reshape); })
      .Case([&](TransposeOp transpose) { return simplifyTranspose(builder, transpose); })
      .Case([&](PadOp pad) { return simplifyPad(builder, pad); })
      .Case([&](ReduceOp reduce) { return simplifyReduce(builder, reduce); })
      .Case([&](ConvOp conv) { return absorbZeroPadding(builder, conv); })
      .Case([&](MatMulOp matmul) { return absorbTranspose(builder, matmul); })
      .Case([&](BroadcastOp) { return inputIfUnchanged(op); })
      .Case([&](ConcatOp concat) { return concat.getInputs().size() == 1 ? concat.getInputs()[0] : Value(); })
      .Case([&](SliceOp slice) {
        const bool forwards = llvm::all_of(slice.getSteps(), [](int64_t step) { return step == 1; });
        return forwards ? inputIfUnchanged(op) : Value();
      })
      .Default([&](mlir::Operation *) -> Value {
        if (mlir::isa<CastOp>(op) && inputIfUnchanged(op))
          return op->getOperand(0);
        if (!op->hasTrait<Elementwise>())
          return {};
        const Value sunk = sinkTranspose(builder, op);
        return sunk ? sunk : sinkReshape(builder, op);
      });
}

struct Simplify : impl::SimplifyBase<Simplify> {
  void runOnOperation() override {
    for (int round = 0; round < maxRounds && rewriteEach(getOperation(), simplify); ++round) {
    }
  }
};

} // namespace
} // namespace tenon::transforms
