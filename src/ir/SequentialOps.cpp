#include "ir/ShapeRules.h"

namespace tenon::tn {

Expected<mlir::RankedTensorType> ScatterOp::inferType() {
  TENON_CHECK(checkAxis(0, getInput()));
  TENON_CHECK(checkSameElements(getInput(), getUpdates()));
  if (getKind() != ScatterKind::Replace)
    TENON_CHECK(checkNumeric(getInput()));
  if (elementTypeOf(getIndices()) != ElementType::Int64 || rankOf(getIndices()) != 1)
    return badInput("indices must be a vector of int64, not {}", describe(getIndices()));
  Shape shape = shapeOf(getInput());
  shape[0] = shapeOf(getIndices())[0];
  if (shape != shapeOf(getUpdates()))
    return badInput("the updates must have the shape {}, not {}", formatShape(shape), describe(getUpdates()));
  return getInput().getType();
}

Expected<mlir::RankedTensorType> CumulateOp::inferType() {
  TENON_CHECK(checkNumeric(getInput()));
  TENON_CHECK(checkAxis(static_cast<int64_t>(getAxis()), getInput()));
  if (getKind() != ReduceKind::Sum && getKind() != ReduceKind::Prod)
    return badInput("the kind must be sum or prod");
  return getInput().getType();
}

Expected<mlir::RankedTensorType> ArgSortOp::inferType() {
  TENON_CHECK(checkComputable(getInput()));
  TENON_CHECK(checkAxis(0, getInput()));
  return checkedTensorType(shapeOf(getInput()), toMlir(getContext(), ElementType::Int64));
}

} // namespace tenon::tn
