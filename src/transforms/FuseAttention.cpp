#include "transforms/Attention.h"
#include "transforms/NarrowStorage.h"
#include "transforms/Passes.h"

namespace tenon::transforms {

#define GEN_PASS_DEF_FUSEATTENTION
#include <transforms/Passes.h.inc>

namespace {

using namespace tn;
using mlir::Operation;
using mlir::Value;

/// Past this, the plain products are as fast, and a block of keys leaves the cache.
constexpr int64_t maxHeadSize = 256;
/// Bounds the operations that are searched before a softmax, and that are taken in for each operand.
constexpr size_t maxChain = 24;

Dim rowCount(Value value) { return product(llvm::ArrayRef<Dim>(shapeOf(value)).drop_back()); }
Dim matrixRows(Value value) { return shapeOf(value).end()[-2]; }

bool suitsKernel(MatMulOp matmul, const Dim &headSize, SoftmaxOp softmax) {
  const Dim rows = matrixRows(matmul), queries = matrixRows(softmax);
  return mlirElementOf(matmul).isF32() && !matmul.getBf16() && !isConstant(matmul.getRhs()) &&
         headSize.isStatic() && headSize.value() > 0 && headSize.value() <= maxHeadSize &&
         rowCount(matmul) == rowCount(softmax) && floorDiv(rows, queries) * queries == rows;
}

/// The operations of `select(x != x, 0, x)`, however its test is written. Empty if `x` has other users.
Group nanGuardOf(Value x) {
  Group guard(x.getUsers());
  llvm::sort(guard,
             [](Operation *a, Operation *b) { return mlir::isa<CompareOp>(a) > mlir::isa<CompareOp>(b); });
  guard.erase(llvm::unique(guard), guard.end());
  auto compare = guard.size() == 2 ? mlir::dyn_cast<CompareOp>(guard[0]) : CompareOp();
  auto select = compare ? mlir::dyn_cast<SelectOp>(guard[1]) : SelectOp();
  if (!select || compare.getLhs() != compare.getRhs() ||
      !llvm::is_contained({CompareKind::Eq, CompareKind::Ne}, compare.getKind()))
    return {};
  bool holdsForNan = compare.getKind() == CompareKind::Ne;
  Value condition = select.getCondition();
  if (auto inverse = condition.getDefiningOp<UnaryOp>(); inverse && inverse.getKind() == UnaryKind::Not) {
    guard.insert(guard.begin() + 1, inverse);
    condition = inverse.getInput();
    holdsForNan = !holdsForNan;
  }
  const bool matches = condition == compare && select.getOperand(holdsForNan ? 2 : 1) == x &&
                       scalarValue(select.getOperand(holdsForNan ? 1 : 2)) == 0.0;
  return matches ? guard : Group();
}

/// Follows the softmax's result to the product that takes it.
bool findWeighted(Attention &attention) {
  Value weights = attention.softmax;
  while (true) {
    Operation *user = weights.hasOneUse() ? *weights.user_begin() : nullptr;
    if (auto matmul = mlir::dyn_cast_or_null<MatMulOp>(user)) {
      attention.weighted = matmul;
      attention.operations.push_back(matmul);
      return matmul.getLhs() == weights && rowCount(weights) == rowCount(matmul);
    }
    const Group next = mlir::isa_and_nonnull<ReshapeOp>(user) ? Group{user} : nanGuardOf(weights);
    if (next.empty())
      return false;
    attention.zeroesNans |= next.size() > 1;
    attention.operations.append(next);
    weights = next.back()->getResult(0);
  }
}

/// Searches back from the softmax for the product of the scores, and adds the operations between them.
bool findScores(Attention &attention, const Dim &keys) {
  Group seen{attention.softmax};
  for (size_t next = 0; next < std::min(seen.size(), maxChain) && !attention.scores; ++next)
    for (Value operand : seen[next]->getOperands()) {
      Operation *op = operand.getDefiningOp();
      if (!op || op->getBlock() != attention.softmax->getBlock() || llvm::is_contained(seen, op))
        continue;
      if (auto matmul = mlir::dyn_cast<MatMulOp>(op);
          matmul && shapeOf(operand).back() == keys &&
          suitsKernel(matmul, shapeOf(matmul.getLhs()).back(), attention.softmax))
        attention.scores = matmul;
      else if (op->hasTrait<Elementwise>() || mlir::isa<ReshapeOp, BroadcastOp>(op))
        seen.push_back(op);
    }
  if (!attention.scores)
    return false;
  // Both ends have as many elements, so a broadcast between them only restates a symbolic extent.
  llvm::sort(seen, comesFirst);
  Group chain{attention.scores};
  for (Operation *op : seen)
    if (llvm::any_of(op->getOperands(),
                     [&](Value operand) { return llvm::is_contained(chain, operand.getDefiningOp()); }))
      chain.push_back(op);
  attention.operations.insert(attention.operations.begin(), chain.begin(), chain.end());
  return true;
}

bool isScaling(Operation *op) {
  auto binary = mlir::dyn_cast<BinaryOp>(op);
  return binary && (binary.getKind() == BinaryKind::Mul || binary.getKind() == BinaryKind::Div) &&
         scalarValue(binary.getRhs());
}

/// Whether a run along the last axis of `part` is contiguous in `whole`.
bool keepsRuns(Value whole, Value part) {
  if (rankOf(whole) == 0 || rankOf(part) == 0)
    return false;
  const Dim run = shapeOf(part).back(), last = shapeOf(whole).back();
  return floorDiv(last, run) * run == last;
}

/// The operations, last first, that only pick, scale and perhaps round the elements of `value` from another
/// tensor.
Group viewOf(Value value, mlir::Block *block, bool withCasts) {
  Group view;
  for (Operation *op = value.getDefiningOp(); op && op->getBlock() == block && view.size() < maxChain;
       op = op->getOperand(0).getDefiningOp()) {
    if (!mlir::isa<TransposeOp, SliceOp, BroadcastOp>(op) && !isScaling(op) &&
        !(withCasts && (isWidening(op) || (isNarrowing(op) && llvm::any_of(view, isWidening)))) &&
        !(mlir::isa<ReshapeOp>(op) && keepsRuns(op->getOperand(0), op->getResult(0))))
      break;
    view.push_back(op);
  }
  // A reshape costs nothing outside the kernel.
  while (!view.empty() && mlir::isa<ReshapeOp>(view.back()))
    view.pop_back();
  return view;
}

/// The reshapes and transposes that follow `value`, up to the last transpose.
Group rearrangementOf(Value value) {
  Group steps;
  while (value.hasOneUse() && steps.size() < maxChain) {
    Operation *user = *value.user_begin();
    if (user->getBlock() != value.getParentBlock() ||
        !(mlir::isa<TransposeOp>(user) ||
          (mlir::isa<ReshapeOp>(user) && keepsRuns(user->getResult(0), value))))
      break;
    steps.push_back(user);
    value = user->getResult(0);
  }
  while (!steps.empty() && mlir::isa<ReshapeOp>(steps.back()))
    steps.pop_back();
  return steps;
}

bool variesByQuery(Value mask) { return rankOf(mask) >= 2 && matrixRows(mask) != 1; }

/// The operation that repeats one row of a mask for all the queries, if that is what `mask` is.
Operation *repetitionOfRow(Value mask, mlir::Block *block) {
  auto repeat = mask.getDefiningOp<BroadcastOp>();
  return variesByQuery(mask) && repeat && repeat->getBlock() == block && matrixRows(repeat.getInput()) == 1
             ? repeat
             : nullptr;
}

/// A kernel has a query in each lane. So a mask that varies by query and by key is stored transposed, which
/// the layers that share it do only once. Returns the operation that the kernel reads it through.
Operation *readMaskTransposed(mlir::OpOperand &operand) {
  Value mask = operand.get();
  auto swap = llvm::to_vector(llvm::seq<int64_t>(rankOf(mask)));
  std::swap(swap.end()[-1], swap.end()[-2]);
  Builder builder(operand.getOwner());
  operand.set(builder.make<TransposeOp>(builder.make<TransposeOp>(mask, swap), swap));
  return operand.get().getDefiningOp();
}

/// The operations through which a kernel that keeps its scores' layout reads a mask as it was stored.
Group readMaskInPlace(Value mask, mlir::Block *block) {
  Group readers;
  for (Operation *op = mask.getDefiningOp();
       mlir::isa_and_present<BroadcastOp, CastOp>(op) && op->getBlock() == block && !isNarrowing(op);
       op = op->getOperand(0).getDefiningOp())
    readers.push_back(op);
  return readers;
}

/// A division of each score would take a tenth of the kernel's time.
void multiplyByReciprocal(Operation *op) {
  auto binary = mlir::dyn_cast<BinaryOp>(op);
  if (!binary || binary.getKind() != BinaryKind::Div || !mlirElementOf(binary).isF32())
    return;
  const Value divisor = binary.getRhs();
  const double reciprocal = 1 / scalarValue(divisor).value_or(HUGE_VAL);
  if (!std::isnormal(static_cast<float>(reciprocal)))
    return;
  binary.setKind(BinaryKind::Mul);
  binary.getRhsMutable().assign(Builder(op).scalar(ElementType::Float32, reciprocal));
  eraseIfDead(divisor.getDefiningOp());
}

/// Picking one entry by a constant, as PyTorch does to part a packed projection, is a view too.
Value sliceInPlaceOfGather(Builder &builder, Operation *op) {
  auto gather = mlir::dyn_cast<GatherOp>(op);
  const std::optional<double> index = gather ? scalarValue(gather.getIndices()) : std::nullopt;
  if (!index)
    return {};
  Shape sizes = shapeOf(gather.getInput()), starts(sizes.size(), 0);
  const Dim extent = std::exchange(sizes[gather.getAxis()], 1);
  if (!extent.isStatic() || *index < 0 || *index >= static_cast<double>(extent.value()))
    return {};
  starts[gather.getAxis()] = static_cast<int64_t>(*index);
  return builder.reshape(builder.make<SliceOp>(gather.getInput(), builder.dims(starts), builder.dims(sizes),
                                               Extents(sizes.size(), 1)),
                         shapeOf(gather));
}

std::array<Value, 3> operandsOf(Attention &attention) {
  return {attention.scores.getLhs(), attention.scores.getRhs(), attention.weighted.getRhs()};
}

/// The tensors that the queries, keys and values are views of, where nothing else needs the view.
llvm::SmallVector<Value> ownSourcesOf(Attention &attention, bool gpu) {
  llvm::SmallVector<Value> sources;
  for (Value operand : operandsOf(attention))
    if (const Group view = viewOf(operand, attention.softmax->getBlock(), gpu);
        llvm::all_of(view, [](Operation *op) { return op->hasOneUse(); }))
      sources.push_back(view.empty() ? operand : view.back()->getOperand(0));
  return sources;
}

void fuse(Attention attention, bool gpu) {
  mlir::Block *block = attention.softmax->getBlock();
  llvm::for_each(attention.operations, multiplyByReciprocal);
  Group group = attention.operations;
  llvm::SmallVector<mlir::OpOperand *> wholeMasks;
  for (Operation *op : attention.operations)
    for (mlir::OpOperand &operand : op->getOpOperands()) {
      if (!op->hasTrait<Elementwise>() ||
          llvm::is_contained(attention.operations, operand.get().getDefiningOp()))
        continue;
      if (gpu)
        group.append(readMaskInPlace(operand.get(), block));
      else if (Operation *repeat = repetitionOfRow(operand.get(), block))
        group.push_back(repeat);
      else if (variesByQuery(operand.get()) && shapeOf(operand.get()).back() != 1)
        wholeMasks.push_back(&operand);
    }
  for (Value operand : operandsOf(attention))
    group.append(viewOf(operand, block, gpu));
  group.append(rearrangementOf(attention.weighted));
  llvm::sort(group, comesFirst);
  group.erase(llvm::unique(group), group.end());
  for (mlir::OpOperand *mask : wholeMasks)
    group.insert(llvm::find(group, mask->getOwner()), readMaskTransposed(*mask));
  outline(group);
}

struct FuseAttention : impl::FuseAttentionBase<FuseAttention> {
  using Base::Base;

