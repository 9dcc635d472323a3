#include "ir/ShapeRules.h"

#include <mlir/IR/DialectResourceBlobManager.h>

namespace tenon::tn {

Expected<mlir::RankedTensorType> ConstantOp::inferType() {
  const mlir::Type type = getValue().getType();
  if (!isWellFormed(type) ||
      !mlir::isa<mlir::DenseIntOrFPElementsAttr, mlir::DenseResourceElementsAttr>(getValue()))
    return badInput("needs dense elements of a supported type");
  return mlir::cast<mlir::RankedTensorType>(type);
}

Expected<mlir::RankedTensorType> DimsOp::inferType() {
  const auto count = static_cast<int64_t>(getValues().getValues().size());
  return tensorType({count}, toMlir(getContext(), ElementType::Int64));
}

Expected<mlir::RankedTensorType> FusedOp::inferType() {
  mlir::Block &body = *getBody();
  if (!llvm::equal(body.getArgumentTypes(), getOperandTypes()))
    return badInput("the body's arguments must match the operands");
  if (body.empty() || !mlir::isa<YieldOp>(body.back()) || body.back().getNumOperands() != 1 ||
      !isWellFormed(body.back().getOperand(0).getType()))
    return badInput("the body must end by yielding a tensor");
  return mlir::cast<mlir::RankedTensorType>(body.back().getOperand(0).getType());
}

Expected<mlir::RankedTensorType> IotaOp::inferType() {
  if (getAxis() >= getShape().getValues().size())
    return badInput("the shape {} has no axis {}", formatShape(getShape().getValues()), getAxis());
  return checkedTensorType(getShape().getValues(), toMlir(getContext(), ElementType::Int64));
}

Expected<mlir::RankedTensorType> RunNumberOp::inferType() {
  return tensorType({}, toMlir(getContext(), ElementType::Int64));
}

} // namespace tenon::tn
