#include "ir/ShapeRules.h"

namespace tenon::tn {
namespace {

bool isScalar(mlir::Value value, ElementType type) {
  return isWellFormed(value.getType()) && rankOf(value) == 0 && elementTypeOf(value) == type;
}

/// `leadingAxes` of the receiver have no counterpart in the source.
Error checkPassing(mlir::ValueRange sources, mlir::ValueRange receivers, size_t leadingAxes = 0) {
  TENON_CHECK(checkCount("a list of passed values", sources.size(), receivers.size()));
  for (auto [source, receiver] : llvm::zip(sources, receivers)) {
    TENON_CHECK(checkSameElements(source, receiver));
    const Shape to = shapeOf(receiver);
    auto suits = [](const Dim &given, const Dim &taken) { return given == taken || taken.asSymbol(); };
    if (to.size() < leadingAxes ||
        !std::ranges::equal(shapeOf(source), llvm::drop_begin(to, leadingAxes), suits))
      return badInput("cannot pass {} as {}", describe(source), describe(receiver));
  }
  return Error::success();
}

Error checkYields(mlir::Block &block) {
  if (block.empty() || !mlir::isa<YieldOp>(block.back()))
    return badInput("a region must end with tn.yield");
  return Error::success();
}

Error checkIf(IfOp op) {
  if (!isScalar(op.getCondition(), ElementType::Bool))
    return badInput("the condition must be a scalar bool, not {}", describe(op.getCondition()));
  for (mlir::Region &region : op->getRegions()) {
    TENON_CHECK(checkYields(region.front()));
    TENON_CHECK(checkCount("a branch's list of arguments", region.getNumArguments(), 0));
    TENON_CHECK(checkPassing(region.front().back().getOperands(), op.getResults()));
  }
  return Error::success();
}

Error checkLoop(LoopOp op) {
  mlir::Block &body = *op.getBody();
  TENON_CHECK(checkYields(body));
  TENON_CHECK(checkCount("trips", op.getTrips().getValues().size(), 1));
  TENON_CHECK(checkCount("the yield", body.back().getNumOperands(), op.getNumResults()));
  if (body.getNumArguments() == 0 || !isScalar(body.getArgument(0), ElementType::Int64) ||
      op.getNumResults() < op.getNumOperands() ||
      !llvm::equal(mlir::ValueRange(op.carried()).getTypes(),
                   op.getResults().take_front(op.getNumOperands()).getTypes()))
    return badInput("the body must take an int64 scalar, and then the types of the carried results");
  if (op.getConditional() && (op.carried().empty() || !isScalar(op.carried().front(), ElementType::Bool)))
    return badInput("a conditional loop must first carry a scalar bool");
  TENON_CHECK(checkPassing(op.getInitial(), op.carried()));
  TENON_CHECK(checkPassing(op.nextCarried(), op.carried()));
  TENON_CHECK(checkPassing(op.stacked(), op.stacks(), 1));
  for (mlir::Value stack : op.stacks())
    if (const Dim count = shapeOf(stack)[0];
        op.getConditional() ? !count.asSymbol() : count != op.tripCount())
      return badInput("the first dimension of {} does not count the iterations", describe(stack));
  return Error::success();
}

mlir::LogicalResult report(mlir::Operation *op, Error error) {
  if (error)
    return op->emitOpError(takeFailure(std::move(error)).message);
  return mlir::success();
}

} // namespace

mlir::LogicalResult BindOp::verify() {
  if (elementTypeOf(getValues()) != ElementType::Int64 || rankOf(getValues()) != 1 ||
      !getValues().getType().hasStaticShape())
    return emitOpError("needs an int64 vector of static length");
  return mlir::success();
}

mlir::LogicalResult IfOp::verifyRegions() { return report(*this, checkIf(*this)); }
mlir::LogicalResult LoopOp::verifyRegions() { return report(*this, checkLoop(*this)); }

} // namespace tenon::tn
