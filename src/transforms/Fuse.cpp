// A kernel has at most one anchor: a convolution, product, pool or reduction. The anchor first takes
// the element-wise operations that follow it. What remains forms trees of cheap operations, each of
// which is computed element by element from its root.
//
// On a GPU each kernel costs microseconds, so trees also pass through reshapes and join the epilogues, rows
// and products that read them. There a widening cast belongs to no group: each kernel that reads it has a
// copy.

#include "transforms/Algorithms.h"
#include "transforms/MergeKernels.h"
#include "transforms/NarrowStorage.h"
#include "transforms/Outline.h"
#include "transforms/Passes.h"
#include "transforms/Rewriting.h"

#include <llvm/ADT/SetVector.h>

namespace tenon::transforms {

#define GEN_PASS_DEF_FUSE
#include <transforms/Passes.h.inc>

namespace {

using namespace tn;
using mlir::Operation;
using mlir::Value;

/// Bounds the size of a kernel's code.
constexpr size_t maxGroupSize = 32;
/// Of one concatenation, and of those in one kernel. LLVM's time grows faster than their number.
constexpr size_t maxPieces = 128;

bool isAnchor(Operation *op) { return mlir::isa<ConvOp, MatMulOp, PoolOp, ReduceOp>(op); }

bool isCheap(Operation *op) {
  return needsKernel(op) &&
         (op->hasTrait<Elementwise>() || op->hasTrait<Movement>() || mlir::isa<BlockOp, DimsOp, IotaOp>(op));
}

bool widensBytes(Operation *op) {
  return mlir::isa<CastOp>(op) && mlirElementOf(op->getOperand(0)).isInteger(8) &&
         !mlirElementOf(op->getResult(0)).isInteger(8);
}

/// Whether `op` is a step from 8-bit integers to the numbers that they stand for.
bool dequantises(Operation *op) {
  constexpr int mostSteps = 4;
  for (int step = 0; op && step < mostSteps; ++step, op = op->getOperand(0).getDefiningOp()) {
    if (widensBytes(op))
      return true;
    if (!mlir::isa<CastOp>(op) && !(mlir::isa<BinaryOp>(op) && isConstant(op->getOperand(1))))
      break;
  }
  return false;
}

/// Gives each reader a dequantisation of its own, which can then join its kernel, so that only bytes are
/// stored.
void unshareDequantisations(mlir::Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (!dequantises(&op))
      continue;
    // Inner blocks have their kernels already.
    llvm::SetVector<Operation *> users(op.user_begin(), op.user_end());
    users.remove_if([&](Operation *user) { return user->getBlock() != &block; });
    for (Operation *user : llvm::drop_begin(users, std::min<size_t>(users.size(), 1)))
      user->replaceUsesOfWith(op.getResult(0), mlir::OpBuilder(user).clone(op)->getResult(0));
  }
}

/// Makes a tree of a concatenation of many pieces.
Value splitConcat(Builder &builder, Operation *op) {
  auto concat = mlir::dyn_cast<ConcatOp>(op);
  if (!concat || op->getNumOperands() <= maxPieces)
    return {};
  llvm::SmallVector<Value> pieces(concat.getInputs());
  while (pieces.size() > maxPieces) {
    const llvm::SmallVector<Value> below = std::exchange(pieces, {});
    for (llvm::ArrayRef<Value> rest = below; !rest.empty();) {
      const llvm::ArrayRef<Value> some = rest.take_front(maxPieces / 2);
      pieces.push_back(some.size() == 1 ? some.front() : builder.make<ConcatOp>(some, concat.getAxis()));
      rest = rest.drop_front(some.size());
    }
  }
  return builder.make<ConcatOp>(pieces, concat.getAxis());
}

size_t piecesOf(Operation *op) { return mlir::isa<ConcatOp>(op) ? op->getNumOperands() : 0; }

/// Whether a product can read through `op` by strides, with its rows still contiguous.
bool keepsRows(Operation *op) {
  if (auto transpose = mlir::dyn_cast<TransposeOp>(op))
    return transpose.getPermutation().back() == rankOf(transpose) - 1;
  if (auto slice = mlir::dyn_cast<SliceOp>(op))
    return llvm::all_of(slice.getSteps(), [](int64_t step) { return step > 0; }) &&
           slice.getSteps().back() == 1;
  return mlir::isa<BroadcastOp>(op) && staticExtents(shapeOf(op->getOperand(0))) &&
         shapeOf(op->getOperand(0)).back() == shapeOf(op->getResult(0)).back();
}

class Grouper {
public:
  explicit Grouper(bool gpu) : gpu(gpu) {}

