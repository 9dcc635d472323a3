#include "targets/nvdla/recognise/Groups.h"

#include "ir/Quantised.h"
#include "targets/nvdla/recognise/Formula.h"

#include <llvm/ADT/SetVector.h>

namespace tenon::nvdla::compiler {
namespace {

using namespace tn;
using mlir::Value;
using Match = std::optional<Group>;

constexpr size_t longestFormula = 32;

/// The operations from `input` to `root`, if they read nothing else but constants and feed nothing else.
Match between(Group::Kind kind, Value input, mlir::Operation *root) {
  llvm::SetVector<mlir::Operation *> found;
  found.insert(root);
  for (size_t next = 0; next < found.size(); ++next)
    for (const Value operand : found[next]->getOperands())
      if (operand != input && !isConstant(operand)) {
        if (!operand.getDefiningOp() || found.size() > longestFormula)
          return std::nullopt;
        found.insert(operand.getDefiningOp());
      }
  for (mlir::Operation *op : llvm::drop_begin(found))
    if (op->getBlock() != root->getBlock() ||
        !llvm::all_of(op->getUsers(), [&](mlir::Operation *user) { return found.contains(user); }))
      return std::nullopt;
  Group group{kind, llvm::to_vector(found), input};
  llvm::sort(group.operations, [](mlir::Operation *a, mlir::Operation *b) { return a->isBeforeInBlock(b); });
  return group;
}

Match matchQuantisation(mlir::Operation *root) {
  const Value result = root->getResult(0);
  if (const auto down = matchQuantise(result))
    return between(Group::Conversion, down->source, root);
  const auto up = matchDequantise(result);
  if (!up)
    return std::nullopt;
  if (const auto down = matchQuantise(up->source); down && down->quantisation == up->quantisation)
    if (Match pair = between(Group::QuantisedPair, down->source, root))
      return pair;
  return between(Group::Conversion, up->source, root);
}

Match matchLeak(mlir::Operation *root) {
  auto select = mlir::dyn_cast<SelectOp>(root);
  auto test = select ? select.getCondition().getDefiningOp<CompareOp>() : CompareOp();
  if (!test)
    return std::nullopt;
  const Value x = select.getIfFalse(), slope = factorOf(select.getIfTrue().getDefiningOp(), x);
  if (test.getKind() != CompareKind::Lt || test.getLhs() != x || scalarValue(test.getRhs()) != 0.0 ||
      !slope || !isConstant(slope) || x.getType() != select.getType())
    return std::nullopt;
  return between(Group::Leak, x, root);
}

/// Steps back over `value op number`.
void skipNumber(Value &value, BinaryKind kind) {
  if (auto op = value.getDefiningOp<BinaryOp>(); op && op.getKind() == kind && scalarValue(op.getRhs()))
    value = op.getLhs();
}

void skipReshape(Value &value) {
  if (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
}

/// x / (bias + alpha * the mean of neighbouring channels' squares) ^ beta.
Match matchResponseNorm(mlir::Operation *root) {
  auto quotient = mlir::dyn_cast<BinaryOp>(root);
  if (!quotient || quotient.getKind() != BinaryKind::Div || rankOf(quotient.getLhs()) < 2)
    return std::nullopt;
  const Value x = quotient.getLhs();
  Value value = quotient.getRhs();
  for (const BinaryKind kind : {BinaryKind::Pow, BinaryKind::Add, BinaryKind::Mul})
    skipNumber(value, kind);
  if (value.getType() != x.getType())
    return std::nullopt;
  skipReshape(value);
  auto pool = value.getDefiningOp<PoolOp>();
  if (!pool || pool.getKind() != PoolKind::Average || !pool.getCountPadding() || pool.getWindow().size() != 2)
    return std::nullopt;
  const Shape shape = shapeOf(x);
  const int64_t size = pool.getWindow()[0];
  const Shape channelsAsRows{shape[0], 1, shape[1], product(llvm::ArrayRef(shape).drop_front(2))};
  value = pool.getInput();
  if (shapeOf(value) != channelsAsRows || pool.getType() != value.getType() || pool.getWindow()[1] != 1 ||
      pool.getPadLow().getValues() != Shape{(size - 1) / 2, 0} ||
      pool.getStrides() != llvm::ArrayRef<int64_t>{1, 1} || pool.getDilations()[0] != 1)
    return std::nullopt;
  skipReshape(value);
  return factorOf(value.getDefiningOp(), x) == x ? between(Group::ResponseNorm, x, root) : std::nullopt;
}

/// The shortest formula that ends at `root` and that SDP's stages could not do in one pass.
Match matchFormula(mlir::Operation *root) {
  if (!isFormulaPart(root))
    return std::nullopt;
  llvm::SetVector<Value> open;
  bool needsTable = false;
  mlir::Operation *next = root;
  for (size_t count = 0; count < longestFormula && next && isFormulaPart(next); ++count) {
    open.remove(next->getResult(0));
    needsTable |= isTranscendental(next);
    for (const Value operand : next->getOperands())
      if (!scalarValue(operand))
        needsTable |= !open.insert(operand);
    if (open.size() == 1 && needsTable)
      return open[0].getType() == root->getResult(0).getType() ? between(Group::Formula, open[0], root)
                                                               : std::nullopt;
    next = nullptr;
    for (const Value value : open)
      if (mlir::Operation *op = value.getDefiningOp();
          op && op->getBlock() == root->getBlock() && (!next || next->isBeforeInBlock(op)))
        next = op;
  }
  return std::nullopt;
}

bool onlyMoves(mlir::Operation *op) {
  if (auto pad = mlir::dyn_cast_if_present<PadOp>(op))
    return pad.getKind() != PadKind::Constant || scalarValue(pad.getValue()) == 0.0;
  if (auto gather = mlir::dyn_cast_if_present<GatherOp>(op))
    return isConstant(gather.getIndices());
  return mlir::isa_and_present<ReshapeOp, TransposeOp, SliceOp, BroadcastOp>(op);
}

/// A crop after an interleaving, as in a transposed convolution, would break that into single rows.
bool cropsInterleaving(mlir::Operation *op) {
  auto reshape = mlir::isa<SliceOp>(op) ? op->getOperand(0).getDefiningOp<ReshapeOp>() : ReshapeOp();
  return reshape && reshape.getInput().getDefiningOp<TransposeOp>() && rankOf(reshape.getInput()) > 4 &&
         rankOf(reshape.getResult()) <= 4;
}

Group chainEndingAt(Group::Kind kind, mlir::Operation *root) {
  Group group{kind, {root}, root->getOperand(0)};
  while (onlyMoves(group.input.getDefiningOp()) && group.input.hasOneUse() &&
         group.input.getParentBlock() == root->getBlock() && !cropsInterleaving(group.operations.front())) {
    group.operations.insert(group.operations.begin(), group.input.getDefiningOp());
    group.input = group.operations.front()->getOperand(0);
  }
  return group;
}

Group groupEndingAt(mlir::Operation *root, bool isInt8) {
  if (root->getNumResults() != 1)
    return {Group::Single, {root}};
  for (const auto matcher : {matchQuantisation, matchLeak, matchResponseNorm})
    if (Match match = matcher(root))
      return *match;
  if (Match match = isInt8 ? matchFormula(root) : std::nullopt)
    return *match;
  if (auto matmul = mlir::dyn_cast<MatMulOp>(root); matmul && isConstant(matmul.getRhs()))
    return chainEndingAt(Group::Product, root);
  return onlyMoves(root) ? chainEndingAt(Group::Chain, root) : Group{Group::Single, {root}};
}

bool canBeInside(mlir::Operation *op) {
  return op->hasTrait<Elementwise>() || op->hasTrait<Movement>() || mlir::isa<PoolOp>(op);
}

} // namespace

Value factorOf(mlir::Operation *op, Value x) {
  auto product = mlir::dyn_cast_if_present<BinaryOp>(op);
  if (!product || product.getKind() != BinaryKind::Mul)
    return {};
  return product.getLhs() == x ? product.getRhs() : product.getRhs() == x ? product.getLhs() : Value();
}

Group groupHolding(mlir::Operation *op, bool isInt8) {
  // All the users of an operation inside a group are in it too, so following any one leads to its end.
  llvm::SmallVector<mlir::Operation *> path{op};
  while (canBeInside(path.back()) && !path.back()->use_empty())
    path.push_back(*path.back()->user_begin());
  Group group = groupEndingAt(path.pop_back_val(), isInt8);
  for (mlir::Operation *earlier : llvm::reverse(path))
    if (!llvm::is_contained(group.operations, earlier))
      group = groupEndingAt(earlier, isInt8);
  return group;
}

std::vector<Group> groupsOf(mlir::func::FuncOp function, bool isInt8) {
  std::vector<Group> groups;
  mlir::Block &block = function.front();
  llvm::DenseSet<Value> needed(llvm::from_range, block.getTerminator()->getOperands());
  for (mlir::Operation &op : llvm::reverse(block.without_terminator())) {
    if (mlir::isa<ConstantOp>(op) ||
        llvm::none_of(op.getResults(), [&](Value result) { return needed.contains(result); }))
      continue;
    groups.push_back(groupEndingAt(&op, isInt8));
    if (groups.back().input)
      needed.insert(groups.back().input);
    else
      needed.insert_range(op.getOperands());
  }
  std::ranges::reverse(groups);
  return groups;
}

} // namespace tenon::nvdla::compiler
