// The fused activations, products and normalisations that ONNX Runtime's optimisers write.
#include "import/onnx/operators/Heads.h"

namespace tenon::onnx {
namespace {

template <Result (*Gelu)(Emitter &, Value)>
Result biasedGelu(Emitter &emit, Node &node) {
  Value x = node.input(0);
  if (node.hasInput(1))
    x = TENON_TRY(emit.add(x, emit.align(node.input(1), shapeOf(x))));
  return Gelu(emit, x);
}

Result gelu(Emitter &emit, Node &node) { return exactGelu(emit, node.input(0)); }
Result quickGelu(Emitter &emit, Node &node) {
  return swishOf(emit, node.input(0), node.real("alpha", 1.702F));
}

/// With `batchSecond` the rows are on the first axis, before the batch axes.
Result transposedOperand(Emitter &emit, Value x, bool transposed, bool batchSecond) {
  if (batchSecond)
    TENON_CHECK(checkRankAtLeast(x, 3));
  Extents order = axisRange(0, rankOf(x));
  if (batchSecond)
    std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  if (transposed && order.size() >= 2)
    std::swap(order.end()[-1], order.end()[-2]);
  return emit.transpose(x, order);
}

Result fusedMatMul(Emitter &emit, Node &node) {
  const Value lhs =
      TENON_TRY(transposedOperand(emit, node.input(0), node.flag("transA"), node.flag("transBatchA")));
  const Value rhs =
      TENON_TRY(transposedOperand(emit, node.input(1), node.flag("transB"), node.flag("transBatchB")));
  return emit.mul(matrixProduct(emit, lhs, rhs), node.real("alpha", 1));
}

Result fusedGemm(Emitter &emit, Node &node) {
  const Value result = TENON_TRY(generalMatrixProduct(emit, node));
  TENON_CHECK(node.require("activation"));
  const Name activation = node.text("activation", "");
  std::vector<double> parameters;
  for (Name attribute :
       {Name("activation_alpha"), Name(activation == "Selu" ? "activation_gamma" : "activation_beta")}) {
    if (!node.has(attribute))
      break;
    parameters.push_back(node.real(attribute, 0));
  }
  return namedActivation(emit, activation, result, parameters);
}

Result fusedConv(Emitter &emit, Node &node) {
  Value result = TENON_TRY(ConverterTable().find({.type = "Conv"}, newestOpset)->convert(emit, node));
  if (node.hasInput(3))
    result = TENON_TRY(
        emit.add(result, emit.requireShape(node.input(3), shapeOf(result), "Z must match the result")));
  return node.has("activation")
             ? namedActivation(emit, node.text("activation", ""), result, node.reals("activation_params"))
             : result;
}

Expected<Standardized> standardizeLastAxis(Emitter &emit, Node &node, Value x, bool centre) {
  TENON_CHECK(checkRankAtLeast(x, 1));
  return standardize(emit, x, {rankOf(x) - 1}, node.real("epsilon", 1e-12F), centre);
}

/// Without `Centre` it is RMS normalisation, and has no beta.
template <bool Centre>
Result skipLayerNormalization(Emitter &emit, Node &node) {
  const ElementType type = elementTypeOf(node.input(0));
  Value sum = TENON_TRY(emit.widen(node.input(0)));
  for (Value addend : {node.input(1), node.input(Centre ? 4 : 3)})
    if (addend)
      sum = TENON_TRY(addBias(emit, sum, addend));
  const Standardized layer = TENON_TRY(standardizeLastAxis(emit, node, sum, Centre));
  if (Centre)
    TENON_CHECK(setOutputAs(emit, node, 1, layer.mean, ElementType::Float32));
  TENON_CHECK(setOutputAs(emit, node, 2, layer.inverseDeviation, ElementType::Float32));
  TENON_CHECK(setOutputAs(emit, node, 3, sum, type));
  return emit.cast(scaleAndShift(emit, layer.values, node.input(2), Centre ? node.input(3) : Value()), type);
}

/// The number of ones in each row of the mask, or zeros without one.
Result maskIndex(Emitter &emit, Value mask, const Shape &shape) {
  if (!mask)
    return emit.broadcast(emit.scalar(ElementType::Int32, 0), {shape[0]});
  const Term isWord =
      emit.compare(tn::CompareKind::Eq, emit.requireShape(mask, shape, "the mask must match input_ids"), 1.0);
  return emit.reshape(emit.reduce(tn::ReduceKind::Sum, emit.cast(isWord, ElementType::Int32), {1}),
                      {shape[0]});
}

Result embedLayerNormalization(Emitter &emit, Node &node) {
  for (size_t index : {2, 3, 5, 6})
    if (!node.hasInput(index))
      return badInput("input {} is missing", index);
  if (node.hasInput(1) != node.hasInput(4))
    return badInput("segment_ids and segment_embedding must be given together");
  TENON_CHECK(checkRankIs(node.input(0), 2, "input_ids"));
  const Shape shape = shapeOf(node.input(0));
  const ElementType type = elementTypeOf(node.input(2));
  const Value words = TENON_TRY(lookUpRows(emit, node.input(2), node.input(0)));
  Value sum = TENON_TRY(emit.widen(words));
  const Term positions = node.hasInput(8) ? node.input(8) : emit.iota({1, shape[1]}, 1);
  sum = TENON_TRY(addBias(emit, sum, lookUpRows(emit, node.input(3), positions)));
  if (node.hasInput(1))
    sum = TENON_TRY(addBias(emit, sum, lookUpRows(emit, node.input(4), node.input(1))));

  node.ignore("mask_index_type"); // It guides only shape inference.
  TENON_CHECK(setOutputAs(emit, node, 1, maskIndex(emit, node.input(7), shape), ElementType::Int32));
  TENON_CHECK(setOutputAs(emit, node, 2, sum, type));
  const Standardized layer = TENON_TRY(standardizeLastAxis(emit, node, sum, /*centre=*/true));
  return emit.cast(scaleAndShift(emit, layer.values, node.input(5), node.input(6)), type);
}

} // namespace

Converters microsoftTransformerConverters() {
  return {
      {"BiasGelu", 1, 2, biasedGelu<exactGelu>, microsoftDomain},
      {"EmbedLayerNormalization", 1, 1, embedLayerNormalization, microsoftDomain},
      {"FastGelu", 1, 1, biasedGelu<approximateGelu>, microsoftDomain},
      {"FusedConv", 1, 2, fusedConv, microsoftDomain},
      {"FusedGemm", 1, 2, fusedGemm, microsoftDomain},
      {"FusedMatMul", 1, 2, fusedMatMul, microsoftDomain},
      {"Gelu", 1, 1, gelu, microsoftDomain},
      {"QuickGelu", 1, 1, quickGelu, microsoftDomain},
      {"SkipLayerNormalization", 1, 3, skipLayerNormalization<true>, microsoftDomain},
      {"SkipSimplifiedLayerNormalization", 1, 3, skipLayerNormalization<false>, microsoftDomain},
  };
}

} // namespace tenon::onnx