  std::vector<Group> run(mlir::Block &block, bool merge) {
    std::vector<Group> groups;
    for (Operation &op : block)
      if (merge && isAnchor(&op) && !claimed.contains(&op))
        groups.push_back(claim(withPool(withEpilogue(&op))));
    for (Group &group : groups)
      group = claim(withOperands(group));
    for (Operation &op : llvm::reverse(block))
      if (needsKernel(&op) && !claimed.contains(&op) && !(gpu && isWidenedByReaders(&op)))
        groups.push_back(claim(merge && isCheap(&op) ? withProducers({&op}, {&op}) : Group{&op}));
    if (gpu)
      for (Group &group : groups)
        addWidenings(group, claimed);
    return groups;
  }

private:
  Group claim(Group group) {
    claimed.insert(group.begin(), group.end());
    return group;
  }

  Operation *nextEpilogueOp(const Group &group) const {
    Operation *next = nullptr;
    for (Operation *member : group)
      for (Operation *user : member->getUsers())
        if (user->getBlock() == member->getBlock() && comesFirst(group.back(), user) &&
            user->hasTrait<Elementwise>() && !claimed.contains(user) &&
            !(isIntegerLayer(group.front()) && widensBytes(user)) &&
            shapeOf(user->getResult(0)) == shapeOf(member->getResult(0)) && (!next || comesFirst(user, next)))
          next = user;
    return next;
  }

  Group withEpilogue(Operation *anchor) const {
    Group best{anchor};
    Group group = best;
    while (Operation *next = group.size() < maxGroupSize ? nextEpilogueOp(group) : nullptr) {
      group.push_back(next);
      if (!(gpu && isWidenedByReaders(next)) &&
          llvm::all_of(llvm::drop_end(group), [&](Operation *op) { return isUsedOnlyIn(op, group); }))
        best = group;
    }
    return best;
  }

  /// The epilogue is then repeated for each pixel of a tile, so it must be short.
  static Group withPool(Group group) {
    auto conv = mlir::dyn_cast<ConvOp>(group.front());
    const size_t maxBeforePool = isIntegerLayer(conv) ? 7 : 4;
    if (!conv || group.size() > maxBeforePool || !group.back()->hasOneUse())
      return group;
    if (Operation *user = *group.back()->user_begin();
        user->getBlock() == conv->getBlock() && poolsWinogradTiles(conv, user))
      group.push_back(user);
    return group;
  }

  /// Whether computing `producer` where `user` reads it costs no more than storing it would.
  bool paysToJoin(Operation *user, Operation *producer) const {
    // Whether a symbolic extent repeats is decided in the run, which is cheap only for a plain load.
    if (mlir::isa<BroadcastOp>(user) && !mlir::isa<IotaOp, DimsOp>(producer) &&
        !staticExtents(shapeOf(producer->getResult(0))))
      return false;
    // A GPU repeats a little arithmetic in less time than it starts a kernel.
    if (gpu && !mlir::isa<UnaryOp>(producer))
      return true;
    if (producer->hasTrait<Movement>() || mlir::isa<IotaOp, DimsOp>(producer) ||
        mlir::isa<ReduceOp, PadOp, ConcatOp, SliceOp, BlockOp, UnblockOp>(user))
      return true;
    return product(shapeOf(user->getResult(0))) == product(shapeOf(producer->getResult(0)));
  }

  /// Whether `op` is a reshape of what would otherwise be a kernel of its own.
  bool hidesCheapOperation(Operation *op) const {
    Operation *inner = gpu && mlir::isa<ReshapeOp>(op) ? op->getOperand(0).getDefiningOp() : nullptr;
    return inner && op->hasOneUse() && inner->hasOneUse() && isCheap(inner) && !claimed.contains(inner);
  }

