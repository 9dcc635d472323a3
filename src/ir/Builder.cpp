#include "ir/Builder.h"

namespace tenon::tn {

Expected<mlir::Value> Builder::assignType(mlir::Operation *op) {
  Expected<mlir::RankedTensorType> type = mlir::cast<ShapeFunction>(op).inferType();
  if (!type) {
    op->erase();
    return type.takeError();
  }
  op->getResult(0).setType(*type);
  return op->getResult(0);
}

mlir::Value Builder::expectValid(Expected<mlir::Value> value) {
  if (!value)
    llvm::report_fatal_error(llvm::Twine("built an invalid operation: ") +
                             takeFailure(value.takeError()).message);
  return *value;
}

mlir::Value Builder::remake(mlir::Operation *op, mlir::ValueRange operands) {
  mlir::Operation *copy = clone(*op);
  copy->setOperands(operands);
  copy->setLoc(getLoc());
  return expectValid(assignType(copy));
}

mlir::Value Builder::reshape(mlir::Value input, llvm::ArrayRef<Dim> shape) {
  return llvm::equal(shapeOf(input), shape) ? input : make<ReshapeOp>(input, dims(shape));
}

mlir::Value Builder::cast(mlir::Value input, ElementType to) {
  return elementTypeOf(input) == to ? input : make<CastOp>(input, toMlir(getContext(), to));
}

} // namespace tenon::tn
