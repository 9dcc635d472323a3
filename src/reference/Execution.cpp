#include "reference/Execution.h"

#include "ir/Symbols.h"

#include <cstring>

namespace tenon::reference {

using Tensors = Execution::Tensors;

Expected<Tensors> Execution::runBlock(mlir::Block &block, llvm::ArrayRef<Tensor> arguments) {
  // A value is dropped after the last operation of its own block that uses it, at whatever depth.
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<mlir::Value>> lastUses;
  auto define = [&](mlir::ValueRange values, llvm::ArrayRef<Tensor> tensors) {
    for (auto [value, tensor] : llvm::zip(values, tensors)) {
      mlir::Operation *last = nullptr;
      for (mlir::Operation *user : value.getUsers())
        if (mlir::Operation *outer = block.findAncestorOpInBlock(*user);
            !last || last->isBeforeInBlock(outer))
          last = outer;
      if (last) {
        live[value] = tensor;
        lastUses[last].push_back(value);
      }
    }
  };
  define(block.getArguments(), arguments);
  Tensors results;
  for (mlir::Operation &op : block) {
    Tensors operands;
    for (mlir::Value operand : op.getOperands())
      operands.push_back(live.lookup(operand));
    results = &op == &block.back() ? operands : TENON_TRY(runOperation(&op, operands));
    for (mlir::Value finished : lastUses.lookup(&op))
      live.erase(finished);
    define(op.getResults(), results);
  }
  return results;
}

Expected<Tensors> Execution::runOperation(mlir::Operation *op, const Tensors &operands) {
  if (auto binding = mlir::dyn_cast<tn::BindOp>(op)) {
    TENON_CHECK(bind(binding, operands[0]));
    return Tensors();
  }
  if (mlir::isa<tn::IfOp, tn::LoopOp>(op)) {
    auto choice = mlir::dyn_cast<tn::IfOp>(op);
    Tensors results =
        TENON_TRY(choice ? runIf(choice, operands[0]) : runLoop(mlir::cast<tn::LoopOp>(op), operands));
    evaluator.leaveControl(op, results);
    return results;
  }
  // The interpreter keeps nothing between runs, so each is the first.
  if (mlir::isa<tn::RunNumberOp>(op))
    return Tensors{Tensor(ElementType::Int64, {})};
  return evaluator.evaluate(op, operands, symbols);
}

Error Execution::bind(tn::BindOp op, const Tensor &values) {
  for (int64_t index = 0; index < values.size(); ++index) {
    const int64_t value = values.getInteger(index);
    if (value < 0 || value > tn::maxBoundValue)
      return badInput("{}", op.getMessage().str());
    symbols[op.getFirst() + index] = value;
  }
  return Error::success();
}

void Execution::pass(mlir::ValueRange sources, mlir::ValueRange receivers, llvm::ArrayRef<Tensor> tensors) {
  for (auto [source, receiver, tensor] : llvm::zip(sources, receivers, tensors))
    for (const tn::PassedSymbol &passed : tn::passedSymbols(source, receiver))
      symbols[passed.symbol] = tensor.shape()[passed.sourceAxis];
}

Expected<Tensors> Execution::runIf(tn::IfOp op, const Tensor &condition) {
  mlir::Block &taken = (condition.getInteger(0) != 0 ? op.getIfTrue() : op.getIfFalse()).front();
  Tensors results = TENON_TRY(runBlock(taken, {}));
  pass(taken.back().getOperands(), op.getResults(), results);
  return results;
}

Expected<Tensors> Execution::runLoop(tn::LoopOp op, Tensors carried) {
  const int64_t trips = op.tripCount().evaluate(symbols);
  pass(op.getInitial(), op.carried(), carried);
  std::vector<Tensors> stacked(op.stacked().size());
  for (int64_t trip = 0; trip < trips && (!op.getConditional() || carried[0].getInteger(0) != 0); ++trip) {
    carried.insert(carried.begin(), Tensor::fromIntegers(ElementType::Int64, {}, {trip}));
    carried = TENON_TRY(runBlock(*op.getBody(), carried));
    for (auto [entries, entry] : llvm::zip(stacked, llvm::drop_begin(carried, op.getNumOperands()))) {
      if (!entries.empty() && entries.front().shape() != entry.shape())
        return badInput("{}: a stacked value must keep its shape", tn::describeSource(op));
      entries.push_back(entry);
    }
    carried.resize(op.getNumOperands());
    pass(op.nextCarried(), op.carried(), carried);
  }
  for (auto [source, result, entries] : llvm::zip(op.stacked(), op.stacks(), stacked)) {
    if (const std::optional<int64_t> count = tn::shapeOf(result)[0].asSymbol(); count && op.getConditional())
      symbols[*count] = std::ssize(entries);
    carried.push_back(stack(source, result, entries));
  }
  return carried;
}

Tensor Execution::stack(mlir::Value source, mlir::Value result, llvm::ArrayRef<Tensor> entries) {
  for (const tn::PassedSymbol &passed : tn::passedSymbols(source, result))
    symbols[passed.symbol] = entries.empty() ? 0 : entries.front().shape()[passed.sourceAxis];
  Extents shape{std::ssize(entries)};
  const Shape dims = tn::shapeOf(result);
  for (const Dim &dim : llvm::drop_begin(dims))
    shape.push_back(std::max<int64_t>(dim.evaluate(symbols), 0));
  Tensor whole(tn::elementTypeOf(result), shape);
  for (auto [index, entry] : llvm::enumerate(entries))
    if (entry.byteSize() != 0)
      std::memcpy(whole.mutableBytes() + index * entry.byteSize(), entry.bytes(), entry.byteSize());
  return whole;
}

} // namespace tenon::reference
