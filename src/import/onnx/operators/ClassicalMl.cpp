// Linear models and support vector machines.
#include "import/onnx/operators/MlCommon.h"
#include "support/ModelLimits.h"

namespace tenon::onnx {
namespace {

using namespace ml;
using Values = Emitter::Values;

Result linearScores(Emitter &emit, Node &node, int64_t rows, llvm::ArrayRef<double> intercepts) {
  const Value samples = TENON_TRY(samplesOf(emit, node));
  const Value scores =
      TENON_TRY(dotProducts(emit, samples, TENON_TRY(matrixFrom(emit, node, "coefficients", rows))));
  if (intercepts.empty())
    return scores;
  TENON_CHECK(checkLength("intercepts", intercepts.size(), rows));
  return emit.add(scores, realTable(emit, intercepts));
}

Result regressLinearly(Emitter &emit, Node &node) {
  const Transform transform = TENON_TRY(readTransform(node));
  return transformScores(emit, linearScores(emit, node, node.integer("targets", 1), node.reals("intercepts")),
                         transform);
}

Result classifyLinearly(Emitter &emit, Node &node) {
  const Extents labels = TENON_TRY(readLabels(node, "classlabels_ints"));
  const Transform transform = TENON_TRY(readTransform(node));
  // It says how the model was trained; `post_transform` says how to read the scores.
  node.ignore("multi_class");
  const std::vector<double> intercepts = node.reals("intercepts");
  const Dim features = shapeOf(TENON_TRY(samplesOf(emit, node)))[1];
  const bool oneRow =
      labels.size() == 2 && (intercepts.size() == 1 || features == std::ssize(node.reals("coefficients")));
  Value scores = TENON_TRY(linearScores(emit, node, oneRow ? 1 : std::ssize(labels), intercepts));
  if (oneRow)
    scores = TENON_TRY(withOpposite(emit, scores));
  node.setOutput(1, TENON_TRY(transformScores(emit, scores, transform)));
  return bestLabels(emit, scores, labels);
}

/// |x|^2 - 2 x.v + |v|^2, in doubles because the terms cancel.
Result squaredDistances(Emitter &emit, Value samples, Value vectors) {
  const Value x = TENON_TRY(emit.cast(samples, ElementType::Float64));
  const Value v = TENON_TRY(emit.cast(vectors, ElementType::Float64));
  auto squares = [&](Value rows) { return emit.reduce(tn::ReduceKind::Sum, emit.mul(rows, rows), {1}); };
  const Value sums = TENON_TRY(emit.add(squares(x), emit.transpose(squares(v), {1, 0})));
  return emit.cast(emit.sub(sums, emit.mul(dotProducts(emit, x, v), 2.0)), ElementType::Float32);
}

/// The kernel function of each sample and each of the `count` support vectors.
Result kernelValues(Emitter &emit, Node &node, int64_t count) {
  const Value samples = TENON_TRY(samplesOf(emit, node));
  const Value vectors = TENON_TRY(matrixFrom(emit, node, "support_vectors", count));
  const std::string_view kernel = node.text("kernel_type", "LINEAR");
  TENON_CHECK(choose("kernel_type", kernel, {"LINEAR", "POLY", "RBF", "SIGMOID"}).takeError());
  std::vector<double> parameters = node.reals("kernel_params");
  if (parameters.empty())
    parameters.resize(3);
  TENON_CHECK(checkLength("kernel_params", parameters.size(), 3));
  const double gamma = parameters[0], offset = parameters[1], degree = parameters[2];
  if (kernel == "RBF")
    return emit.unary(tn::UnaryKind::Exp, emit.mul(squaredDistances(emit, samples, vectors), -gamma));
  const Value products = TENON_TRY(dotProducts(emit, samples, vectors));
  if (kernel == "LINEAR")
    return products;
  const Value affine = TENON_TRY(emit.add(emit.mul(products, gamma), offset));
  return kernel == "POLY" ? emit.binary(tn::BinaryKind::Pow, affine, degree)
                          : emit.unary(tn::UnaryKind::Tanh, affine);
}

/// A machine without support vectors is a linear model, with one intercept for all rows or one for each.
Result scoresWithoutVectors(Emitter &emit, Node &node, int64_t rows) {
  for (Name unused : {"kernel_type", "kernel_params", "support_vectors"})
    node.ignore(unused);
  std::vector<double> intercepts = node.reals("rho");
  if (intercepts.size() == 1)
    intercepts.assign(rows, double(intercepts.front()));
  return linearScores(emit, node, rows, intercepts);
}

/// `weights` has a row for each decision, and a column for each support vector.
Result decisions(Emitter &emit, Node &node, const Tensor &weights) {
  const std::vector<double> intercepts = node.reals("rho");
  TENON_CHECK(checkLength("rho", intercepts.size(), weights.shape()[0]));
  const Value kernels = TENON_TRY(kernelValues(emit, node, weights.shape()[1]));
  return emit.add(dotProducts(emit, kernels, TENON_TRY(emit.constant(weights))), realTable(emit, intercepts));
}

Result regressBySupport(Emitter &emit, Node &node) {
  const Transform transform = TENON_TRY(readTransform(node));
  const int64_t count = node.integer("n_supports", 0);
  const std::vector<double> weights = node.reals("coefficients");
  if (count != 0)
    TENON_CHECK(checkLength("coefficients", weights.size(), count));
  Value scores = TENON_TRY(
      count == 0 ? scoresWithoutVectors(emit, node, 1)
                 : decisions(emit, node, Tensor::fromDoubles(ElementType::Float32, {1, count}, weights)));
  if (node.flag("one_class"))
    scores = TENON_TRY(emit.select(emit.less(0.0, scores), emit.scalar(ElementType::Float32, 1), -1.0));
  return transformScores(emit, scores, transform);
}

/// The place of the contest between classes `i` < `j` in the order (0, 1), (0, 2), ..., (1, 2), ...
int64_t pairNumber(int64_t i, int64_t j, int64_t classes) {
  return i * classes - i * (i + 1) / 2 + j - i - 1;
}

/// Each vector has a coefficient for each other class. This spreads them out, to a row for each contest.
Expected<Tensor> contestWeights(Node &node, llvm::ArrayRef<int64_t> perClass) {
  const std::vector<double> coefficients = node.reals("coefficients");
  const int64_t classes = std::ssize(perClass), pairs = classes * (classes - 1) / 2;
  Extents starts{0};
  for (int64_t count : perClass) {
    if (count < 0 || count > std::ssize(coefficients))
      return badInput("'vectors_per_class' has the impossible count {}", count);
    starts.push_back(starts.back() + count);
  }
  const int64_t vectors = starts.back();
  TENON_CHECK(checkLength("coefficients", coefficients.size(), (classes - 1) * vectors));
  TENON_CHECK(checkLength("rho", node.reals("rho").size(), pairs));
  if (checkedByteSize(ElementType::Float32, {pairs, vectors}).value_or(INT64_MAX) > limits::describedBytes)
    return badInput(
        "{} classes with {} support vectors are too many: their table passes the limit of {} bytes", classes,
        vectors, limits::describedBytes);
  Tensor weights(ElementType::Float32, {pairs, vectors});
  for (int64_t own = 0; own < classes; ++own)
    for (int64_t row = 0; row < classes - 1; ++row) {
      const int64_t pair = row < own ? pairNumber(row, own, classes) : pairNumber(own, row + 1, classes);
      for (int64_t vector = starts[own]; vector < starts[own + 1]; ++vector)
        weights.setDouble(pair * vectors + vector, coefficients[row * vectors + vector]);
    }
  return weights;
}

/// From the first class's share of each contest, [samples, i, j] with i's share against j, and 0 if i is j.
Result contestMatrix(Emitter &emit, const Term &shares, int64_t classes) {
  Extents pairs;
  for (int64_t i = 0; i < classes; ++i)
    for (int64_t j = 0; j < classes; ++j)
      pairs.push_back(i == j ? 0 : pairNumber(std::min(i, j), std::max(i, j), classes));
  const Shape square{classes, classes};
  const Value spread = TENON_TRY(emit.gather(shares, emit.reshape(integerTable(emit, pairs), square), 1));
  const Value i = TENON_TRY(emit.iota(square, 0)), j = TENON_TRY(emit.iota(square, 1));
  return emit.select(emit.less(i, j), spread, emit.select(areEqual(emit, i, j), 0.0, emit.sub(1.0, spread)));
}

/// Finds the class probabilities p that best explain the pairwise ones, by minimising p.Qp one coordinate at
/// a time (the second method of Wu, Lin and Weng). It stops where LIBSVM does, so that the results agree.
class Coupling {
public:
  Coupling(Emitter &emit, Dim samples, int64_t classes)
      : emit(emit), samples(std::move(samples)), classes(classes) {}