  /// Whether `op` is a view of what is in memory, so that a copy of its code is one load.
  bool onlyLoads(Operation *op) const {
    if (!gpu || !mlir::isa<TransposeOp, SliceOp>(op))
      return false;
    Operation *source = op->getOperand(0).getDefiningOp();
    return !source || claimed.contains(source) || !(isCheap(source) || hidesCheapOperation(source));
  }

  bool canJoin(Operation *producer, const Group &group) const {
    if (!producer || producer->getBlock() != group.front()->getBlock() ||
        !(isCheap(producer) || hidesCheapOperation(producer)) || claimed.contains(producer) ||
        llvm::is_contained(group, producer) || !isUsedOnlyIn(producer, group))
      return false;
    if (mlir::isa<ConcatOp>(producer) &&
        llvm::sum_of(llvm::map_range(group, piecesOf), piecesOf(producer)) > maxPieces)
      return false;
    // Element-wise users share one copy of the producer's code; any other kind needs its own.
    const bool mayRepeat = producer->hasOneUse() || onlyLoads(producer);
    return llvm::all_of(producer->getUsers(), [&](Operation *user) {
      return paysToJoin(user, producer) && (mayRepeat || user->hasTrait<Elementwise>());
    });
  }

  Group withProducers(Group group, Group pending) const {
    while (!pending.empty())
      for (Value operand : pending.pop_back_val()->getOperands())
        if (Operation *producer = operand.getDefiningOp();
            group.size() < maxGroupSize && canJoin(producer, group)) {
          group.push_back(producer);
          pending.push_back(producer);
        }
    llvm::sort(group, comesFirst);
    return group;
  }

  /// An epilogue reads its other operands, such as a residual, while they are still bytes.
  Group withDequantisations(Group group) const {
    for (size_t index = 1; index < group.size(); ++index)
      for (const Value operand : group[index]->getOperands())
        if (Operation *producer = operand.getDefiningOp(); dequantises(producer) && canJoin(producer, group))
          group.push_back(producer);
    llvm::sort(group, comesFirst);
    return group;
  }

  /// Adds the views that a matrix product reads its factors through, with any casts among them.
  Group withViews(Group group, MatMulOp matmul) const {
    for (const Value factor : matmul->getOperands()) {
      Group view;
      for (Operation *op = factor.getDefiningOp();
           op && op->hasOneUse() && op->getBlock() == matmul->getBlock() && !claimed.contains(op) &&
           (keepsRows(op) || isWidening(op) || (isNarrowing(op) && llvm::any_of(view, isWidening)));
           op = op->getOperand(0).getDefiningOp())
        view.push_back(op);
      while (!view.empty() && !keepsRows(view.back()))
        view.pop_back();
      group.append(view);
    }
    return group;
  }

  /// Adds what an anchor and its epilogue can compute as they read it.
  Group withOperands(const Group &group) const {
    Operation *anchor = group.front();
    const bool reduces = mlir::isa<ReduceOp>(anchor);
    if (!gpu)
      return reduces ? withProducers(group, {anchor}) : withDequantisations(group);
    auto matmul = mlir::dyn_cast<MatMulOp>(anchor);
    return withProducers(matmul ? withViews(group, matmul) : group,
                         Group(llvm::drop_begin(group, reduces ? 0 : 1)));
  }

  bool gpu;
  llvm::DenseSet<Operation *> claimed;
};

struct Fuse : impl::FuseBase<Fuse> {
  using Base::Base;

  void runOnOperation() override {
    rewriteEach(getOperation(), splitConcat);
    if (gpu)
      rewriteEach(getOperation(), sinkWidening);
    for (mlir::Block *block : blocksToFuse(getOperation())) {
      if (merge)
        unshareDequantisations(*block);
      for (const Group &group : Grouper(gpu).run(*block, merge))
        outline(group);
      if (gpu && merge)
        mergeProducersIntoRows(*block);
    }
  }
};

} // namespace

/// A reshape needs no kernel, since it only renames a buffer.
bool needsKernel(Operation *op) {
  return mlir::isa<ShapeFunction>(op) && !mlir::isa<ConstantOp, RunNumberOp, ReshapeOp, FusedOp>(op);
}

} // namespace tenon::transforms
