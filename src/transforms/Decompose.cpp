#include "support/Planted.h"
#include "transforms/Passes.h"
#include "transforms/Rewriting.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tenon::transforms {

#define GEN_PASS_DEF_DECOMPOSE
#include <transforms/Passes.h.inc>

namespace {

using namespace tn;
using mlir::Value;

Value decomposeSoftmax(Builder &builder, SoftmaxOp softmax) {
  const Extents axes{static_cast<int64_t>(softmax.getAxis())};
  // Subtracting the maximum keeps exp from overflowing.
  const Value peak = builder.make<ReduceOp>(ReduceKind::Max, softmax.getInput(), axes);
  const Value shifted = planted("softmax-overflows", softmax)
                            ? softmax.getInput()
                            : builder.binary(BinaryKind::Sub, softmax.getInput(), peak);
  const Value powers = builder.unary(UnaryKind::Exp, shifted);
  const Value total = builder.make<ReduceOp>(ReduceKind::Sum, powers, axes);
  if (softmax.getLog())
    return builder.binary(BinaryKind::Sub, shifted, builder.unary(UnaryKind::Log, total));
  return builder.binary(BinaryKind::Div, powers, total);
}

Value decomposeBatchNorm(Builder &builder, BatchNormOp norm) {
  Shape byChannel(rankOf(norm.getInput()), 1);
  byChannel[1] = shapeOf(norm.getInput())[1];
  auto spread = [&](Value vector) { return builder.reshape(vector, byChannel); };
  const Value epsilon = builder.scalar(elementTypeOf(norm), norm.getEpsilon().convertToDouble());
  const Value deviation =
      builder.unary(UnaryKind::Sqrt, builder.binary(BinaryKind::Add, norm.getVariance(), epsilon));
  const Value scale = spread(builder.binary(BinaryKind::Div, norm.getScale(), deviation));
  const Value centred = builder.binary(BinaryKind::Sub, norm.getInput(), spread(norm.getMean()));
  const Value scaled = builder.binary(BinaryKind::Mul, centred, scale);
  return builder.binary(BinaryKind::Add, scaled, spread(norm.getBias()));
}

struct Decompose : impl::DecomposeBase<Decompose> {
  void runOnOperation() override {
    rewriteEach(getOperation(), [](Builder &builder, mlir::Operation *op) {
      return llvm::TypeSwitch<mlir::Operation *, Value>(op)
          .Case([&](SoftmaxOp softmax) { return decomposeSoftmax(builder, softmax); })
          .Case([&](BatchNormOp norm) { return decomposeBatchNorm(builder, norm); })
          .Default(Value());
    });
  }
};

} // namespace
} // namespace tenon::transforms