  void runOnOperation() override {
    if (gpu && !getOperation().front().getOps<SoftmaxOp>().empty())
      rewriteEach(getOperation(), sliceInPlaceOfGather);
    for (mlir::Block *block : blocksToFuse(getOperation())) {
      // Asking where a new operation lies renumbers the whole block. So all the layers get their new
      // projections before any is sorted, and a mask's transposes come after the sort.
      const auto softmaxes = llvm::to_vector(block->getOps<SoftmaxOp>());
      for (const SoftmaxOp softmax : softmaxes)
        if (std::optional<Attention> attention = matchAttention(softmax))
          mergeProjections(ownSourcesOf(*attention, gpu));
      for (const SoftmaxOp softmax : softmaxes)
        if (std::optional<Attention> attention = matchAttention(softmax))
          fuse(std::move(*attention), gpu);
    }
  }
};

} // namespace

void moveScalesToScores(Attention &attention) {
  MatMulOp scores = attention.scores;
  for (mlir::OpOperand &factor : scores->getOpOperands()) {
    Group view = viewOf(factor.get(), scores->getBlock(), false);
    while (!view.empty() && !isScaling(view.back()))
      view.pop_back();
    if (view.empty())
      continue;
    // The unscaled view is part of the product, since no node of the model has its values.
    Builder before(scores), after(scores.getLoc(), scores->getNextNode());
    const Value scaled = factor.get();
    Value unscaled = view.back()->getOperand(0);
    for (Operation *op : llvm::reverse(view)) {
      if (!isScaling(op)) {
        unscaled = before.remake(op, unscaled);
        continue;
      }
      auto scaling = mlir::cast<BinaryOp>(op);
      const Value scale = after.scalar(ElementType::Float32, *scalarValue(scaling.getRhs()));
      const Value result = after.binary(scaling.getKind(), scores, scale);
      scores.getResult().replaceAllUsesExcept(result, result.getDefiningOp());
      after.setInsertionPointAfter(scores);
      unscaled = before.reshape(unscaled, shapeOf(scaling));
    }
    factor.set(unscaled);
    eraseIfDead(scaled.getDefiningOp());
  }
}

std::optional<Attention> matchAttention(SoftmaxOp softmax) {
  const int64_t rank = rankOf(softmax);
  Attention attention{.softmax = softmax};
  if (rank < 2 || std::cmp_not_equal(softmax.getAxis(), rank - 1) || softmax.getLog() ||
      !mlirElementOf(softmax).isF32() || product(shapeOf(softmax)) == 0 || !findWeighted(attention) ||
      !suitsKernel(attention.weighted, shapeOf(attention.weighted).back(), softmax) ||
      !findScores(attention, shapeOf(attention.weighted.getLhs()).back()))
    return std::nullopt;
  const bool isClosed = llvm::all_of(attention.operations, [&](Operation *op) {
    return op->getBlock() == softmax->getBlock() && op != attention.weighted.getRhs().getDefiningOp() &&
           (op == attention.weighted || isUsedOnlyIn(op, attention.operations));
  });
  return isClosed ? std::optional(attention) : std::nullopt;
}

} // namespace tenon::transforms
