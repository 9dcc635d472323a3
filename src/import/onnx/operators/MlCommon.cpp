#include "import/onnx/operators/MlCommon.h"

#include <fmt/ranges.h>

#include <numbers>

namespace tenon::onnx::ml {
namespace {

/// Scores that are zero stay so, and take no share.
Result softmaxOfNonZero(Emitter &emit, Value scores) {
  const Value zero = TENON_TRY(emit.less(emit.unary(tn::UnaryKind::Abs, scores), 1e-7));
  const Value masked = TENON_TRY(emit.select(zero, -HUGE_VAL, scores));
  return emit.select(zero, 0.0, emit.make<tn::SoftmaxOp>(masked, 1, false));
}

/// sqrt(2) * erfinv(2p - 1). ONNX's reference and ONNX Runtime both define it by Winitzki's closed form.
Result probit(Emitter &emit, Value scores) {
  constexpr double a = 0.147;
  const Value x = TENON_TRY(emit.sub(emit.mul(scores, 2.0), 1.0));
  const Value log = TENON_TRY(emit.unary(tn::UnaryKind::Log, emit.mul(emit.sub(1.0, x), emit.add(x, 1.0))));
  const Value b = TENON_TRY(emit.add(emit.mul(log, 0.5), 2 / (std::numbers::pi * a)));
  const Value root = TENON_TRY(emit.unary(tn::UnaryKind::Sqrt, emit.sub(emit.mul(b, b), emit.div(log, a))));
  const Value size = TENON_TRY(emit.unary(tn::UnaryKind::Sqrt, emit.mul(emit.sub(root, b), 2.0)));
  return emit.select(emit.less(x, 0.0), emit.unary(tn::UnaryKind::Neg, size), size);
}

} // namespace

Expected<int64_t> choose(Name attribute, std::string_view text, llvm::ArrayRef<Name> choices) {
  if (const Name *found = llvm::find(choices, text); found != choices.end())
    return found - choices.begin();
  return badInput("'{}' is '{}', but must be one of {}", attribute, text, fmt::join(choices, ", "));
}

Expected<Transform> readTransform(Node &node) {
  return static_cast<Transform>(TENON_TRY(choose("post_transform", node.text("post_transform", "NONE"),
                                                 {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"})));
}

Error refuseStrings(const Node &node, llvm::ArrayRef<Name> attributes) {
  for (Name attribute : attributes)
    if (node.has(attribute))
      return badInput("'{}' holds strings, which Tenon does not support; number the labels or categories "
                      "before exporting the model",
                      attribute);
  return Error::success();
}

Expected<Extents> readLabels(Node &node, Name attribute) {
  TENON_CHECK(refuseStrings(node, {"classlabels_strings"}));
  Extents labels = node.integers(attribute);
  if (labels.empty())
    return badInput("'{}' must list the classes", attribute);
  return labels;
}

Error checkLength(Name attribute, size_t length, size_t expected) {
  return length == expected ? Error::success()
                            : badInput("'{}' has {} values, but needs {}", attribute, length, expected);
}

Result integerTable(Emitter &emit, llvm::ArrayRef<int64_t> values) {
  return emit.constant(Tensor::fromIntegers(ElementType::Int64, {std::ssize(values)}, values));
}

Result realTable(Emitter &emit, llvm::ArrayRef<double> values, ElementType type) {
  return emit.constant(Tensor::fromDoubles(type, {std::ssize(values)}, values));
}

Result matrixFrom(Emitter &emit, Node &node, Name attribute, int64_t rows) {
  const std::vector<double> values = node.reals(attribute);
  if (rows < 1 || values.empty() || std::ssize(values) % rows != 0)
    return badInput("the {} values of '{}' do not make {} rows", values.size(), attribute, rows);
  return emit.constant(Tensor::fromDoubles(ElementType::Float32, {rows, std::ssize(values) / rows}, values));
}

Result areEqual(Emitter &emit, const Term &a, const Term &b) {
  return emit.compare(tn::CompareKind::Eq, a, b);
}

Result samplesOf(Emitter &emit, Node &node) {
  const Value input = node.input(0);
  if (rankOf(input) != 1 && rankOf(input) != 2)
    return badInput("needs a vector or a matrix, not {}", tn::describe(input));
  return emit.raiseRank(input, 2);
}

Result dotProducts(Emitter &emit, Value samples, Value rows) {
  const Value checked = TENON_TRY(
      emit.requireExtent(samples, 1, shapeOf(rows)[1], "a sample must have the model's number of features"));
  const Value converted = TENON_TRY(emit.cast(checked, elementTypeOf(rows)));
  return emit.make<tn::MatMulOp>(converted, rows, true);
}

Result findKeys(Emitter &emit, const Term &values, llvm::ArrayRef<int64_t> keys) {
  const Value wanted = TENON_TRY(emit.valueOf(values));
  Value position = TENON_TRY(emit.broadcast(emit.scalar(ElementType::Int64, 0), shapeOf(wanted)));
  if (keys.empty())
    return position;
  const Value table = TENON_TRY(integerTable(emit, keys));
  // A binary search, after which `position` is at the last key that is not above the value.
  for (size_t span = keys.size(); span > 1; span -= span / 2) {
    const size_t half = span / 2;
    const Value middle = TENON_TRY(emit.add(position, static_cast<double>(half)));
    position = TENON_TRY(emit.select(emit.less(wanted, emit.gather(table, middle, 0)), position, middle));
  }
  return emit.select(areEqual(emit, wanted, emit.gather(table, position, 0)), position,
                     static_cast<double>(keys.size()));
}

Result transformScores(Emitter &emit, const Term &scores, Transform transform) {
  const Value value = TENON_TRY(emit.valueOf(scores));
  switch (transform) {
  case Transform::None:
    return value;
  case Transform::Softmax:
    return emit.make<tn::SoftmaxOp>(value, 1, false);
  case Transform::Logistic:
    return emit.unary(tn::UnaryKind::Sigmoid, value);
  case Transform::SoftmaxZero:
    return softmaxOfNonZero(emit, value);
  case Transform::Probit:
    return probit(emit, value);
  }
  llvm_unreachable("unknown transform");
}

Result bestLabels(Emitter &emit, Value scores, llvm::ArrayRef<int64_t> labels) {
  const Shape shape = shapeOf(scores);
  const Value beaten = TENON_TRY(emit.less(scores, emit.reduce(tn::ReduceKind::Max, scores, {1})));
  const Value candidates =
      TENON_TRY(emit.select(beaten, static_cast<double>(labels.size()), emit.iota(shape, 1)));
  const Value best = TENON_TRY(emit.reshape(emit.reduce(tn::ReduceKind::Min, candidates, {1}), {shape[0]}));
  return emit.gather(integerTable(emit, labels), best, 0);
}

Result withOpposite(Emitter &emit, Value scores) {
  return emit.concat({emit.unary(tn::UnaryKind::Neg, scores), scores}, 1);
}

} // namespace tenon::onnx::ml