  Result solve(Value pairwise) {
    constexpr int64_t mostSweeps = 100;
    const Shape square{classes, classes};
    const Value reversed = TENON_TRY(emit.transpose(pairwise, {0, 2, 1}));
    q = TENON_TRY(emit.select(areEqual(emit, emit.iota(square, 0), emit.iota(square, 1)),
                              emit.reduce(tn::ReduceKind::Sum, emit.mul(reversed, reversed), {2}),
                              emit.unary(tn::UnaryKind::Neg, emit.mul(pairwise, reversed))));
    const Value even = TENON_TRY(emit.broadcast(
        emit.scalar(ElementType::Float32, 1.0 / static_cast<double>(classes)), {samples, classes}));
    const Values last =
        TENON_TRY(emit.loop(mostSweeps, true, {emit.scalar(ElementType::Bool, 1), even},
                            [&](Value, llvm::ArrayRef<Value> carried) { return sweep(carried[1]); }));
    return last[1];
  }

private:
  Result dot(Value a, Value b) { return emit.reduce(tn::ReduceKind::Sum, emit.mul(a, b), {1}); }

  /// Gives whether any sample is still moving, and the next p.
  Expected<Values> sweep(Value p) {
    const Value qp = TENON_TRY(emit.reshape(
        emit.reduce(tn::ReduceKind::Sum, emit.mul(q, emit.reshape(p, {samples, 1, classes})), {2}),
        shapeOf(p)));
    const Value error = TENON_TRY(
        emit.reduce(tn::ReduceKind::Max, emit.unary(tn::UnaryKind::Abs, emit.sub(qp, dot(p, qp))), {1}));
    const Value moving =
        TENON_TRY(emit.compare(tn::CompareKind::Ge, error, 0.005 / static_cast<double>(classes)));
    const Values moved =
        TENON_TRY(emit.loop(classes, false, {p, qp}, [&](Value t, llvm::ArrayRef<Value> carried) {
          return improve(t, carried[0], carried[1]);
        }));
    return Values{TENON_TRY(emit.reshape(emit.reduce(tn::ReduceKind::Max, moving, {0, 1}), {})),
                  TENON_TRY(emit.select(moving, moved[0], p))};
  }

