// The part of `Emitter` that deals with what is not known until a run: dimensions and control flow.

#include "import/onnx/Emitter.h"

#include "ir/Size.h"

namespace tenon::onnx {
namespace {

using tn::shapeOf;

constexpr int64_t maxBoundCount = 256;

Error checkAlike(Value a, Value b, std::string_view what) {
  if (tn::mlirElementOf(a) != tn::mlirElementOf(b) || tn::rankOf(a) != tn::rankOf(b))
    return badInput("{} must keep one rank and element type, but is {} and {}", what, tn::describe(a),
                    tn::describe(b));
  return Error::success();
}

void moveInto(mlir::Region &region, mlir::Block &block, mlir::ValueRange yielded) {
  mlir::OpBuilder builder(region.getContext());
  builder.setInsertionPointToEnd(&block);
  tn::YieldOp::create(builder, region.getLoc(), yielded);
  region.getBlocks().splice(region.end(), block.getParent()->getBlocks(), block.getIterator());
}

/// Mixes the iteration into the run's number, which seeds the random numbers that a loop's body draws.
void reseedEachIteration(tn::Builder &builder, mlir::Block &body) {
  constexpr double largeOddNumber = 0x1f3d5b79a3c5e7;
  const mlir::OpBuilder::InsertionGuard guard(builder);
  body.walk([&](tn::RunNumberOp run) {
    builder.setInsertionPointAfter(run);
    const Value spread =
        builder.binary(tn::BinaryKind::Mul, run, builder.scalar(ElementType::Int64, largeOddNumber));
    const Value seed = builder.binary(tn::BinaryKind::Add, spread, body.getArgument(0));
    run.getResult().replaceAllUsesExcept(seed, spread.getDefiningOp());
  });
}

} // namespace

Result Emitter::sharedConstant(const Tensor &tensor) {
  const mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(functionBody);
  return constant(tensor);
}

Expected<Shape> Emitter::bindExtents(const Term &values, int64_t count, std::string_view rule) {
  if (count < 0 || count > maxBoundCount)
    return badInput("a list of {} dimensions is not supported", count);
  const Value list = TENON_TRY(reshape(cast(values, ElementType::Int64), {count}));
  if (const std::optional<Shape> known = elementsOf(list)) {
    for (const Dim &extent : *known)
      TENON_CHECK(requireAtLeast(extent, 0, rule));
    return *known;
  }
  if (count > 0)
    tn::BindOp::create(builder, list, symbolCount, fmt::format("{}: {}", nodeDescription, rule));
  Shape extents(count);
  std::ranges::generate(extents, [&] { return newSymbol(); });
  return extents;
}

Expected<Shape> Emitter::bindIntegers(const Term &values, int64_t count) {
  const Value given = TENON_TRY(resolve(values));
  if (auto earlier = bound.find(given); earlier != bound.end() && std::ssize(earlier->second) == count)
    return earlier->second;
  const Value list = TENON_TRY(reshape(cast(given, ElementType::Int64), {count}));
  if (std::optional<Shape> known = elementsOf(list))
    return std::move(*known);
  // Symbols are not negative, so each integer is the difference of two.
  constexpr auto limit = static_cast<double>(tn::maxBoundValue);
  const Shape parts = TENON_TRY(bindExtents(
      concat({min(max(list, 0.0), limit), sub(0.0, max(min(list, 0.0), -limit))}, 0), 2 * count, ""));
  Shape integers;
  for (int64_t index = 0; index < count; ++index)
    integers.push_back(parts[index] - parts[count + index]);
  return bound[given] = integers;
}

Error Emitter::requireAll(const Term &condition, std::string_view rule) {
  const Value holds = TENON_TRY(resolve(condition));
  const Value all =
      TENON_TRY(reduce(tn::ReduceKind::Min, holds, llvm::to_vector(llvm::seq(tn::rankOf(holds)))));
  if (tn::scalarValue(all) == 0.0)
    return badInput("{}", rule);
  return bindExtents(sub(cast(all, ElementType::Int64), 1.0), 1, rule).takeError();
}

Error Emitter::fill(mlir::Block &block, llvm::function_ref<Error()> body) {
  const mlir::OpBuilder::InsertionGuard guard(builder);
  // What a region checks and binds does not hold outside it.
  const auto outer = std::tuple(emittedChecks, bound, nodeDescription);
  const mlir::Location location = builder.getLoc();
  builder.setInsertionPointToEnd(&block);
  Error error = body();
  std::tie(emittedChecks, bound, nodeDescription) = outer;
  builder.setLoc(location);
  return error;
}

Error Emitter::extend(Draft &draft, llvm::function_ref<Error()> body) {
  if (draft.failure)
    return Error::success();
  if (Error error = fill(*draft.block, body))
    draft.failure = takeFailure(std::move(error));
  if (draft.failure && draft.failure->blame == Blame::Tenon)
    return makeError(Blame::Tenon, draft.failure->message);
  return Error::success();
}

Expected<Emitter::Values> Emitter::branch(const Term &condition, Branch ifTrue, Branch ifFalse) {
  const Value test = TENON_TRY(reshape(condition, {}));
  if (tn::elementTypeOf(test) != ElementType::Bool)
    return badInput("the condition must be a bool, not {}", tn::describe(test));
  if (const std::optional<double> known = tn::scalarValue(test))
    return *known != 0 ? ifTrue() : ifFalse();
  std::array<Draft, 2> sides{draft(), draft()};
  std::array<Values, 2> values;
  TENON_CHECK(extend(sides[0], [&] { return ifTrue().moveInto(values[0]); }));
  TENON_CHECK(extend(sides[1], [&] { return ifFalse().moveInto(values[1]); }));
  return join(test, sides, values);
}

Expected<Emitter::Values> Emitter::join(Value condition, llvm::ArrayRef<Draft> sides,
                                        llvm::ArrayRef<Values> values) {
  if (sides[0].failure && sides[1].failure)
    return badInput("{}", sides[0].failure->message);
  // With one branch left there is nothing to choose, only a condition to check.
  for (size_t side = 0; side < 2; ++side)
    if (const std::optional<Failure> &failure = sides[1 - side].failure) {
      TENON_CHECK(
          requireAll(side == 0 ? Result(condition) : unary(tn::UnaryKind::Not, condition), failure->message));
      builder.getInsertionBlock()->getOperations().splice(builder.getInsertionPoint(),
                                                          sides[side].block->getOperations());
      return values[side];
    }
  if (values[0].size() != values[1].size())
    return badInput("one branch gives {} values and the other {}", values[0].size(), values[1].size());

  llvm::SmallVector<mlir::Type> types;
  for (auto [first, second] : llvm::zip(values[0], values[1])) {
    TENON_CHECK(checkAlike(first, second, "a result of the branches"));
    Shape shape = shapeOf(first);
    for (auto [extent, other] : llvm::zip(shape, shapeOf(second)))
      if (extent != other)
        extent = newSymbol();
    types.push_back(tn::tensorType(shape, tn::mlirElementOf(first)));
  }
  auto op = tn::IfOp::create(builder, types, condition);
  moveInto(op.getIfTrue(), *sides[0].block, values[0]);
  moveInto(op.getIfFalse(), *sides[1].block, values[1]);
  return Values(op.getResults());
}

Expected<Emitter::Values>
Emitter::loop(const Dim &trips, bool conditional, llvm::ArrayRef<Value> initial,
              llvm::function_ref<Expected<Values>(Value, llvm::ArrayRef<Value>)> body) {
  const int64_t outerSymbols = symbolCount;
  std::vector<Shape> shapes;
  llvm::transform(initial, std::back_inserter(shapes), [](Value value) { return shapeOf(value); });
  mlir::Block *block = nullptr;
  Values next;
  // Each round that finds a changing dimension makes it a symbol, so the rounds end.
  for (bool settled = false; !settled;) {
    block = &drafts.emplaceBlock();
    const Value iteration = block->addArgument(tn::tensorType({}, builder.getI64Type()), builder.getLoc());
    Values carried;
    for (auto [shape, value] : llvm::zip(shapes, initial))
      carried.push_back(
          block->addArgument(tn::tensorType(shape, tn::mlirElementOf(value)), builder.getLoc()));
    TENON_CHECK(fill(*block, [&] { return body(iteration, carried).moveInto(next); }));
    if (next.size() < initial.size())
      return badInput("the body gives {} values, but {} are carried", next.size(), initial.size());
    settled = true;
    for (auto [shape, before, after] : llvm::zip(shapes, carried, next)) {
      TENON_CHECK(checkAlike(before, after, "a value that the loop carries"));
      for (auto [extent, changed] : llvm::zip(shape, shapeOf(after)))
        if (extent != changed && extent.symbolCount() <= outerSymbols) {
          extent = newSymbol();
          settled = false;
        }
    }
  }

  reseedEachIteration(builder, *block);
  llvm::SmallVector<mlir::Type> types(llvm::drop_begin(block->getArgumentTypes()));
  const Dim count = conditional ? newSymbol() : trips;
  for (Value stacked : llvm::drop_begin(next, initial.size())) {
    Shape shape{count};
    for (const Dim &extent : shapeOf(stacked))
      shape.push_back(extent.symbolCount() > outerSymbols ? newSymbol() : extent);
    types.push_back(TENON_TRY(tn::checkedTensorType(shape, tn::mlirElementOf(stacked))));
    TENON_CHECK(tn::checkTensorSize(types.back()));
  }
  auto op = tn::LoopOp::create(builder, types, initial, dims(trips), conditional);
  moveInto(op.getRegion(), *block, next);
  return Values(op.getResults());
}

} // namespace tenon::onnx
