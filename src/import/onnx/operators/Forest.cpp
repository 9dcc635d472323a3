#include "import/onnx/operators/Forest.h"
#include "support/ModelLimits.h"

namespace tenon::onnx::ml {
namespace {

using Fork = Forest::Fork;

/// The most comparisons on any path.
Expected<int64_t> depthOf(llvm::ArrayRef<Fork> forks) {
  Extents waiting(forks.size(), 0), depths(forks.size(), 0), ready;
  auto successors = [&](int64_t fork) {
    return llvm::ArrayRef(forks[fork].next).take_front(forks[fork].isLeaf ? 0 : 4);
  };
  for (int64_t fork = 0; fork < std::ssize(forks); ++fork)
    for (int64_t next : successors(fork))
      ++waiting[next];
  for (int64_t fork = 0; fork < std::ssize(forks); ++fork)
    if (waiting[fork] == 0)
      ready.push_back(fork);
  for (size_t done = 0; done < ready.size(); ++done)
    for (int64_t next : successors(ready[done])) {
      depths[next] = std::max(depths[next], depths[ready[done]] + 1);
      if (--waiting[next] == 0)
        ready.push_back(next);
    }
  if (ready.size() != forks.size())
    return badInput("a tree has a cycle");
  return *llvm::max_element(depths);
}

/// The leaf that each sample reaches in each tree, as [samples, trees].
Result walk(Emitter &emit, const Forest &forest, Value samples) {
  const int64_t depth = TENON_TRY(depthOf(forest.forks));
  const Dim rows = shapeOf(samples)[0], width = shapeOf(samples)[1];
  const Shape grid{rows, std::ssize(forest.roots)};
  const Value roots = TENON_TRY(emit.broadcast(integerTable(emit, forest.roots), grid));
  if (depth == 0)
    return roots;

  Extents features, successors;
  std::vector<double> thresholds;
  for (auto [index, fork] : llvm::enumerate(forest.forks)) {
    if (fork.feature < 0)
      return badInput("a node compares feature {}", fork.feature);
    features.push_back(fork.feature);
    thresholds.push_back(fork.threshold);
    for (int64_t next : fork.next)
      successors.push_back(fork.isLeaf ? static_cast<int64_t>(index) : next);
  }
  TENON_CHECK(emit.requireAtLeast(width - 1, *llvm::max_element(features),
                                  "a sample must have every feature that the trees compare"));
  const ElementType given = elementTypeOf(samples);
  const ElementType type =
      isFloat(given) && given != ElementType::Float64 ? forest.thresholdType : ElementType::Float64;
  const Value flat = TENON_TRY(emit.reshape(emit.cast(samples, type), {rows * width}));
  const Value featureTable = TENON_TRY(integerTable(emit, features));
  const Value thresholdTable = TENON_TRY(realTable(emit, thresholds, type));
  const Value successorTable = TENON_TRY(integerTable(emit, successors));

  auto descend = [&](Value, llvm::ArrayRef<Value> at) -> Expected<Emitter::Values> {
    const Value rowStarts = TENON_TRY(emit.mul(emit.iota(grid, 0), emit.scalarOf(width)));
    const Value x = TENON_TRY(emit.gather(flat, emit.add(rowStarts, emit.gather(featureTable, at[0], 0)), 0));
    const Value threshold = TENON_TRY(emit.gather(thresholdTable, at[0], 0));
    const Value aboveOrNan =
        TENON_TRY(emit.select(areEqual(emit, x, x), emit.scalar(ElementType::Int64, 2), 3.0));
    const Value outcome = TENON_TRY(emit.select(emit.less(x, threshold), 0.0,
                                                emit.select(areEqual(emit, x, threshold), 1.0, aboveOrNan)));
    return Emitter::Values{
        TENON_TRY(emit.gather(successorTable, emit.add(emit.mul(at[0], 4.0), outcome), 0))};
  };
  return TENON_TRY(emit.loop(depth, false, {roots}, descend)).front();
}

/// The votes as two tables of [forks, most votes of any leaf]. Spare entries go to a target past the last.
struct VoteTables {
  Tensor targets, weights;
};

Expected<VoteTables> tabulateVotes(const Forest &forest, int64_t targets) {
  int64_t most = 1;
  for (const Fork &fork : forest.forks)
    most = std::max<int64_t>(most, std::ssize(fork.votes));
  const Extents shape{std::ssize(forest.forks), most};
  if (elementCount(shape) >
      limits::describedBytes / static_cast<int64_t>(sizeof(int64_t) + byteSizeOf(forest.sumType)))
    return badInput("{} nodes with up to {} votes each are too many: their tables pass the limit of {} bytes",
                    shape[0], most, limits::describedBytes);
  VoteTables tables{Tensor(ElementType::Int64, shape), Tensor(forest.sumType, shape)};
  std::ranges::fill(tables.targets.mutableElements<int64_t>(), targets);
  for (int64_t fork = 0; fork < shape[0]; ++fork) {
    int64_t place = fork * most;
    for (const Forest::Vote &vote : forest.forks[fork].votes) {
      if (vote.target < 0 || vote.target >= targets)
        return badInput("a leaf votes for target {}, but there are {}", vote.target, targets);
      tables.targets.setInteger(place, vote.target);
      tables.weights.setDouble(place++, vote.weight);
    }
  }
  return tables;
}

} // namespace

void Forest::setComparison(int64_t fork, int64_t feature, Comparison comparison, double threshold,
                           Branches branches) {
  using enum Comparison;
  auto branch = [&](std::initializer_list<Comparison> holding) {
    const bool holds =
        std::isnan(threshold) ? comparison == Unequal : llvm::is_contained(holding, comparison);
    return holds ? branches.ifTrue : branches.ifFalse;
  };
  forks[fork] = {feature,
                 threshold,
                 {branch({AtMost, Below, Unequal}), branch({AtMost, AtLeast, Equal}),
                  branch({AtLeast, Above, Unequal}), branches.nanIsTrue ? branches.ifTrue : branches.ifFalse},
                 false};
}

void Forest::setMembership(int64_t fork, int64_t feature, llvm::ArrayRef<double> members, Branches branches) {
  const size_t middle = members.size() / 2;
  setComparison(fork, feature, Comparison::Equal, members.empty() ? NAN : members[middle], branches);
  if (members.empty())
    return;
  for (auto [outcome, half] : {std::pair(0, members.take_front(middle)), {2, members.drop_front(middle + 1)}})
    if (!half.empty()) {
      const int64_t added = forks[fork].next[outcome] = std::ssize(forks);
      forks.emplace_back();
      setMembership(added, feature, half, branches);
    }
}

Result Forest::evaluate(Emitter &emit, Value samples, int64_t targets, Aggregate aggregate) const {
  if (roots.empty() || targets < 1 || targets > INT32_MAX)
    return badInput("cannot have {} trees and {} targets", roots.size(), targets);
  const VoteTables tables = TENON_TRY(tabulateVotes(*this, targets));
  const Value leaves = TENON_TRY(walk(emit, *this, samples));
  const Value voted = TENON_TRY(emit.gather(emit.constant(tables.targets), leaves, 0));
  const Shape shape = shapeOf(voted), flat{product(shape)};
  const Value places = TENON_TRY(
      emit.reshape(emit.add(emit.mul(emit.iota(shape, 0), static_cast<double>(targets + 1)), voted), flat));
  const Value weights = TENON_TRY(emit.reshape(emit.gather(emit.constant(tables.weights), leaves, 0), flat));

  auto [kind, start] = std::pair(tn::ScatterKind::Add, 0.0);
  if (aggregate == Aggregate::Min)
    kind = tn::ScatterKind::Min, start = HUGE_VAL;
  if (aggregate == Aggregate::Max)
    kind = tn::ScatterKind::Max, start = -HUGE_VAL;
  const Value initial = TENON_TRY(emit.broadcast(emit.scalar(sumType, start), {shape[0] * (targets + 1)}));
  const Value all = TENON_TRY(
      emit.reshape(emit.make<tn::ScatterOp>(kind, initial, places, weights), {shape[0], targets + 1}));
  const Value scores = TENON_TRY(emit.slice(all, 1, 0, targets));
  if (aggregate == Aggregate::Average)
    return emit.div(scores, static_cast<double>(roots.size()));
  return aggregate == Aggregate::Sum ? scores : emit.select(areEqual(emit, scores, start), 0.0, scores);
}

} // namespace tenon::onnx::ml
