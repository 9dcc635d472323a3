// Features, linear models, support vectors and trees.
#include "verify/fuzz/Layers.h"

namespace tenon::fuzz {
namespace {

using Texts = std::vector<std::string>;

Ints counting(int64_t count) {
  Ints labels;
  for (int64_t label = 0; label < count; ++label)
    labels.push_back(label);
  return labels;
}

void extractFeatures(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x, s.weights(Int64, {s.between(1, 5)}, Range{0, static_cast<double>(x.extent(1) - 1)})});
}

void binarize(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, someOf(s, {{"threshold", s.real(-1, 1)}}));
}

void vectorize(Sketch &s, const std::string &op, const Value &x) {
  const int64_t more = s.between(1, 5);
  s.add(op, {x, partner(s, x.type(), {x.extent(0), more})}, {{"inputdimensions", Ints{x.extent(1), more}}});
}

void impute(Sketch &s, const std::string &op, const Value &x) {
  s.add(
      op, {s.add("Relu", {x})},
      {{"imputed_value_floats", s.reals(s.flag() ? 1 : x.extent(1), -2, 2)}, {"replaced_value_float", 0.0F}});
}

void encodeLabels(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x},
        {{"keys_int64s", s.permutation(4)},
         {"values_floats", s.reals(4, -2, 2)},
         {"default_float", s.real(-2, 2)}});
}

void normalize(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {within(s, x, {0.1, 999})}, {{"norm", s.oneOf({"MAX", "L1", "L2"})}});
}

void encodeOneHot(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, {{"cats_int64s", s.permutation(s.between(1, 5))}});
}

void rescale(Sketch &s, const std::string &op, const Value &x) {
  const int64_t count = s.flag() ? 1 : x.extent(1);
  s.add(op, {x}, {{"offset", s.reals(count, -1, 1)}, {"scale", s.reals(count, -2, 2)}});
}

void linearModel(Sketch &s, const std::string &op, const Value &x) {
  const int64_t count = s.between(2, 5);
  const Attributes model{{"coefficients", s.reals(count * x.extent(1), -0.5, 0.5)},
                         {"intercepts", s.reals(count, -1, 1)}};
  if (op.ends_with("Regressor"))
    s.add(op, {x}, model | Attributes{{"targets", count}});
  else
    s.addWithOutputs(2, op, {x},
                     model | Attributes{{"classlabels_ints", s.permutation(count)},
                                        {"post_transform", s.oneOf({"NONE", "SOFTMAX", "LOGISTIC"})}});
}

void supportVectors(Sketch &s, const std::string &op, const Value &x) {
  const bool classifies = op.ends_with("Classifier");
  const Ints perClass = s.several(3, 1, 3);
  const int64_t count = perClass[0] + perClass[1] + perClass[2];
  const Attributes model{
      {"kernel_type", s.oneOf({"LINEAR", "POLY", "RBF", "SIGMOID"})},
      {"kernel_params", std::vector{1.0F / static_cast<float>(x.extent(1)), s.real(0, 1), 2.0F}},
      {"support_vectors", s.reals(count * x.extent(1), -1, 1)},
      {"coefficients", s.reals(classifies ? 2 * count : count, -1, 1)},
      {"rho", s.reals(classifies ? 3 : 1, -1, 1)}};
  if (classifies)
    s.addWithOutputs(2, op, {x},
                     model |
                         Attributes{{"vectors_per_class", perClass}, {"classlabels_ints", s.permutation(3)}});
  else
    s.add(op, {x}, model | Attributes{{"n_supports", count}});
}

