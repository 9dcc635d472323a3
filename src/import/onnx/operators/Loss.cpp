// Classification losses.
#include "import/onnx/operators/Layers.h"

namespace tenon::onnx {
namespace {

using enum tn::CompareKind;

/// For each label of [N, d...], that class's entry of [N, C, d...].
Result pickClasses(Emitter &emit, Value scores, Value labels) {
  const Shape shape = shapeOf(scores);
  const Dim rest = product(llvm::ArrayRef(shape).drop_front(2));
  const Shape flat{shape[0], rest};
  const Term row =
      emit.add(emit.mul(emit.iota(flat, 0), emit.scalarOf(shape[1])), emit.reshape(labels, flat));
  const Term offsets = emit.add(emit.mul(row, emit.scalarOf(rest)), emit.iota(flat, 1));
  return emit.reshape(emit.gather(emit.reshape(scores, {product(shape)}), offsets, 0), shapeOf(labels));
}

Result sumOfAll(Emitter &emit, const Term &term) {
  const Value value = TENON_TRY(emit.valueOf(term));
  return emit.reshape(emit.reduce(tn::ReduceKind::Sum, value, axisRange(0, rankOf(value))), {});
}

Result reduceLosses(Emitter &emit, Node &node, Value losses, Value weights) {
  const std::string_view reduction = node.text("reduction", "mean");
  if (reduction == "none")
    return losses;
  if (reduction == "sum")
    return sumOfAll(emit, losses);
  if (reduction == "mean")
    return emit.div(sumOfAll(emit, losses), sumOfAll(emit, weights));
  return badInput("reduction is '{}', but must be 'none', 'sum' or 'mean'", reduction);
}

/// Whether each label counts towards the loss.
Result countedLabels(Emitter &emit, Node &node, Value labels) {
  if (!node.has("ignore_index"))
    return emit.broadcast(emit.scalar(ElementType::Bool, 1), shapeOf(labels));
  return emit.compare(Ne, labels, emit.scalarOf(node.integer("ignore_index", 0)));
}

Result likelihoodLoss(Emitter &emit, Node &node, Value logProbabilities) {
  const ElementType type = elementTypeOf(logProbabilities);
  Shape shape = shapeOf(logProbabilities);
  const Dim classes = shape[1];
  shape.erase(shape.begin() + 1);
  TENON_CHECK(checkIndices(node.input(1), "the labels"));
  Value labels = TENON_TRY(emit.cast(
      emit.requireShape(node.input(1), shape, "the labels need the scores' shape without the class axis"),
      ElementType::Int64));
  const Value counted = TENON_TRY(countedLabels(emit, node, labels));
  labels = TENON_TRY(emit.select(counted, labels, 0.0));
  TENON_CHECK(emit.requireAll(emit.binary(tn::BinaryKind::And, emit.compare(Ge, labels, 0.0),
                                          emit.less(labels, emit.scalarOf(classes))),
                              "each label must be one of the classes, or ignore_index"));

  Value weights = emit.scalar(type, 1);
  if (node.hasInput(2)) {
    const Term byClass = emit.requireShape(node.input(2), {classes}, "each class needs a weight");
    weights = TENON_TRY(emit.gather(emit.cast(byClass, type), labels, 0));
  }
  const Term weighted =
      emit.mul(emit.unary(tn::UnaryKind::Neg, pickClasses(emit, logProbabilities, labels)), weights);
  const Value losses = TENON_TRY(emit.select(counted, weighted, 0.0));
  weights = TENON_TRY(emit.select(counted, weights, 0.0));
  return emit.cast(reduceLosses(emit, node, losses, weights), elementTypeOf(node.input(0)));
}

Result readScores(Emitter &emit, Node &node) {
  TENON_CHECK(checkFloat(node.input(0)));
  TENON_CHECK(checkRankAtLeast(node.input(0), 2));
  return emit.widen(node.input(0));
}

Result negativeLogLikelihoodLoss(Emitter &emit, Node &node) {
  const Value logProbabilities = TENON_TRY(readScores(emit, node));
  return likelihoodLoss(emit, node, logProbabilities);
}

Result softmaxCrossEntropyLoss(Emitter &emit, Node &node) {
  const Value scores = TENON_TRY(readScores(emit, node));
  const Value logProbabilities = TENON_TRY(emit.make<tn::SoftmaxOp>(scores, int64_t{1}, /*log=*/true));
  TENON_CHECK(setOutputAs(emit, node, 1, logProbabilities, elementTypeOf(node.input(0))));
  return likelihoodLoss(emit, node, logProbabilities);
}

} // namespace

Converters lossConverters() {
  return {
      {"NegativeLogLikelihoodLoss", 12, 2, negativeLogLikelihoodLoss},
      {"SoftmaxCrossEntropyLoss", 12, 2, softmaxCrossEntropyLoss},
  };
}

} // namespace tenon::onnx
