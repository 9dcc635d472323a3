// A dense convolution does hundreds of multiplications for each input element, so one padded copy
// costs less than edge tests in its inner loop would.

#include "support/Planted.h"
#include "transforms/Passes.h"
#include "transforms/Rewriting.h"

namespace tenon::transforms {

#define GEN_PASS_DEF_SEPARATEPADDING
#include <transforms/Passes.h.inc>

namespace {

using namespace tn;
using mlir::Value;

Value separate(Builder &builder, mlir::Operation *op) {
  auto conv = mlir::dyn_cast<ConvOp>(op);
  if (!conv || conv.isBlockedDepthwise() || conv.getWinograd() != 0 || !conv.hasPadding())
    return {};
  auto onSpatialAxes = [&](DimsAttr pads) {
    Shape all(rankOf(conv.getInput()), 0);
    llvm::copy(pads.getValues(), all.begin() + 2);
    return builder.dims(all);
  };
  const PadKind kind = planted("edge-padding", op) ? PadKind::Edge : PadKind::Constant;
  const auto zero = static_cast<double>(static_cast<int64_t>(conv.getZeroPoint()));
  const Value padded =
      builder.make<PadOp>(kind, conv.getInput(), builder.scalar(elementTypeOf(conv.getInput()), zero),
                          onSpatialAxes(conv.getPadLow()), onSpatialAxes(conv.getPadHigh()));
  const DimsAttr none = builder.dims(Shape(conv.window().size(), 0));
  return builder.make<ConvOp>(padded, conv.getWeights(), conv.getBias(), conv.getStrides(),
                              conv.getDilations(), none, none, conv.getGroups(), conv.getOutputBlock(), 0,
                              conv.getBf16(), conv.getZeroPoint());
}

struct SeparatePadding : impl::SeparatePaddingBase<SeparatePadding> {
  void runOnOperation() override { rewriteEach(getOperation(), separate); }
};

} // namespace
} // namespace tenon::transforms