/// Full binary trees, in which node n leads to 2n + 1 and 2n + 2.
void oldForest(Sketch &s, const std::string &op, const Value &x) {
  Ints trees, nodes, ifTrue, ifFalse, leafTrees, leaves;
  Texts modes;
  for (const int64_t tree : counting(s.between(1, 3))) {
    const int64_t branches = s.oneOf({1, 3, 7});
    for (const int64_t node : counting((2 * branches) + 1)) {
      const bool isLeaf = node >= branches;
      trees.push_back(tree);
      nodes.push_back(node);
      modes.emplace_back(isLeaf ? "LEAF" : s.oneOf({"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT"}));
      ifTrue.push_back(isLeaf ? 0 : (2 * node) + 1);
      ifFalse.push_back(isLeaf ? 0 : (2 * node) + 2);
      if (isLeaf) {
        leafTrees.push_back(tree);
        leaves.push_back(node);
      }
    }
  }
  const bool classifies = op.ends_with("Classifier");
  const std::string vote = classifies ? "class_" : "target_";
  const Attributes forest{{"nodes_treeids", trees},
                          {"nodes_nodeids", nodes},
                          {"nodes_modes", modes},
                          {"nodes_truenodeids", ifTrue},
                          {"nodes_falsenodeids", ifFalse},
                          {"nodes_featureids", s.several(std::ssize(nodes), 0, x.extent(1) - 1)},
                          {"nodes_values", s.reals(std::ssize(nodes), -1, 1)},
                          {vote + "treeids", leafTrees},
                          {vote + "nodeids", leaves},
                          {vote + "ids", s.several(std::ssize(leaves), 0, 2)},
                          {vote + "weights", s.reals(std::ssize(leaves), 0.1, 1)}};
  if (classifies)
    s.addWithOutputs(2, op, {x}, forest | Attributes{{"classlabels_int64s", counting(3)}});
  else
    s.add(op, {x},
          forest | Attributes{{"n_targets", 3},
                              {"aggregate_function", s.oneOf({"SUM", "AVERAGE", "MIN", "MAX"})}});
}

/// One tree, each of whose branches leads to a leaf of its own, or on to the next branch.
void newForest(Sketch &s, const std::string &op, const Value &x) {
  const int64_t count = s.between(1, 5);
  s.add(op, {x},
        {{"tree_roots", Ints{0}},
         {"n_targets", 2},
         {"aggregate_function", s.between(0, 3)},
         {"nodes_featureids", s.several(count, 0, x.extent(1) - 1)},
         {"nodes_modes", s.draw(UInt8, {count}, Range{0, 3})},
         {"nodes_splits", s.draw(x.type(), {count})},
         {"nodes_truenodeids", counting(count)},
         {"nodes_trueleafs", Ints(count, 1)},
         {"nodes_falsenodeids", partOf(counting(count + 1), 1)},
         {"nodes_falseleafs", joined(Ints(count - 1, 0), {1})},
         {"leaf_targetids", s.several(count + 1, 0, 1)},
         {"leaf_weights", s.draw(x.type(), {count + 1})}});
}

void countNGrams(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {s.input(x.type(), {s.between(1, 3), s.between(2, 17)}, Range{0, 3})},
        {{"mode", s.oneOf({"TF", "IDF", "TFIDF"})},
         {"min_gram_length", s.between(1, 2)},
         {"max_gram_length", 2},
         {"max_skip_count", s.between(0, 2)},
         {"ngram_counts", Ints{0, 2}},
         {"ngram_indexes", counting(4)},
         {"pool_int64s", joined(partOf(s.permutation(4), 0, 2), s.permutation(4))},
         {"weights", s.reals(4, 0.1, 2)}});
}

} // namespace

Recipes classicalRecipes() {
  // The sketch imports version 5 of ai.onnx.ml, which replaces the tree operators, beside opset 21 and later.
  return {
      {"TfIdfVectorizer", countNGrams, typesOf(Int32, Int64)},
      {"ai.onnx.ml.ArrayFeatureExtractor", extractFeatures, typesOf(Float32, Float64, Int32, Int64), 2, 2},
      {"ai.onnx.ml.Binarizer", binarize, single},
      {"ai.onnx.ml.FeatureVectorizer", vectorize, single, 2, 2},
      {"ai.onnx.ml.Imputer", impute, single, 2, 2},
      {"ai.onnx.ml.LabelEncoder", encodeLabels, typesOf(Int64), 1, 2},
      {"ai.onnx.ml.LinearClassifier", linearModel, single, 2, 2},
      {"ai.onnx.ml.LinearRegressor", linearModel, single, 2, 2},
      {"ai.onnx.ml.Normalizer", normalize, single, 2, 2},
      {"ai.onnx.ml.OneHotEncoder", encodeOneHot, typesOf(Int64), 1, 2},
      {"ai.onnx.ml.Scaler", rescale, single, 2, 2},
      {"ai.onnx.ml.SVMClassifier", supportVectors, single, 2, 2},
      {"ai.onnx.ml.SVMRegressor", supportVectors, single, 2, 2},
      {"ai.onnx.ml.TreeEnsemble", newForest, typesOf(Float32, Float64), 2, 2, 21},
      {"ai.onnx.ml.TreeEnsembleClassifier", oldForest, single, 2, 2, 1, 1, 20},
      {"ai.onnx.ml.TreeEnsembleRegressor", oldForest, single, 2, 2, 1, 1, 20},
  };
}

} // namespace tenon::fuzz
