#include "import/onnx/Emitter.h"

#include "ir/Size.h"

namespace tenon::onnx {
namespace {

using tn::shapeOf;

Shape raised(llvm::ArrayRef<Dim> shape, size_t rank) {
  Shape result(rank - std::min(rank, shape.size()), 1);
  result.append(shape.begin(), shape.end());
  return result;
}

bool isKnownNegative(const Dim &dim) { return (dim * -1 - 1).isKnownNonNegative(); }

} // namespace

Term::Term(Result result) {
  if (result)
    value = *result;
  else
    failure = takeFailure(result.takeError());
}

void Emitter::beginNode(const std::string &label, std::string description) {
  builder.setLoc(mlir::NameLoc::get(builder.getStringAttr(label)));
  nodeDescription = std::move(description);
}

Result Emitter::finish(Result made) {
  const Value result = TENON_TRY(std::move(made));
  TENON_CHECK(tn::checkTensorSize(result.getType()));
  const Value folded = TENON_TRY(folder.fold(result));
  if (folded != result && tn::elementTypeOf(folded) == ElementType::Int32)
    TENON_CHECK(requireInt32(folded));
  return folded;
}

Error Emitter::requireInt32(Value value) {
  if (tn::constantValue(value))
    return Error::success();
  constexpr std::string_view rule = "a number that is computed from dimensions must fit in int32";
  for (const Dim &element : elementsOf(value).value_or(Shape())) {
    TENON_CHECK(requireAtLeast(INT32_MAX, element, rule));
    TENON_CHECK(requireAtLeast(element, INT32_MIN, rule));
  }
  return Error::success();
}

Result Emitter::resolve(const Term &term, Value like) {
  if (term.value)
    return term.value;
  if (!term.number)
    return makeError(term.failure.blame, term.failure.message);
  if (!like)
    return internalFault("a number needs a tensor beside it");
  const ElementType type = tn::elementTypeOf(like);
  if (!isFloat(type) && Tensor::fromDoubles(type, {}, {*term.number}).getDouble(0) != *term.number)
    return badInput("the number {} cannot be applied to {}", *term.number, tn::describe(like));
  return scalar(type, *term.number);
}

Result Emitter::constant(const Tensor &tensor) {
  TENON_CHECK(tn::checkTractable(toShape(tensor.shape())));
  return builder.tryMake<tn::ConstantOp>(tn::toAttribute(builder.getContext(), tensor));
}

Value Emitter::vector(llvm::ArrayRef<Dim> elements) {
  return folder.materialize(elements, {std::ssize(elements)}, ElementType::Int64);
}

void Emitter::emitCheck(const Dim &expression, bool zero, std::string_view rule) {
  const tn::DimsAttr expressions = dims({expression});
  if (emittedChecks.insert({expressions, zero ? 1 : 0}).second)
    tn::RequireOp::create(builder, expressions, zero, fmt::format("{}: {}", nodeDescription, rule));
}

Error Emitter::requireAtLeast(const Dim &value, const Dim &bound, std::string_view rule) {
  const Dim slack = value - bound;
  if (isKnownNegative(slack))
    return badInput("{}, but {} is less than {}", rule, value.str(), bound.str());
  if (!slack.isKnownNonNegative())
    emitCheck(slack, false, rule);
  return Error::success();
}

Error Emitter::requireEqual(const Dim &a, const Dim &b, std::string_view rule) {
  if (a == b)
    return Error::success();
  if ((a - b).isStatic())
    return badInput("{}, but {} is not {}", rule, a.str(), b.str());
  emitCheck(a - b, true, rule);
  return Error::success();
}

Result Emitter::requireShape(Value input, llvm::ArrayRef<Dim> shape, std::string_view rule) {
  const Shape actual = shapeOf(input);
  if (!std::ranges::equal(actual, shape,
                          [](const Dim &a, const Dim &b) { return a == b || !(a - b).isStatic(); }))
    return badInput("{}, but {} does not have the shape {}", rule, tn::describe(input), formatShape(shape));
  for (auto [have, need] : llvm::zip(actual, shape))
    TENON_CHECK(requireEqual(have, need, rule));
  if (llvm::equal(actual, shape))
    return input;
  return make<tn::ReshapeOp>(input, dims(shape));
}

Result Emitter::requireExtent(Value input, int64_t axis, const Dim &extent, std::string_view rule) {
  Shape shape = shapeOf(input);
  if (axis < 0 || axis >= std::ssize(shape))
    return badInput("{} has no axis {}", tn::describe(input), axis);
  shape[axis] = extent;
  return requireShape(input, shape, rule);
}

Expected<llvm::SmallVector<Value>> Emitter::alignAll(llvm::ArrayRef<Term> terms) {
  const Value like = TENON_TRY(resolve(terms.back().number ? terms.end()[-2] : terms.back()));
  llvm::SmallVector<Value> values;
  Shape shape;
  for (const Term &term : terms) {
    values.push_back(TENON_TRY(resolve(term, like)));
    shape = TENON_TRY(commonShape(shape, shapeOf(values.back())));
  }
  for (Value &value : values)
    if (tn::rankOf(value) > 0)
      value = TENON_TRY(align(value, shape));
  return values;
}

Result Emitter::unary(tn::UnaryKind kind, const Term &input) {
  const Value value = TENON_TRY(resolve(input));
  return make<tn::UnaryOp>(kind, value);
}

Result Emitter::binary(tn::BinaryKind kind, const Term &lhs, const Term &rhs) {
  const auto values = TENON_TRY(alignAll({lhs, rhs}));
  return make<tn::BinaryOp>(kind, values[0], values[1]);
}

Result Emitter::compare(tn::CompareKind kind, const Term &lhs, const Term &rhs) {
  const auto values = TENON_TRY(alignAll({lhs, rhs}));
  return make<tn::CompareOp>(kind, values[0], values[1]);
}

Result Emitter::select(const Term &condition, const Term &ifTrue, const Term &ifFalse) {
  const auto values = TENON_TRY(alignAll({condition, ifTrue, ifFalse}));
  return make<tn::SelectOp>(values[0], values[1], values[2]);
}

Result Emitter::cast(const Term &input, ElementType to) {
  const Value value = TENON_TRY(resolve(input));
  if (tn::elementTypeOf(value) == to)
    return value;
  return make<tn::CastOp>(value, tn::toMlir(builder.getContext(), to));
}

Result Emitter::widen(Value input) {
  const ElementType type = tn::elementTypeOf(input);
  return cast(input, isFloat(type) && byteSizeOf(type) < 4 ? ElementType::Float32 : type);
}

Result Emitter::reshape(const Term &input, llvm::ArrayRef<Dim> shape) {
  const Value value = TENON_TRY(resolve(input));
  if (llvm::equal(shapeOf(value), shape))
    return value;
  TENON_CHECK(tn::checkTractable(shape));
  if (const Dim excess = product(shape) - product(shapeOf(value)); !excess.isStatic())
    emitCheck(excess, true, "reshaping must keep the number of elements");
  return make<tn::ReshapeOp>(value, dims(shape));
}

Result Emitter::raiseRank(Value input, size_t rank) { return reshape(input, raised(shapeOf(input), rank)); }

Result Emitter::transpose(const Term &input, Axes permutation) {
  const Value value = TENON_TRY(resolve(input));
  if (llvm::equal(permutation, llvm::seq(tn::rankOf(value))))
    return value;
  return make<tn::TransposeOp>(value, permutation);
}

Result Emitter::slice(Value input, int64_t axis, const Dim &start, const Dim &size) {
  Shape sizes = shapeOf(input), starts(sizes.size(), 0);
  if (start == 0 && sizes[axis] == size)
    return input;
  starts[axis] = start;
  sizes[axis] = size;
  return make<tn::SliceOp>(input, dims(starts), dims(sizes), Extents(sizes.size(), 1));
}

Result Emitter::reduce(tn::ReduceKind kind, const Term &input, Axes axes) {
  const Value value = TENON_TRY(resolve(input));
  return axes.empty() ? value : make<tn::ReduceOp>(kind, value, axes);
}

Expected<Shape> Emitter::commonShape(llvm::ArrayRef<Dim> a, llvm::ArrayRef<Dim> b) {
  Shape shape;
  for (auto [x, y] : llvm::zip(raised(a, b.size()), raised(b, a.size()))) {
    if (x == y || x == 1 || y == 1)
      shape.push_back(x == 1 ? y : x);
    else if (x.isStatic() && y.isStatic())
      return badInput("the shapes {} and {} do not broadcast", formatShape(a), formatShape(b));
    else if (x.isStatic() || y.isStatic())
      shape.push_back(x.isStatic() ? x : y);
    else // Right unless one is 0 and the other 1, which `align` refuses.
      shape.push_back(tenon::max(x, y));
  }
  return shape;
}

Result Emitter::align(Value input, llvm::ArrayRef<Dim> shape) {
  const Shape from = raised(shapeOf(input), shape.size());
  auto mismatch = [&] {
    return badInput("cannot broadcast {} to {}", tn::describe(input), formatShape(shape));
  };
  if (from.size() != shape.size())
    return mismatch();
  Shape to = from;
  for (auto [extent, target] : llvm::zip(to, shape)) {
    if (extent == 1 || extent == target)
      continue;
    if (extent.isStatic() && target.isStatic())
      return mismatch();
    emitCheck((extent - 1) * (extent - target), true,
              "extents that are broadcast together must be equal or 1");
    extent = target;
  }
  const Value value = TENON_TRY(reshape(input, from));
  return to == from ? value : make<tn::BroadcastOp>(value, dims(to));
}

Result Emitter::broadcast(const Term &input, llvm::ArrayRef<Dim> shape) {
  TENON_CHECK(tn::checkTractable(shape));
  const Value value = TENON_TRY(resolve(input));
  const Value aligned = TENON_TRY(align(value, shape));
  return llvm::equal(shapeOf(aligned), shape) ? aligned : make<tn::BroadcastOp>(aligned, dims(shape));
}

Result Emitter::iota(llvm::ArrayRef<Dim> shape, int64_t axis) { return make<tn::IotaOp>(dims(shape), axis); }

Result Emitter::scalarOf(const Dim &dim, ElementType type) { return cast(reshape(vector(dim), {}), type); }

Result Emitter::gather(const Term &input, const Term &indices, int64_t axis) {
  const Value source = TENON_TRY(resolve(input));
  const Value picks = TENON_TRY(resolve(indices));
  return make<tn::GatherOp>(source, picks, axis);
}

Result Emitter::concat(llvm::ArrayRef<Term> inputs, int64_t axis) {
  Values values;
  std::optional<Shape> common;
  for (const Term &input : inputs) {
    values.push_back(TENON_TRY(resolve(input)));
    const Shape shape = shapeOf(values.back());
    if (!common)
      common = shape;
    if (axis < 0 || axis >= std::ssize(shape) || shape.size() != common->size())
      return badInput("cannot join {} and {} along axis {}", tn::describe(values.front()),
                      tn::describe(values.back()), axis);
    for (auto [chosen, extent] : llvm::zip(*common, shape))
      if (extent.isStatic() && !chosen.isStatic())
        chosen = extent;
  }
  for (Value &value : values) {
    (*common)[axis] = shapeOf(value)[axis];
    value = TENON_TRY(requireShape(value, *common, "joined tensors must agree on the other axes"));
  }
  return values.size() == 1 ? values.front() : make<tn::ConcatOp>(values, axis);
}

} // namespace tenon::onnx
