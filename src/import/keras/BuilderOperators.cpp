#include "import/keras/Builder.h"

#include <cstring>

namespace tenon::keras {
namespace {

template <typename Element>
void copyPermuted(const std::byte *from, std::byte *&to, llvm::ArrayRef<int64_t> shape,
                  llvm::ArrayRef<int64_t> strides) {
  for (int64_t index = 0; index < shape.front(); ++index, from += strides.front() * sizeof(Element))
    if (shape.size() == 1)
      to = static_cast<std::byte *>(mempcpy(to, from, sizeof(Element)));
    else
      copyPermuted<Element>(from, to, shape.drop_front(), strides.drop_front());
}

Tensor permuted(const Tensor &tensor, llvm::ArrayRef<int64_t> permutation) {
  const Extents ownStrides = rowMajorStrides(tensor.shape());
  Extents shape, strides;
  for (const int64_t axis : permutation) {
    shape.push_back(tensor.shape()[axis]);
    strides.push_back(ownStrides[axis]);
  }
  Tensor result(tensor.type(), shape);
  std::byte *next = result.mutableBytes();
  const size_t width = byteSizeOf(tensor.type());
  const auto copy = width == 8   ? copyPermuted<int64_t>
                    : width == 4 ? copyPermuted<int32_t>
                    : width == 2 ? copyPermuted<int16_t>
                                 : copyPermuted<int8_t>;
  if (result.size() != 0)
    copy(tensor.bytes(), next, shape, strides);
  return result;
}

Tensor converted(const Tensor &tensor, ElementType type) {
  Tensor result(type, tensor.shape());
  for (int64_t index = 0, size = tensor.size(); index < size; ++index)
    if (isFloat(tensor.type()))
      result.setDouble(index, tensor.getDouble(index));
    else
      result.setInteger(index, tensor.getInteger(index));
  return result;
}

std::string_view lastPartOf(std::string_view name) { return name.substr(name.rfind('/') + 1); }

} // namespace

Value Builder::cast(const Value &x, ElementType type) {
  if (x.type == type)
    return x;
  Value result = x.withType(type);
  result.name = remembered(x, std::string(nameOf(type)), [&] {
                  if (const Tensor *known = constantOf(x))
                    return constant(converted(*known, type), lastPartOf(x.name));
                  return node("Cast", {x}, {{"to", static_cast<int64_t>(type)}});
                }).name;
  return result;
}

Value Builder::transposeStored(const Value &x, Axes permutation) {
  if (llvm::is_sorted(permutation))
    return x.withRank(x.rank);
  const Value result = remembered(x, formatExtents(permutation), [&] {
    if (const Tensor *known = constantOf(x))
      return constant(permuted(*known, permutation), lastPartOf(x.name));
    return node("Transpose", {x}, {{"perm", permutation.vec()}});
  });
  return result.withRank(x.rank);
}

Value Builder::transpose(const Value &x, Axes permutation) {
  return transposeStored(x, x.storedAxes(permutation));
}

Value Builder::plain(const Value &x) {
  return x.isMoved ? transpose(x, axisRange(0, x.rank)).withMask(x.maskOrNone()) : x;
}

Value Builder::moved(const Value &x) {
  if (x.isMoved || x.rank < 3)
    return x;
  Extents permutation = axisRange(0, x.rank - 1);
  permutation.insert(permutation.begin() + 1, x.rank - 1);
  return {transposeStored(x, permutation).name, x.type, x.rank, true, x.mask};
}

Value Builder::unsqueeze(const Value &x, Axes axes) {
  if (axes.empty())
    return x.withMask({});
  const Value input = plain(x);
  Extents sorted(axes);
  llvm::sort(sorted);
  const Tensor *known = constantOf(input);
  if (!known)
    return node("Unsqueeze", {input, integers(sorted)}).withRank(x.rank + std::ssize(axes));
  Extents shape(known->shape());
  for (const int64_t axis : sorted)
    shape.insert(shape.begin() + axis, 1);
  return reshapeConstant(input, shape);
}

Value Builder::reshapeConstant(const Value &x, llvm::ArrayRef<int64_t> shape) {
  return remembered(x, "as " + formatExtents(shape),
                    [&] { return constant(constantOf(x)->reshaped(shape), lastPartOf(x.name)); });
}

Value Builder::squeeze(const Value &x, Axes axes) {
  if (axes.empty())
    return x.withMask({});
  return node("Squeeze", {plain(x), integers(axes)}).withRank(x.rank - std::ssize(axes));
}

void Builder::align(Values &operands) {
  const int64_t rank = std::ranges::max(operands, {}, &Value::rank).rank;
  const bool isMoved = llvm::any_of(operands, [&](const Value &x) { return x.isMoved && x.rank == rank; });
  for (Value &operand : operands)
    if (operand.rank != 0)
      operand = isMoved ? moved(unsqueeze(operand, axisRange(0, rank - operand.rank))) : plain(operand);
}

Value Builder::apply(const std::string &type, Values operands) {
  align(operands);
  const Value &widest = *std::ranges::max_element(operands, {}, &Value::rank);
  return {node(type, operands).name, operands.back().type, widest.rank, widest.isMoved};
}

Value Builder::apply(const std::string &type, const Value &x, double y) {
  return apply(type, {x, scalar(x.type, y)});
}

Value Builder::test(const std::string &type, const Value &x, const Value &y) {
  return apply(type, {x, y}).withType(ElementType::Bool);
}

Value Builder::select(const Value &condition, const Value &ifTrue, const Value &ifFalse) {
  return apply("Where", {cast(condition, ElementType::Bool), ifTrue, ifFalse});
}

Value Builder::reshape(const Value &x, llvm::ArrayRef<int64_t> shape) {
  return reshape(x, {integers(shape)}, std::ssize(shape));
}

Value Builder::reshape(const Value &x, const Values &lists, int64_t rank) {
  return node("Reshape", {plain(x), concat(lists, 0)}).withRank(rank);
}

Value Builder::extents(const Value &x, int64_t first, int64_t end) {
  const Value all = node("Shape", {x}).withRank(1).withType(ElementType::Int64);
  return node("Gather", {all, integers(x.storedAxes(axisRange(first, end)))});
}

Value Builder::broadcastLike(const Value &x, const Value &model) {
  return node("Expand", {plain(x), extents(model, 0, model.rank)}).withRank(std::max(x.rank, model.rank));
}

Value Builder::concat(Values parts, int64_t axis) {
  if (parts.size() == 1)
    return parts.front().withMask({});
  align(parts);
  return node("Concat", parts, {{"axis", parts.front().storedAxis(axis)}});
}

Value Builder::slice(const Value &x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  return node("Slice", {x, integers(start), integers(end), integers(x.storedAxis(axis)), integers(step)});
}

Value Builder::reverse(const Value &x, int64_t axis) { return slice(x, axis, -1, INT64_MIN, -1); }

Value Builder::pad(const Value &x, llvm::ArrayRef<int64_t> amounts, const std::string &mode, double fill) {
  Extents stored(amounts);
  for (int64_t axis = 0; axis < x.rank; ++axis)
    for (const int64_t side : {int64_t{0}, x.rank})
      stored[side + x.storedAxis(axis)] = amounts[side + axis];
  return node("Pad", {x, integers(stored), scalar(x.type, fill)}, {{"mode", mode}});
}

Value Builder::reduce(const std::string &type, const Value &x, Axes axes, bool keepAxes) {
  if (axes.empty())
    return x.withMask({});
  if (x.type == ElementType::Bool)
    return cast(reduce(type, cast(x, ElementType::Int32), axes, keepAxes), x.type);
  const Value result = node(type, {x, integers(x.storedAxes(axes))}, {{"keepdims", int64_t{1}}});
  return keepAxes ? result : squeeze(result, axes);
}

} // namespace tenon::keras
