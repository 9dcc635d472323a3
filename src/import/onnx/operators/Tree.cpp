// The tree ensembles of ai.onnx.ml: their two encodings, read into a `Forest`.
#include "import/onnx/operators/Forest.h"

#include <set>

namespace tenon::onnx {
namespace {

using namespace ml;

Expected<Extents> integerColumn(Node &node, const std::string &attribute, size_t length) {
  Extents values = node.integers(attribute);
  TENON_CHECK(checkLength(attribute, values.size(), length));
  return values;
}

/// The columns that say what each node compares and where it leads.
struct Links {
  Extents features, ifTrue, ifFalse, nanIsTrue;
};

Expected<Links> readLinks(Node &node, size_t count) {
  node.ignore("nodes_hitrates");
  Links links{TENON_TRY(integerColumn(node, "nodes_featureids", count)),
              TENON_TRY(integerColumn(node, "nodes_truenodeids", count)),
              TENON_TRY(integerColumn(node, "nodes_falsenodeids", count)),
              node.integers("nodes_missing_value_tracks_true")};
  if (links.nanIsTrue.empty())
    links.nanIsTrue.resize(count);
  TENON_CHECK(checkLength("nodes_missing_value_tracks_true", links.nanIsTrue.size(), count));
  return links;
}

/// A list of floats, or from opset 3 the tensor that may stand in for it.
Expected<Tensor> realColumn(Node &node, const std::string &attribute) {
  if (node.opset() >= 3 && node.has(attribute + "_as_tensor"))
    return node.tensor(attribute + "_as_tensor");
  const std::vector<double> values = node.reals(attribute);
  return Tensor::fromDoubles(ElementType::Float32, {std::ssize(values)}, values);
}

ElementType realTypeFor(std::initializer_list<ElementType> types) {
  return llvm::is_contained(types, ElementType::Float64) ? ElementType::Float64 : ElementType::Float32;
}

/// Reads the older encoding, in which a node is named by its tree and its number there.
class NumberedTrees {
public:
  explicit NumberedTrees(Node &node)
      : node(node), trees(node.integers("nodes_treeids")), forest(trees.size()) {}

  /// `prefix` starts the names of the votes' attributes.
  Expected<Forest> read(const std::string &prefix) && {
    const Extents numbers = TENON_TRY(integerColumn(node, "nodes_nodeids", trees.size()));
    for (int64_t fork = 0; fork < std::ssize(trees); ++fork)
      if (!places.try_emplace({trees[fork], numbers[fork]}, fork).second)
        return badInput("tree {} has two nodes numbered {}", trees[fork], numbers[fork]);
    TENON_CHECK(readForks());
    TENON_CHECK(readVotes(prefix));
    findRoots();
    return std::move(forest);
  }

private:
  Expected<int64_t> find(int64_t tree, int64_t number) const {
    if (const auto found = places.find({tree, number}); found != places.end())
      return found->second;
    return badInput("tree {} has no node {}", tree, number);
  }

  Error readForks() {
    node.ignore("nodes_hitrates_as_tensor");
    const Links links = TENON_TRY(readLinks(node, trees.size()));
    const Tensor thresholds = TENON_TRY(realColumn(node, "nodes_values"));
    const auto modes = node.texts("nodes_modes");
    TENON_CHECK(checkLength("nodes_values", thresholds.size(), trees.size()));
    TENON_CHECK(checkLength("nodes_modes", modes.size(), trees.size()));
    forest.thresholdType = realTypeFor({thresholds.type()});
    for (int64_t fork = 0; fork < std::ssize(trees); ++fork) {
      const int64_t mode = TENON_TRY(
          choose("nodes_modes", modes[fork],
                 {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "LEAF"}));
      if (modes[fork] != "LEAF")
        forest.setComparison(fork, links.features[fork], static_cast<Comparison>(mode),
                             thresholds.getDouble(fork),
                             {TENON_TRY(find(trees[fork], links.ifTrue[fork])),
                              TENON_TRY(find(trees[fork], links.ifFalse[fork])), links.nanIsTrue[fork] != 0});
    }
    return Error::success();
  }

