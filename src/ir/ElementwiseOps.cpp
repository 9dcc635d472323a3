#include "ir/ShapeRules.h"

namespace tenon::tn {
namespace {

Expected<mlir::RankedTensorType> broadcastType(mlir::Operation *op, mlir::Type element) {
  Shape result;
  for (mlir::Value operand : op->getOperands()) {
    const Shape shape = shapeOf(operand);
    if (result.empty())
      result = shape;
    if (shape.empty())
      continue;
    bool compatible = shape.size() == result.size();
    Shape merged;
    for (size_t axis = 0; compatible && axis < shape.size(); ++axis) {
      const std::optional<Dim> extent = broadcastExtent(result[axis], shape[axis]);
      compatible = extent.has_value();
      merged.push_back(extent.value_or(0));
    }
    if (!compatible)
      return badInput("the shapes {} and {} do not broadcast", formatShape(result), formatShape(shape));
    result = merged;
  }
  return checkedTensorType(result, element);
}

Error checkBits(mlir::Value value) {
  if (isFloat(elementTypeOf(value)))
    return badInput("needs bools or integers, not {}", describe(value));
  return checkComputable(value);
}

} // namespace

Expected<mlir::RankedTensorType> UnaryOp::inferType() {
  switch (getKind()) {
  case UnaryKind::Abs:
  case UnaryKind::Neg:
    TENON_CHECK(checkNumeric(getInput()));
    break;
  case UnaryKind::Not:
    TENON_CHECK(checkBits(getInput()));
    break;
  default:
    TENON_CHECK(checkFloat(getInput()));
  }
  return getInput().getType();
}

Expected<mlir::RankedTensorType> BinaryOp::inferType() {
  TENON_CHECK(checkSameElements(getLhs(), getRhs()));
  switch (getKind()) {
  case BinaryKind::And:
  case BinaryKind::Or:
  case BinaryKind::Xor:
    TENON_CHECK(checkBits(getLhs()));
    break;
  case BinaryKind::Shl:
  case BinaryKind::Shr:
    TENON_CHECK(checkBits(getLhs()));
    TENON_CHECK(checkNumeric(getLhs()));
    break;
  default:
    TENON_CHECK(checkNumeric(getLhs()));
  }
  return broadcastType(*this, mlirElementOf(getLhs()));
}

Expected<mlir::RankedTensorType> CompareOp::inferType() {
  TENON_CHECK(checkComputable(getLhs()));
  TENON_CHECK(checkSameElements(getLhs(), getRhs()));
  return broadcastType(*this, toMlir(getContext(), ElementType::Bool));
}

Expected<mlir::RankedTensorType> SelectOp::inferType() {
  if (elementTypeOf(getCondition()) != ElementType::Bool)
    return badInput("the condition must be bool, not {}", describe(getCondition()));
  TENON_CHECK(checkSameElements(getIfTrue(), getIfFalse()));
  return broadcastType(*this, mlirElementOf(getIfTrue()));
}

Expected<mlir::RankedTensorType> CastOp::inferType() {
  return checkedTensorType(shapeOf(getInput()), getTo());
}

Expected<mlir::RankedTensorType> BitcastOp::inferType() {
  const std::optional<ElementType> to = fromMlir(getTo());
  if (!to || bitWidthOf(*to) != bitWidthOf(elementTypeOf(getInput())))
    return badInput("cannot give the bits of {} a type of another width", describe(getInput()));
  return tensorType(shapeOf(getInput()), getTo());
}

} // namespace tenon::tn
