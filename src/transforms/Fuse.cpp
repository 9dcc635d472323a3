// A kernel has at most one anchor: a convolution, product, pool or reduction. The anchor first takes
// the element-wise operations that follow it. What remains forms trees of cheap operations, each of
// which is computed element by element from its root.

#include "transforms/Algorithms.h"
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

class Grouper {
public:
  std::vector<Group> run(mlir::Block &block, bool merge) {
    std::vector<Group> groups;
    for (Operation &op : block)
      if (merge && isAnchor(&op) && !claimed.contains(&op))
        groups.push_back(claim(withPool(withEpilogue(&op))));
    for (Group &group : groups)
      group = claim(mlir::isa<ReduceOp>(group.front()) ? withProducers(group, group.front())
                                                       : withDequantisations(group));
    for (Operation &op : llvm::reverse(block))
      if (needsKernel(&op) && !claimed.contains(&op))
        groups.push_back(claim(merge && isCheap(&op) ? withProducers({&op}, &op) : Group{&op}));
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
      if (llvm::all_of(llvm::drop_end(group), [&](Operation *op) { return isUsedOnlyIn(op, group); }))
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

  /// Whether computing `producer` where `user` reads it does no more arithmetic than storing it would.
  static bool readsEachOnce(Operation *user, Operation *producer) {
    // Whether a symbolic extent repeats is decided in the run, which is cheap only for a plain load.
    if (mlir::isa<BroadcastOp>(user) && !mlir::isa<IotaOp, DimsOp>(producer) &&
        !staticExtents(shapeOf(producer->getResult(0))))
      return false;
    if (producer->hasTrait<Movement>() || mlir::isa<IotaOp, DimsOp>(producer) ||
        mlir::isa<ReduceOp, PadOp, ConcatOp, SliceOp, BlockOp, UnblockOp>(user))
      return true;
    return product(shapeOf(user->getResult(0))) == product(shapeOf(producer->getResult(0)));
  }

  bool canJoin(Operation *producer, const Group &group) const {
    if (!producer || producer->getBlock() != group.front()->getBlock() || !isCheap(producer) ||
        claimed.contains(producer) || llvm::is_contained(group, producer) || !isUsedOnlyIn(producer, group))
      return false;
    // Element-wise users share one copy of the producer's code; any other kind needs its own.
    return llvm::all_of(producer->getUsers(), [&](Operation *user) {
      return readsEachOnce(user, producer) && (producer->hasOneUse() || user->hasTrait<Elementwise>());
    });
  }

  Group withProducers(Group group, Operation *root) const {
    Group pending{root};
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

  llvm::DenseSet<Operation *> claimed;
};

struct Fuse : impl::FuseBase<Fuse> {
  using Base::Base;

  void runOnOperation() override {
    for (mlir::Block *block : blocksToFuse(getOperation())) {
      if (merge)
        unshareDequantisations(*block);
      for (const Group &group : Grouper().run(*block, merge))
        outline(group);
    }
  }
};

} // namespace

/// A reshape needs no kernel, since it only renames a buffer.
bool needsKernel(Operation *op) {
  return mlir::isa<ShapeFunction>(op) && !mlir::isa<ConstantOp, RunNumberOp, ReshapeOp, FusedOp>(op);
}

} // namespace tenon::transforms