  /// Moves coordinate `t`, and gives the next p and Qp.
  Expected<Values> improve(Value t, Value p, Value qp) {
    const Value column = TENON_TRY(emit.reshape(t, {1})), row = TENON_TRY(emit.gather(q, t, 1));
    const Value step =
        TENON_TRY(emit.div(emit.sub(dot(p, qp), emit.gather(qp, column, 1)), emit.gather(row, column, 1)));
    const Value total = TENON_TRY(emit.add(step, 1.0));
    const Value change = TENON_TRY(emit.select(areEqual(emit, emit.iota(shapeOf(p), 1), t), step, 0.0));
    return Values{TENON_TRY(emit.div(emit.add(p, change), total)),
                  TENON_TRY(emit.div(emit.add(qp, emit.mul(step, row)), total))};
  }

  Emitter &emit;
  Dim samples;
  int64_t classes;
  Value q;
};

Result probabilities(Emitter &emit, Node &node, Value scores, int64_t classes) {
  constexpr double least = 1e-7;
  const std::vector<double> slopes = node.reals("prob_a"), offsets = node.reals("prob_b");
  TENON_CHECK(checkLength("prob_a", slopes.size(), shapeOf(scores)[1].value()));
  TENON_CHECK(checkLength("prob_b", offsets.size(), slopes.size()));
  const Value odds = TENON_TRY(emit.add(emit.mul(scores, realTable(emit, slopes)), realTable(emit, offsets)));
  const Value shares = TENON_TRY(emit.unary(tn::UnaryKind::Sigmoid, emit.unary(tn::UnaryKind::Neg, odds)));
  return Coupling(emit, shapeOf(scores)[0], classes)
      .solve(TENON_TRY(contestMatrix(emit, emit.min(emit.max(shares, least), 1 - least), classes)));
}

Result classifyBySupport(Emitter &emit, Node &node) {
  const Extents labels = TENON_TRY(readLabels(node, "classlabels_ints"));
  const Extents perClass = node.integers("vectors_per_class");
  const Transform transform = TENON_TRY(readTransform(node));
  const int64_t classes = std::ssize(labels);
  const bool calibrated = node.reals("prob_a").size() + node.reals("prob_b").size() != 0;
  if (llvm::all_of(perClass, [](int64_t count) { return count == 0; })) {
    if (calibrated)
      return badInput("'prob_a' and 'prob_b' need support vectors");
    const Value scores = TENON_TRY(scoresWithoutVectors(emit, node, classes));
    node.setOutput(1, TENON_TRY(transformScores(emit, scores, transform)));
    return bestLabels(emit, scores, labels);
  }
  if (classes < 2)
    return badInput("needs two or more classes");
  TENON_CHECK(checkLength("vectors_per_class", perClass.size(), classes));
  Value scores = TENON_TRY(decisions(emit, node, TENON_TRY(contestWeights(node, perClass))));
  const Value wins =
      TENON_TRY(contestMatrix(emit, emit.cast(emit.less(0.0, scores), ElementType::Float32), classes));
  const Value votes =
      TENON_TRY(emit.reshape(emit.reduce(tn::ReduceKind::Sum, wins, {2}), {shapeOf(wins)[0], classes}));
  if (calibrated)
    scores = TENON_TRY(probabilities(emit, node, scores, classes));
  else if (classes == 2)
    scores = TENON_TRY(withOpposite(emit, scores));
  node.setOutput(1, TENON_TRY(transformScores(emit, scores, transform)));
  return bestLabels(emit, votes, labels);
}

} // namespace

Converters classicalMlConverters() {
  return {
      {"LinearClassifier", 1, 1, classifyLinearly, domain},
      {"LinearRegressor", 1, 1, regressLinearly, domain},
      {"SVMClassifier", 1, 1, classifyBySupport, domain},
      {"SVMRegressor", 1, 1, regressBySupport, domain},
  };
}

} // namespace tenon::onnx
