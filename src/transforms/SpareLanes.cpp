// A library multiplies whole blocks, and a spare lane's weight of zero would make a NaN of an infinity there.

#include "transforms/ChannelsLast.h"
#include "transforms/NarrowStorage.h"
#include "transforms/PoolWindows.h"

namespace tenon::transforms {
namespace {

using namespace tn;
using mlir::Operation;
using mlir::Value;

class SpareLanes {
public:
  /// Whether the lanes of a blocked value from `channels` on are known to be zero.
  bool areZero(Value value, int64_t channels) {
    if (const auto found = known.find({value, channels}); found != known.end())
      return found->second;
    const bool zero = value.getDefiningOp() && givesZero(value.getDefiningOp(), channels);
    return known[{value, channels}] = zero;
  }

private:
  bool givesZero(BinaryOp binary, int64_t channels) {
    const double scalar = scalarValue(binary.getRhs()).value_or(NAN);
    const BinaryKind kind = binary.getKind();
    if (!areZero(binary.getLhs(), channels))
      return false;
    if ((kind == BinaryKind::Max && scalar <= 0) || (kind == BinaryKind::Min && scalar >= 0) ||
        (kind == BinaryKind::Mul && std::isfinite(scalar)))
      return true;
    return llvm::is_contained(
               {BinaryKind::Add, BinaryKind::Sub, BinaryKind::Mul, BinaryKind::Max, BinaryKind::Min}, kind) &&
           areZero(binary.getRhs(), channels);
  }

  bool givesZero(Operation *op, int64_t channels) {
    if (auto conv = mlir::dyn_cast<ConvOp>(op))
      return conv.getOutputBlock() != 0 && conv.outputChannels() == channels;
    if (auto block = mlir::dyn_cast<BlockOp>(op))
      return shapeOf(block.getInput())[1] == channels;
    if (auto binary = mlir::dyn_cast<BinaryOp>(op))
      return givesZero(binary, channels);
    if (auto pad = mlir::dyn_cast<PadOp>(op))
      return pad.getKind() == PadKind::Constant && scalarValue(pad.getValue()) == 0.0 &&
             (pad.getLow().getValues().back() + shapeOf(pad.getInput()).back() - channels).isStatic() &&
             (pad.getLow().getValues().back() + shapeOf(pad.getInput()).back()).value() <= channels;
    auto pool = mlir::dyn_cast<PoolOp>(op);
    return (isWidening(op) || isNarrowing(op) || (pool && hasNoEmptyWindow(pool))) &&
           areZero(op->getOperand(0), channels);
  }

  llvm::DenseMap<std::pair<Value, int64_t>, bool> known;
};

Value cleared(Builder &builder, Value value, int64_t channels) {
  const Shape shape = shapeOf(value);
  Extents lanes(shape.size(), 1);
  lanes[1] = shape[1].value();
  lanes.back() = shape.back().value();
  Tensor isUsed(ElementType::Bool, lanes);
  for (int64_t channel = 0; channel < channels; ++channel)
    isUsed.setInteger(channel, 1);
  const Value result =
      builder.make<SelectOp>(builder.constant(isUsed), value, builder.scalar(elementTypeOf(value), 0));
  if (const std::optional<ElementType> storage = storageOf(value))
    allowStorage(result.getDefiningOp(), *storage);
  return result;
}

} // namespace

void clearSpareLanes(mlir::func::FuncOp function, bool forAllUsers) {
  SpareLanes lanes;
  llvm::DenseSet<Value> done;
  function.walk([&](ConvOp conv) {
    const int64_t channels = conv.inputChannels();
    if (conv.inputBlock() == 0 || channels % conv.inputBlock() == 0 || conv->getParentOfType<FusedOp>() ||
        (conv.isDepthwise() && channels > 1) || !isFloat(elementTypeOf(conv.getInput())) ||
        lanes.areZero(conv.getInput(), channels))
      return;
    if (!forAllUsers) {
      Builder builder(conv);
      conv.getInputMutable().assign(cleared(builder, conv.getInput(), channels));
      return;
    }
    Value source = conv.getInput();
    while (isWidening(source.getDefiningOp()) || isNarrowing(source.getDefiningOp()))
      source = source.getDefiningOp()->getOperand(0);
    if (done.contains(source))
      return;
    Builder builder(source.getLoc(), source.getDefiningOp()->getNextNode());
    const Value result = cleared(builder, source, channels);
    source.replaceAllUsesExcept(result, result.getDefiningOp());
    done.insert(result);
  });
}

} // namespace tenon::transforms