  Error readVotes(const std::string &prefix) {
    const Tensor weights = TENON_TRY(realColumn(node, prefix + "weights"));
    const Extents voters = TENON_TRY(integerColumn(node, prefix + "treeids", weights.size()));
    const Extents numbers = TENON_TRY(integerColumn(node, prefix + "nodeids", weights.size()));
    const Extents targets = TENON_TRY(integerColumn(node, prefix + "ids", weights.size()));
    forest.sumType = realTypeFor({weights.type(), elementTypeOf(node.input(0))});
    for (int64_t vote = 0; vote < weights.size(); ++vote)
      forest.forks[TENON_TRY(find(voters[vote], numbers[vote]))].votes.push_back(
          {targets[vote], weights.getDouble(vote)});
    return Error::success();
  }

  /// A tree's root is its first node that no other leads to.
  void findRoots() {
    std::vector<bool> reached(trees.size());
    for (const Forest::Fork &fork : forest.forks)
      if (!fork.isLeaf)
        for (int64_t next : fork.next)
          reached[next] = true;
    std::set<int64_t> rooted;
    for (int64_t fork = 0; fork < std::ssize(trees); ++fork)
      if (!reached[fork] && rooted.insert(trees[fork]).second)
        forest.roots.push_back(fork);
  }

  Node &node;
  Extents trees;
  Forest forest;
  std::map<std::pair<int64_t, int64_t>, int64_t> places;
};

Result addBase(Emitter &emit, Value scores, const Tensor &base) {
  if (base.size() == 0)
    return scores;
  TENON_CHECK(checkLength("base_values", base.size(), shapeOf(scores)[1].value()));
  return emit.add(scores, emit.cast(emit.constant(base.reshaped({base.size()})), elementTypeOf(scores)));
}

Result regress(Emitter &emit, Node &node) {
  const Transform transform = TENON_TRY(readTransform(node));
  const auto aggregate = static_cast<Aggregate>(TENON_TRY(choose(
      "aggregate_function", node.text("aggregate_function", "SUM"), {"AVERAGE", "SUM", "MIN", "MAX"})));
  const Forest forest = TENON_TRY(NumberedTrees(node).read("target_"));
  const Value samples = TENON_TRY(samplesOf(emit, node));
  const Value scores = TENON_TRY(forest.evaluate(emit, samples, node.integer("n_targets", 0), aggregate));
  const Tensor base = TENON_TRY(realColumn(node, "base_values"));
  return emit.cast(transformScores(emit, addBase(emit, scores, base), transform), ElementType::Float32);
}

/// When all votes of a model with two classes carry one id, they give the second class's score. That is a
/// probability if no vote is negative and no transform would make one, and otherwise a margin.
Result binaryScores(Emitter &emit, Forest forest, Value samples, const Tensor &base, Transform transform) {
  bool isProbability = transform == Transform::None || transform == Transform::Probit;
  for (Forest::Fork &fork : forest.forks)
    for (Forest::Vote &vote : fork.votes) {
      vote.target = 0;
      isProbability &= vote.weight >= 0;
    }
  const Tensor ownBase = base.size() == 2 ? Tensor::fromDoubles(base.type(), {1}, {base.getDouble(1)}) : base;
  const Value second =
      TENON_TRY(addBase(emit, TENON_TRY(forest.evaluate(emit, samples, 1, Aggregate::Sum)), ownBase));
  return isProbability ? emit.concat({emit.sub(1.0, second), second}, 1) : withOpposite(emit, second);
}

Result classify(Emitter &emit, Node &node) {
  const Extents labels = TENON_TRY(readLabels(node, "classlabels_int64s")),
                voted = node.integers("class_ids");
  const Transform transform = TENON_TRY(readTransform(node));
  Forest forest = TENON_TRY(NumberedTrees(node).read("class_"));
  const Value samples = TENON_TRY(samplesOf(emit, node));
  const Tensor base = TENON_TRY(realColumn(node, "base_values"));
  Value scores;
  if (labels.size() == 2 && !voted.empty() && llvm::all_equal(voted) && (voted[0] == 0 || voted[0] == 1))
    scores = TENON_TRY(binaryScores(emit, std::move(forest), samples, base, transform));
  else
    scores = TENON_TRY(
        addBase(emit, TENON_TRY(forest.evaluate(emit, samples, std::ssize(labels), Aggregate::Sum)), base));
  node.setOutput(1, TENON_TRY(emit.cast(transformScores(emit, scores, transform), ElementType::Float32)));
  return bestLabels(emit, scores, labels);
}

Expected<int64_t> below(Name attribute, int64_t value, int64_t limit) {
  if (value < 0 || value >= limit)
    return badInput("'{}' holds {}, which is not from 0 to {}", attribute, value, limit - 1);
  return value;
}

/// The sets of `membership_values`, which NaNs separate, each in ascending order.
Expected<std::vector<std::vector<double>>> readSets(Node &node) {
  const Tensor values =
      node.has("membership_values") ? TENON_TRY(node.tensor("membership_values")) : Tensor();
  std::vector<std::vector<double>> sets;
  for (int64_t index = 0; index < values.size(); ++index) {
    if (index == 0 || std::isnan(values.getDouble(index - 1)))
      sets.emplace_back();
    if (!std::isnan(values.getDouble(index)))
      sets.back().push_back(values.getDouble(index));
  }
  for (std::vector<double> &set : sets)
    llvm::sort(set);
  return sets;
}

/// Reads TreeEnsemble's encoding, in which nodes and leaves are named by their places in two lists.
Expected<Forest> readListedTrees(Node &node) {
  constexpr int64_t memberMode = 6;
  const Tensor modes = TENON_TRY(node.tensor("nodes_modes")), splits = TENON_TRY(node.tensor("nodes_splits"));
  const Tensor weights = TENON_TRY(node.tensor("leaf_weights"));
  const int64_t count = modes.size(), leaves = weights.size();
  TENON_CHECK(checkLength("nodes_splits", splits.size(), count));
  const Links links = TENON_TRY(readLinks(node, count));
  const Extents trueLeaves = TENON_TRY(integerColumn(node, "nodes_trueleafs", count));
  const Extents falseLeaves = TENON_TRY(integerColumn(node, "nodes_falseleafs", count));
  const Extents targets = TENON_TRY(integerColumn(node, "leaf_targetids", leaves));
  const std::vector<std::vector<double>> sets = TENON_TRY(readSets(node));

  Forest forest(count + leaves);
  forest.thresholdType = forest.sumType =
      realTypeFor({splits.type(), weights.type(), elementTypeOf(node.input(0))});
  for (int64_t root : node.integers("tree_roots"))
    forest.roots.push_back(TENON_TRY(below("tree_roots", root, count)));
  for (int64_t leaf = 0; leaf < leaves; ++leaf)
    forest.forks[count + leaf].votes = {{targets[leaf], weights.getDouble(leaf)}};
  auto placeOf = [&](Name attribute, int64_t place, int64_t isLeaf) -> Expected<int64_t> {
    return TENON_TRY(below(attribute, place, isLeaf ? leaves : count)) + (isLeaf ? count : 0);
  };
  size_t setsUsed = 0;
  for (int64_t fork = 0; fork < count; ++fork) {
    const Forest::Branches branches{
        TENON_TRY(placeOf("nodes_truenodeids", links.ifTrue[fork], trueLeaves[fork])),
        TENON_TRY(placeOf("nodes_falsenodeids", links.ifFalse[fork], falseLeaves[fork])),
        links.nanIsTrue[fork] != 0};
    const int64_t mode = TENON_TRY(below("nodes_modes", modes.getInteger(fork), memberMode + 1));
    if (mode != memberMode)
      forest.setComparison(fork, links.features[fork], static_cast<Comparison>(mode), splits.getDouble(fork),
                           branches);
    else if (setsUsed++ < sets.size())
      forest.setMembership(fork, links.features[fork], sets[setsUsed - 1], branches);
  }
  if (setsUsed != sets.size())
    return badInput("'membership_values' has {} sets, but needs {}", sets.size(), setsUsed);
  return forest;
}

Result ensemble(Emitter &emit, Node &node) {
  TENON_CHECK(checkFloat(node.input(0)));
  const auto transform =
      static_cast<Transform>(TENON_TRY(below("post_transform", node.integer("post_transform", 0), 5)));
  const auto aggregate = static_cast<Aggregate>(
      TENON_TRY(below("aggregate_function", node.integer("aggregate_function", 1), 4)));
  const Forest forest = TENON_TRY(readListedTrees(node));
  const Value samples = TENON_TRY(samplesOf(emit, node));
  return emit.cast(transformScores(emit,
                                   forest.evaluate(emit, samples, node.integer("n_targets", 0), aggregate),
                                   transform),
                   elementTypeOf(samples));
}

} // namespace

Converters treeConverters() {
  return {
      {"TreeEnsemble", 5, 1, ensemble, domain},
      {"TreeEnsembleClassifier", 1, 1, classify, domain},
      {"TreeEnsembleRegressor", 1, 1, regress, domain},
  };
}

} // namespace tenon::onnx
