#include "approximate/Placement.h"

#include "approximate/Movement.h"

#include <llvm/ADT/EquivalenceClasses.h>
#include <llvm/ADT/MapVector.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>

namespace tenon {
namespace {

using mlir::Operation;
using mlir::Value;

bool isFloat32(Value value) { return tn::elementTypeOf(value) == ElementType::Float32; }

/// A ReLU, or one half of a Clip.
bool isClamp(Operation *op) {
  auto binary = mlir::dyn_cast<tn::BinaryOp>(op);
  return binary && (binary.getKind() == tn::BinaryKind::Max || binary.getKind() == tn::BinaryKind::Min) &&
         tn::scalarValue(binary.getRhs());
}

class Placer {
public:
  Placer(llvm::ArrayRef<Operation *> products, const Ranges &ranges, bool aroundEachNode)
      : products(products), ranges(ranges), aroundEachNode(aroundEachNode) {}

  std::vector<SharedScale> run() {
    // The earlier of two layers gets an addition that follows both, as it does when kernels are fused.
    for (Operation *product : products) {
      claimed.insert(product);
      inputs.insert(product->getOperand(0));
      ends[product] = claimEpilogue(product);
      results.insert(ends[product]);
    }
    for (Operation *product : products)
      placeInput(product->getOperand(0));
    for (Operation *product : products) {
      if (!mlir::isa<tn::ConvOp>(product))
        continue;
      if (isTakenUp(ends[product]))
        addSource(ends[product]);
      if (aroundEachNode)
        placeAfterNode(product);
    }
    if (aroundEachNode && !products.empty())
      placeAfterMoves(*products.front()->getBlock());
    llvm::MapVector<Value, SharedScale> byLeader;
    for (const Value source : sources)
      byLeader[alike.getLeaderValue(source)].sources.insert(source);
    for (const Value copy : copies)
      if (!sources.contains(copy))
        byLeader[alike.getLeaderValue(copy)].copies.insert(copy);
    return {llvm::make_second_range(byLeader).begin(), llvm::make_second_range(byLeader).end()};
  }

private:
  /// The element-wise operations after a product, as far as the last value that alone leaves them.
  Value claimEpilogue(Operation *product) {
    Value end = product->getResult(0);
    const Shape shape = tn::shapeOf(end);
    llvm::SmallVector<Operation *> taken, pending(end.getUsers());
    auto isOutside = [&](Operation *op) { return op->getBlock() != product->getBlock(); };
    while (!pending.empty() && llvm::none_of(pending, isOutside)) {
      Operation *next =
          *llvm::min_element(pending, [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
      if ((!next->hasTrait<tn::Elementwise>() && !mlir::isa<tn::BatchNormOp>(next)) ||
          claimed.contains(next) || tn::shapeOf(next->getResult(0)) != shape)
        break;
      llvm::erase(pending, next);
      taken.push_back(next);
      if (pending.empty() && ranges.canHaveRange(next->getResult(0))) {
        end = next->getResult(0);
        claimed.insert(taken.begin(), taken.end());
        taken.clear();
      }
      llvm::append_range(pending, next->getUsers());
    }
    return end;
  }

  void addSource(Value value) {
    if (isFloat32(value) && ranges.canHaveRange(value) && !copies.contains(value)) {
      sources.insert(value);
      alike.insert(value);
    }
  }

  void placeInput(Value input) {
    llvm::SetVector<Value> path;
    llvm::SmallVector<Value> origins;
    path.insert(input);
    for (size_t next = 0; next < path.size(); ++next) {
      const Value value = path[next];
      if (const auto moved = movedOperands(value); moved.empty() || sources.contains(value))
        origins.push_back(value);
      else
        path.insert_range(moved);
    }
    const bool betweenInt8Layers = llvm::all_of(origins, [&](Value origin) {
      return (results.contains(origin) || inputs.contains(origin)) && ranges.canHaveRange(origin);
    });
    if (!betweenInt8Layers) {
      addSource(input);
      return;
    }
    for (const Value origin : origins)
      addSource(origin);
    for (const Value value : path) {
      alike.unionSets(input, value);
      if (!sources.contains(value) && (aroundEachNode || value == input))
        copies.insert(value);
    }
  }

  /// Whether an int8 layer or its epilogue reads `result`, perhaps after moves and averages.
  bool isTakenUp(Value result) const {
    llvm::SetVector<Value> reached;
    reached.insert(result);
    for (size_t next = 0; next < reached.size(); ++next)
      for (Operation *user : reached[next].getUsers()) {
        if (claimed.contains(user))
          return true;
        if (user->getNumResults() == 1 &&
            (mlir::isa<tn::PoolOp, tn::ReduceOp>(user) || !movedOperands(user->getResult(0)).empty()))
          reached.insert(user->getResult(0));
      }
    return false;
  }

  /// Other runtimes take a ReLU or a Clip into the quantisation after it, but nothing else.
  void placeAfterNode(Operation *conv) {
    Value value = conv->getResult(0);
    while (value.hasOneUse() && isClamp(*value.user_begin()))
      value = value.user_begin()->getResult(0);
    if (!llvm::all_of(value.getUsers(), llvm::IsaPred<mlir::func::ReturnOp>))
      addSource(value);
  }

  /// Such as the slices and the padding of a shortcut, so that its addition has quantised operands.
  void placeAfterMoves(mlir::Block &block) {
    for (Operation &op : block) {
      if (op.getNumResults() != 1 || sources.contains(op.getResult(0)))
        continue;
      if (const auto moved = movedOperands(op.getResult(0));
          moved.size() == 1 && (sources.contains(moved.front()) || copies.contains(moved.front()))) {
        alike.unionSets(moved.front(), op.getResult(0));
        copies.insert(op.getResult(0));
      }
    }
  }

  llvm::ArrayRef<Operation *> products;
  const Ranges &ranges;
  bool aroundEachNode;

  /// The products and their epilogues.
  llvm::DenseSet<Operation *> claimed;
  llvm::DenseMap<Operation *, Value> ends;
  llvm::DenseSet<Value> inputs, results;
  llvm::SetVector<Value> sources, copies;
  llvm::EquivalenceClasses<Value> alike;
};

} // namespace

std::vector<SharedScale> placePairs(llvm::ArrayRef<Operation *> products, const Ranges &ranges,
                                    bool pairsAroundEachNode) {
  return Placer(products, ranges, pairsAroundEachNode).run();
}

} // namespace tenon
