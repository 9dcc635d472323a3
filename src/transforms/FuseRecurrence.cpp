#include "transforms/Passes.h"
#include "transforms/Recurrence.h"

#include <mlir/IR/IRMapping.h>

namespace tenon::transforms {

#define GEN_PASS_DEF_FUSERECURRENCE
#include <transforms/Passes.h.inc>

namespace {

using namespace tn;
using mlir::Operation;
using mlir::Value;

constexpr int64_t maxGates = 8;
/// These bound the size of the cell's code, in which each movement has its own copy of its operands.
constexpr size_t maxOperations = 96;
constexpr int maxNestedMovements = 4;

bool isMultiple(const Dim &dim, int64_t of) { return dim.isStatic() && dim.value() % of == 0; }

/// Whether an operation on the gates reads only its own row, and its own column of each gate.
bool keepsColumns(Operation *op, const Recurrence &recurrence) {
  const Shape shape = shapeOf(op->getResult(0));
  if (shape.size() != 2 || shape[0] != recurrence.batch || !isMultiple(shape[1], recurrence.hidden))
    return false;
  auto slice = mlir::dyn_cast<SliceOp>(op);
  if (!slice)
    return op->hasTrait<Elementwise>();
  const Shape &starts = slice.getStarts().getValues();
  return starts[0] == 0 && isMultiple(starts[1], recurrence.hidden) && llvm::count(slice.getSteps(), 1) == 2;
}

bool hasSimpleCell(Recurrence recurrence) {
  llvm::DenseSet<Value> gates{recurrence.matmul};
  llvm::DenseMap<Value, int> movements;
  for (Operation &op : recurrence.loop.getBody()->without_terminator()) {
    if (&op == recurrence.matmul)
      continue;
    if (!op.hasTrait<Elementwise>() && !mlir::isa<SliceOp, GatherOp, ReshapeOp, ConstantOp, DimsOp>(op))
      return false;
    int depth = 0;
    for (Value operand : op.getOperands())
      depth = std::max(depth, movements.lookup(operand) + (op.hasTrait<Movement>() ? 1 : 0));
    movements[op.getResult(0)] = depth;
    const bool readsGates = llvm::any_of(op.getOperands(), [&](Value each) { return gates.contains(each); });
    if (depth > maxNestedMovements || (readsGates && !keepsColumns(&op, recurrence)))
      return false;
    if (readsGates)
      gates.insert(op.getResult(0));
  }
  return recurrence.loop.getBody()->getOperations().size() <= maxOperations;
}

/// A copy of the loop that stacks `stacked`.
LoopOp restack(Builder &builder, LoopOp loop, llvm::ArrayRef<Value> stacked) {
  Shape shape = shapeOf(loop.carried().front());
  shape.insert(shape.begin(), loop.tripCount());
  llvm::SmallVector<mlir::Type> types(loop.getOperandTypes());
  types.append(stacked.size(), tensorType(shape, builder.getF32Type()));
  auto copy = LoopOp::create(builder, types, loop.getInitial(), loop.getTrips());
  mlir::IRMapping mapping;
  loop.getRegion().cloneInto(&copy.getRegion(), mapping);
  llvm::SmallVector<Value> yielded(copy.nextCarried());
  for (Value value : stacked)
    yielded.push_back(mapping.lookupOrDefault(value));
  copy.getBody()->back().setOperands(yielded);
  return copy;
}

/// Outlines a loop that first stacks its carried values, and gives the kernel's result.
Value outlineHistory(Builder &builder, LoopOp loop) {
  // Asking where a new operation lies renumbers the whole block, so only the old ones are sorted.
  Group group, added{loop};
  llvm::SmallVector<Value> pieces;
  for (auto [number, stack] : llvm::enumerate(loop.stacks())) {
    if (number < loop.getNumOperands()) {
      const Value initial = loop.getInitial()[number];
      if (auto zeros = initial.getDefiningOp<BroadcastOp>(); zeros && zeros->getBlock() == loop->getBlock())
        group.push_back(zeros);
      pieces.push_back(builder.reshape(initial, {1, shapeOf(initial)[0], shapeOf(initial)[1]}));
      added.push_back(pieces.back().getDefiningOp());
    }
    pieces.push_back(stack);
  }
  added.push_back(builder.make<ConcatOp>(pieces, int64_t{0}).getDefiningOp());
  llvm::sort(group, comesFirst);
  group.erase(llvm::unique(group), group.end());
  group.append(added);
  return outline(group);
}

void fuse(LoopOp loop) {
  llvm::SmallVector<Value> stacked(loop.nextCarried());
  for (Value value : loop.stacked())
    if (!llvm::is_contained(stacked, value))
      stacked.push_back(value);
  Builder builder(loop);
  const LoopOp copy = restack(builder, loop, stacked);
  const Value history = outlineHistory(builder, copy);

  const Dim steps = loop.tripCount();
  const int64_t states = loop.getNumOperands();
  auto replace = [&](Value result, int64_t stack, const Dim &skipped, const Dim &count) {
    if (result.use_empty())
      return;
    Shape sizes = shapeOf(history);
    sizes[0] = count;
    const Dim first = steps * stack + std::min(stack + 1, states) + skipped;
    const Value part =
        builder.make<SliceOp>(history, builder.dims({first, 0, 0}), builder.dims(sizes), Extents(3, 1));
    result.replaceAllUsesWith(builder.reshape(part, shapeOf(result)));
  };
  for (int64_t state = 0; state < states; ++state)
    replace(loop.getResult(state), state, steps - 1, 1);
  for (auto [value, stack] : llvm::zip(loop.stacked(), loop.stacks()))
    replace(stack, llvm::find(stacked, value) - stacked.begin(), 0, steps);
  copy->erase();
  loop->erase();
}

struct FuseRecurrence : impl::FuseRecurrenceBase<FuseRecurrence> {
  void runOnOperation() override {
    for (mlir::Block *block : blocksToFuse(getOperation())) {
      const auto loops = llvm::to_vector(llvm::make_filter_range(
          block->getOps<LoopOp>(), [](LoopOp loop) { return matchRecurrence(loop).has_value(); }));
      // A move makes the block forget its order, so all of them come first.
      for (LoopOp loop : loops)
        for (const ConstantOp constant : llvm::to_vector(loop.getBody()->getOps<ConstantOp>()))
          constant->moveBefore(loop);
      llvm::for_each(loops, fuse);
    }
  }
};

} // namespace

std::optional<Recurrence> matchRecurrence(LoopOp loop) {
  if (loop.getConditional() || !loop.tripCount().isKnownNonNegative() ||
      !llvm::hasSingleElement(loop.getBody()->getOps<MatMulOp>()))
    return std::nullopt;
  MatMulOp matmul = *loop.getBody()->getOps<MatMulOp>().begin();
  const Value state = matmul.getLhs(), weights = matmul.getRhs();
  auto areLikeState = [&](mlir::ValueRange values) {
    return llvm::all_of(values, [&](Value value) { return value.getType() == state.getType(); });
  };
  const auto weightUses =
      llvm::count_if(weights.getUsers(), [&](Operation *user) { return loop->isAncestor(user); });
  if (!llvm::is_contained(loop.carried(), state) || rankOf(state) != 2 || !mlirElementOf(state).isF32() ||
      matmul.getBf16() || !isConstant(weights) || scalarValue(weights) || weightUses != 1 ||
      product(shapeOf(matmul)) == 0 || product(shapeOf(weights)) == 0 || !shapeOf(state)[1].isStatic() ||
      !areLikeState(loop.getInitial()) || !areLikeState(loop.carried()) ||
      !areLikeState(loop.getBody()->back().getOperands()))
    return std::nullopt;
  const int64_t hidden = shapeOf(state)[1].value(), columns = shapeOf(matmul)[1].value();
  const Recurrence recurrence{
      loop,   matmul,          llvm::find(loop.carried(), state) - loop.carried().begin(), shapeOf(state)[0],
      hidden, columns / hidden};
  const bool fits = columns % hidden == 0 && recurrence.gates <= maxGates && hasSimpleCell(recurrence);
  return fits ? std::optional(recurrence) : std::nullopt;
}

std::optional<Recurrence> recurrenceIn(FusedOp kernel) {
  auto history = kernel.getBody()->back().getOperand(0).getDefiningOp<ConcatOp>();
  if (!history || history.getAxis() != 0 || !llvm::hasSingleElement(kernel.getBody()->getOps<LoopOp>()))
    return std::nullopt;
  LoopOp loop = *kernel.getBody()->getOps<LoopOp>().begin();
  const size_t states = loop.getNumOperands();
  if (loop.stacks().size() < states || history.getNumOperands() != loop.getNumResults() ||
      !llvm::equal(loop.stacked().take_front(states), loop.nextCarried()))
    return std::nullopt;
  for (auto [number, stack] : llvm::enumerate(loop.stacks())) {
    if (history.getOperand(number + std::min(number + 1, states)) != stack)
      return std::nullopt;
    if (number >= states)
      continue;
    auto initial = history.getOperand(2 * number).getDefiningOp<ReshapeOp>();
    if (!initial || initial.getInput() != loop.getInitial()[number] || shapeOf(initial)[0] != 1)
      return std::nullopt;
  }
  return matchRecurrence(loop);
}

} // namespace tenon::transforms
