// A convolution's result becomes `unblock(blocked result)`. Each later operation that can work on the
// blocked form takes it instead and passes the `unblock` on, so conversions remain only at the edges.

#include "support/Planted.h"
#include "transforms/Algorithms.h"
#include "transforms/Passes.h"
#include "transforms/Rewriting.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tenon::transforms {

#define GEN_PASS_DEF_BLOCKLAYOUT
#include <transforms/Passes.h.inc>

namespace {

using namespace tn;
using mlir::Value;

class Blocker {
public:
  Blocker(Builder &builder, int64_t block) : builder(builder), block(block) {}

  /// The blocked form of the operation's result, or null if it should stay plain.
  Value rewrite(mlir::Operation *op) {
    if (auto conv = mlir::dyn_cast<ConvOp>(op))
      return blockConv(conv);
    if (llvm::none_of(op->getOperands(), [&](Value operand) { return existingBlocked(operand); }))
      return {};
    return llvm::TypeSwitch<mlir::Operation *, Value>(op)
        .Case([&](PoolOp) { return onBlockedInput(op); })
        .Case([&](ReduceOp reduce) {
          return llvm::is_contained(reduce.getAxes(), 1) ? Value() : onBlockedInput(op);
        })
        .Case([&](PadOp pad) { return blockPad(pad); })
        .Case([&](SliceOp slice) { return blockSlice(slice); })
        .Case([&](GatherOp gather) { return blockGather(gather); })
        .Case([&](ConcatOp concat) { return blockConcat(concat); })
        .Default(
            [&](mlir::Operation *) { return op->hasTrait<Elementwise>() ? blockElementwise(op) : Value(); });
  }

private:
  Value existingBlocked(Value value) const {
    auto unblock = value.getDefiningOp<UnblockOp>();
    return unblock && shapeOf(unblock.getInput()).back() == block ? unblock.getInput() : Value();
  }

  Value blocked(Value value) {
    if (const Value existing = existingBlocked(value))
      return existing;
    return builder.make<BlockOp>(value, block);
  }

  bool fillsBlocks(const Dim &channels) const { return channels.isStatic() && channels.value() % block == 0; }

  Value onBlockedInput(mlir::Operation *op) { return builder.remake(op, blocked(op->getOperand(0))); }

  Value blockConv(ConvOp conv) {
    const int64_t groups = conv.groupCount();
    const bool depthwise = groups > 1 && conv.isDepthwise();
    if ((elementTypeOf(conv) != ElementType::Float32 && !isIntegerLayer(conv)) || conv.inputBlock() != 0 ||
        conv.getOutputBlock() != 0 ||
        (groups > 1 && !depthwise && !fillsBlocks(conv.outputChannels() / groups)))
      return {};
    // The few channels of an image are read where they are.
    const bool worthBlocking = existingBlocked(conv.getInput()) || conv.inputChannels() >= block;
    const bool blockInput =
        depthwise || (worthBlocking && (groups == 1 || fillsBlocks(conv.weightShape()[1])));
    return builder.make<ConvOp>(blockInput ? blocked(conv.getInput()) : conv.getInput(), conv.getWeights(),
                                conv.getBias(), conv.getStrides(), conv.getDilations(), conv.getPadLow(),
                                conv.getPadHigh(), groups, block, 0, false, conv.getZeroPoint());
  }

  Value blockElementwise(mlir::Operation *op) {
    const Dim channels = shapeOf(op->getResult(0))[1];
    if (llvm::none_of(op->getOperands(),
                      [&](Value v) { return existingBlocked(v) && shapeOf(v)[1] == channels; }))
      return {};
    llvm::SmallVector<Value> operands;
    for (Value operand : op->getOperands()) {
      Shape shape = shapeOf(operand);
      if (shape.empty()) {
        operands.push_back(operand);
      } else if (shape[1] == channels) {
        operands.push_back(blocked(operand));
      } else {
        // One value for all channels: it repeats over the blocks and their lanes.
        shape.emplace_back(1);
        operands.push_back(builder.reshape(operand, shape));
      }
    }
    return builder.remake(op, operands);
  }

  Value blockPad(PadOp pad) {
    Shape low = pad.getLow().getValues();
    Shape high = pad.getHigh().getValues();
    if (low[1] != 0 || high[1] != 0) {
      if (pad.getKind() != PadKind::Constant || !fillsBlocks(low[1]) ||
          !fillsBlocks(shapeOf(pad.getInput())[1]) || !high[1].isStatic())
        return {};
      low[1] = floorDiv(low[1], block);
      high[1] = ceilDiv(high[1], block);
    }
    low.emplace_back(0);
    high.emplace_back(0);
    return builder.make<PadOp>(pad.getKind(), blocked(pad.getInput()), pad.getValue(), builder.dims(low),
                               builder.dims(high));
  }

  Value blockSlice(SliceOp slice) {
    Shape starts = slice.getStarts().getValues();
    Shape sizes = slice.getSizes().getValues();
    Extents steps(slice.getSteps());
    if (steps[1] != 1 || (!fillsBlocks(starts[1]) && !planted("slice-inside-block", slice)) ||
        !sizes[1].isStatic())
      return {};
    starts[1] = floorDiv(starts[1], block);
    sizes[1] = ceilDiv(sizes[1], block);
    starts.emplace_back(0);
    sizes.emplace_back(block);
    steps.push_back(1);
    return builder.make<SliceOp>(blocked(slice.getInput()), builder.dims(starts), builder.dims(sizes), steps);
  }

  Value blockGather(GatherOp gather) {
    const Value input = existingBlocked(gather.getInput());
    if (!input || gather.getAxis() < 2 || rankOf(gather.getIndices()) != 1)
      return {};
    return builder.remake(gather, {input, gather.getIndices()});
  }

  Value blockConcat(ConcatOp concat) {
    if (!shapeOf(concat.getResult())[1].isStatic())
      return {};
    if (concat.getAxis() == 1 && !llvm::all_of(concat.getInputs().drop_back(),
                                               [&](Value input) { return fillsBlocks(shapeOf(input)[1]); }))
      return {};
    llvm::SmallVector<Value> inputs;
    for (Value input : concat.getInputs())
      inputs.push_back(blocked(input));
    return builder.remake(concat, inputs);
  }

  Builder &builder;
  int64_t block;
};

struct BlockLayout : impl::BlockLayoutBase<BlockLayout> {
  using Base::Base;

  void runOnOperation() override {
    if (block < 1) {
      getOperation().emitError("the block size must be positive");
      signalPassFailure();
      return;
    }
    rewriteEach(getOperation(), [&](Builder &builder, mlir::Operation *op) {
      const Value blocked = Blocker(builder, block).rewrite(op);
      return blocked ? builder.make<UnblockOp>(blocked, shapeOf(op->getResult(0))[1].value()) : Value();
    });
  }
};

} // namespace
} // namespace tenon::transforms
