#include "ir/ShapeRules.h"

#include <numeric>

namespace tenon::tn {

Expected<mlir::RankedTensorType> ReshapeOp::inferType() {
  const Shape &shape = getShape().getValues();
  auto type = TENON_TRY(checkedTensorType(shape, mlirElementOf(getInput())));
  const Dim difference = product(shape) - product(shapeOf(getInput()));
  if (difference.isStatic() && difference != 0)
    return badInput("cannot reshape {} to {}: the element counts differ", describe(getInput()),
                    formatShape(shape));
  return type;
}

Expected<mlir::RankedTensorType> BroadcastOp::inferType() {
  const Shape from = shapeOf(getInput());
  const Shape &to = getShape().getValues();
  TENON_CHECK(checkCount("the shape", to.size(), from.size()));
  for (auto [source, target] : llvm::zip(from, to))
    if (source.isStatic() && target.isStatic() && source != 1 && source != target)
      return badInput("cannot broadcast {} to {}", describe(getInput()), formatShape(to));
  return checkedTensorType(to, mlirElementOf(getInput()));
}

Expected<mlir::RankedTensorType> TransposeOp::inferType() {
  const Shape from = shapeOf(getInput());
  llvm::SmallVector<int64_t> axes(from.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(getPermutation(), axes))
    return badInput("[{}] is not a permutation of the axes of {}", fmt::join(getPermutation(), ", "),
                    describe(getInput()));
  Shape shape;
  for (int64_t axis : getPermutation())
    shape.push_back(from[axis]);
  return tensorType(shape, mlirElementOf(getInput()));
}

Expected<mlir::RankedTensorType> SliceOp::inferType() {
  const Shape from = shapeOf(getInput());
  const Shape &starts = getStarts().getValues();
  const Shape &sizes = getSizes().getValues();
  TENON_CHECK(checkCount("starts", starts.size(), from.size()));
  TENON_CHECK(checkCount("sizes", sizes.size(), from.size()));
  TENON_CHECK(checkCount("steps", getSteps().size(), from.size()));
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (!sizes[axis].isStatic() || sizes[axis].value() <= 0)
      continue;
    for (const Dim &index : {starts[axis], starts[axis] + (sizes[axis] - 1) * getSteps()[axis]})
      if (isNegativeNumber(index) || isNegativeNumber(from[axis] - 1 - index))
        return badInput("index {} is outside axis {} of {}", index.str(), axis, describe(getInput()));
  }
  return checkedTensorType(sizes, mlirElementOf(getInput()));
}

Expected<mlir::RankedTensorType> ConcatOp::inferType() {
  if (getInputs().empty())
    return badInput("needs at least one input");
  const mlir::Value first = getInputs().front();
  const auto axis = static_cast<int64_t>(getAxis());
  TENON_CHECK(checkAxis(axis, first));
  Shape shape = shapeOf(first);
  for (mlir::Value input : getInputs().drop_front()) {
    TENON_CHECK(checkSameElements(first, input));
    TENON_CHECK(checkAxis(axis, input));
    Shape next = shapeOf(input);
    shape[axis] = next[axis] = shape[axis] + next[axis];
    if (shape != next)
      return badInput("{} and {} differ outside axis {}", describe(first), describe(input), axis);
  }
  return checkedTensorType(shape, mlirElementOf(first));
}

Expected<mlir::RankedTensorType> PadOp::inferType() {
  Shape shape = shapeOf(getInput());
  TENON_CHECK(checkCount("low", getLow().getValues().size(), shape.size()));
  TENON_CHECK(checkCount("high", getHigh().getValues().size(), shape.size()));
  TENON_CHECK(checkSameElements(getInput(), getValue()));
  if (rankOf(getValue()) != 0)
    return badInput("the padding value must be a scalar, not {}", describe(getValue()));
  for (auto [extent, low, high] : llvm::zip(shape, getLow().getValues(), getHigh().getValues())) {
    if (isNegativeNumber(low) || isNegativeNumber(high))
      return badInput("pads must not be negative");
    if (getKind() != PadKind::Constant && extent == 0 && low + high != 0)
      return badInput("an empty axis can only be padded with a constant");
    extent = extent + low + high;
  }
  return checkedTensorType(shape, mlirElementOf(getInput()));
}

Expected<mlir::RankedTensorType> GatherOp::inferType() {
  const auto axis = static_cast<int64_t>(getAxis());
  TENON_CHECK(checkAxis(axis, getInput()));
  if (!isSignedInteger(elementTypeOf(getIndices())))
    return badInput("indices must be signed integers, not {}", describe(getIndices()));
  const Shape from = shapeOf(getInput());
  Shape shape(from.begin(), from.begin() + axis);
  shape.append(shapeOf(getIndices()));
  shape.append(from.begin() + axis + 1, from.end());
  return checkedTensorType(shape, mlirElementOf(getInput()));
}

Expected<mlir::RankedTensorType> BlockOp::inferType() {
  TENON_CHECK(checkAxis(1, getInput()));
  const auto size = static_cast<int64_t>(getSize());
  if (size < 1)
    return badInput("the block size must be positive");
  Shape shape = shapeOf(getInput());
  shape[1] = ceilDiv(shape[1], size);
  shape.emplace_back(size);
  return checkedTensorType(shape, mlirElementOf(getInput()));
}

Expected<mlir::RankedTensorType> UnblockOp::inferType() {
  TENON_CHECK(checkAxis(2, getInput()));
  Shape shape = shapeOf(getInput());
  const Dim size = shape.pop_back_val();
  const auto channels = static_cast<int64_t>(getChannels());
  if (!size.isStatic() || size == 0 || shape[1] != ceilDiv(channels, size))
    return badInput("{} is not the blocked form of {} channels", describe(getInput()), channels);
  shape[1] = channels;
  return checkedTensorType(shape, mlirElementOf(getInput()));
}

} // namespace tenon::tn
