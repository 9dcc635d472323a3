// Reductions, running totals, normalisations and losses.
#include "verify/fuzz/Layers.h"

namespace tenon::fuzz {
namespace {

void reduce(Sketch &s, const std::string &op, const Value &x) {
  const Ints axes = s.chance(0.1) ? Ints() : spelled(s, drawAxes(s, x.rank()), x.rank());
  addWithAxes(s, op, x, axes, someOf(s, {{"keepdims", s.flag()}}));
}

void reducePositive(Sketch &s, const std::string &op, const Value &x) {
  reduce(s, op, within(s, x, {0.1, 999}));
}

/// A long product of other numbers overflows or vanishes.
Value factors(Sketch &s, const Value &x) { return isFloat(x.type()) ? within(s, x, {0.9, 1.1}) : x; }

void reduceProduct(Sketch &s, const std::string &op, const Value &x) { reduce(s, op, factors(s, x)); }

void cumulate(Sketch &s, const std::string &op, const Value &x) {
  const auto axis = static_cast<double>(spelled(s, drawAxis(s, x), x.rank()));
  s.add(op, {op == "CumProd" ? factors(s, x) : x, s.scalar(s.oneOf({Int32, Int64}), axis)},
        someOf(s, {{"exclusive", s.flag()}, {"reverse", s.flag()}}));
}

void softmax(Sketch &s, const std::string &op, const Value &x) {
  const Attributes axis{{"axis", spelled(s, drawAxis(s, x), x.rank())}};
  s.add(op, {x}, x.rank() > 1 ? someOf(s, axis) : axis);
}

void globalPool(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, op == "GlobalLpPool" ? someOf(s, {{"p", s.between(1, 3)}}) : Attributes());
}

Attributes epsilon(Sketch &s) { return someOf(s, {{"epsilon", s.real(1e-5, 0.01)}}); }

void anyBatchNorm(Sketch &s, const std::string & /*op*/, const Value &x) { batchNorm(s, x); }

void channelNorm(Sketch &s, const std::string &op, const Value &x) {
  Attributes attributes = epsilon(s);
  if (op == "GroupNormalization")
    attributes["num_groups"] = s.divisorOf(x.extent(1));
  s.add(op, {x, s.weights(x.type(), {x.extent(1)}), s.weights(x.type(), {x.extent(1)})}, attributes);
}

void layerNorm(Sketch &s, const std::string &op, const Value &x) {
  const int64_t axis = s.chance(0.7) ? x.rank() - 1 : drawAxis(s, x);
  const Ints shape = partOf(x.shape(), axis);
  const bool centred = op == "LayerNormalization";
  s.addWithOutputs(
      centred && s.chance(0.2) ? 3 : 1, op,
      {x, s.weights(x.type(), shape), centred ? perhaps(s, s.weights(x.type(), shape)) : Value()},
      epsilon(s) | Attributes{{"axis", spelled(s, axis, x.rank())}});
}

void localResponseNorm(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x},
        someOf(s, {{"alpha", s.real(1e-4, 0.5)},
                   {"beta", s.oneOf({0.5F, 0.6F, 0.75F})},
                   {"bias", s.real(0.5, 2)}}) |
            Attributes{{"size", s.between(1, 5)}});
}

void lpNorm(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, someOf(s, {{"axis", drawAxis(s, x)}, {"p", s.between(1, 2)}}));
}

/// ONNX defines the variance as a difference of two means, which cancels unless the values vary well.
void meanVarianceNorm(Sketch &s, const std::string &op, const Value &x) {
  const Value varied =
      s.input(x.type(), {s.between(1, 2), edgeSize(s, 17), s.between(3, 6), s.between(5, 17)});
  s.add(op, {varied}, {{"axes", s.oneOf<Ints>({{2, 3}, {0, 2, 3}, {1, 2, 3}})}});
}

void loss(Sketch &s, const std::string &op, const Value &x) {
  const int64_t classes = x.extent(1);
  const Value targets = s.weights(s.oneOf({Int32, Int64}), joined({x.extent(0)}, partOf(x.shape(), 2)),
                                  Range{0, static_cast<double>(classes - 1)});
  s.addWithOutputs(
      op == "SoftmaxCrossEntropyLoss" ? s.between(1, 2) : 1, op,
      {x, targets, perhaps(s, s.weights(x.type(), {classes}, Range{0.5, 2}))},
      someOf(s, {{"reduction", s.oneOf({"none", "sum", "mean"})}, {"ignore_index", s.between(-1, classes)}}));
}

} // namespace

Recipes reductionRecipes() {
  return {
      {"BatchNormalization", anyBatchNorm, floats, 2, 5, 1, 3},
      {"CumProd", cumulate, wideNumbers, 1, 5, 26},
      {"CumSum", cumulate, wideNumbers, 1, 5, 14, 2},
      {"GlobalAveragePool", globalPool, floats, 3, 5, 1, 3},
      {"GlobalLpPool", globalPool, ieeeFloats, 3},
      {"GlobalMaxPool", globalPool, floats, 3},
      {"GroupNormalization", channelNorm, floats, 3, 5, 21, 2},
      {"InstanceNormalization", channelNorm, floats, 3, 5, 1, 2},
      {"LayerNormalization", layerNorm, floats, 1, 5, 17, 4},
      {"LogSoftmax", softmax, floats, 1, 5, 1, 2},
      {"LpNormalization", lpNorm, floats, 1},
      {"LRN", localResponseNorm, floats, 4, 4},
      {"MeanVarianceNormalization", meanVarianceNorm, single},
      {"NegativeLogLikelihoodLoss", loss, floats, 2, 5, 12},
      {"ReduceL1", reduce, wideNumbers, 1},
      {"ReduceL2", reduce, floats, 1},
      {"ReduceLogSum", reducePositive, floats, 1},
      {"ReduceLogSumExp", reduce, floats, 1},
      {"ReduceMax", reduce, wideNumbers | bytes, 1, 5, 1, 3},
      {"ReduceMean", reduce, wideNumbers, 1, 5, 1, 4},
      {"ReduceMin", reduce, wideNumbers | bytes, 1},
      {"ReduceProd", reduceProduct, wideNumbers, 1},
      {"ReduceSum", reduce, wideNumbers, 1, 5, 1, 4},
      {"ReduceSumSquare", reduce, wideNumbers, 1},
      {"RMSNormalization", layerNorm, floats, 1, 5, 23, 2},
      {"SimplifiedLayerNormalization", layerNorm, singleOrHalf, 1},
      {"Softmax", softmax, floats, 1, 5, 1, 5},
      {"SoftmaxCrossEntropyLoss", loss, floats, 2, 5, 12},
  };
}

} // namespace tenon::fuzz
