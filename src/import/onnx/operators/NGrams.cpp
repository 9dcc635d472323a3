// TfIdfVectorizer. The pool becomes a trie, which every position of the input walks at once.
#include "import/onnx/operators/MlCommon.h"

namespace tenon::onnx {
namespace {

using namespace ml;

/// An n-gram of the pool, and its place there.
struct Gram {
  llvm::ArrayRef<int64_t> tokens;
  int64_t number;
};

Expected<std::vector<Gram>> splitPool(llvm::ArrayRef<int64_t> pool, llvm::ArrayRef<int64_t> starts) {
  std::vector<Gram> grams;
  for (int64_t length = 1; length <= std::ssize(starts); ++length) {
    const int64_t start = starts[length - 1];
    const int64_t end = length < std::ssize(starts) ? starts[length] : std::ssize(pool);
    if (start < 0 || end < start || end > std::ssize(pool) || (end - start) % length != 0)
      return badInput("'ngram_counts' does not divide the pool into whole {}-grams", length);
    for (int64_t at = start; at < end; at += length)
      grams.push_back({pool.slice(at, length), std::ssize(grams)});
  }
  return grams;
}

Extents sortedSet(Extents values) {
  llvm::sort(values);
  values.erase(llvm::unique(values), values.end());
  return values;
}

int64_t positionIn(const Extents &sorted, int64_t value) {
  return llvm::lower_bound(sorted, value) - sorted.begin();
}

/// The trie's edges at one depth. An edge is `state * (words + 1) + word`, and its position the next state.
struct Level {
  Extents edges;
  /// For each state and then for no match, the n-gram that ends there, or else the number of n-grams.
  Extents endings;
};

Expected<std::vector<Level>> buildTrie(std::vector<Gram> grams, const Extents &words, int64_t longest) {
  const int64_t none = std::ssize(grams);
  std::vector<Level> levels;
  Extents states(none, 0);
  for (int64_t length = 1; length <= longest && !grams.empty(); ++length) {
    Level level;
    for (const Gram &gram : grams) {
      int64_t &state = states[gram.number];
      state = state * (std::ssize(words) + 1) + positionIn(words, gram.tokens[length - 1]);
      level.edges.push_back(state);
    }
    level.edges = sortedSet(std::move(level.edges));
    level.endings.assign(level.edges.size() + 1, none);
    for (const Gram &gram : grams) {
      const int64_t state = states[gram.number] = positionIn(level.edges, states[gram.number]);
      if (std::ssize(gram.tokens) == length && std::exchange(level.endings[state], gram.number) != none)
        return badInput("n-gram {} of the pool repeats an earlier one", gram.number);
    }
    std::erase_if(grams, [&](const Gram &gram) { return std::ssize(gram.tokens) == length; });
    levels.push_back(std::move(level));
  }
  return levels;
}

/// Adds one to `counts`, a flat [n-grams + 1, rows], for each entry of `found`, whose first axis is the row.
Result tally(Emitter &emit, Value counts, Value found) {
  const Shape shape = shapeOf(found), flat{product(shape)};
  const Value places =
      TENON_TRY(emit.reshape(emit.add(emit.mul(found, emit.scalarOf(shape[0])), emit.iota(shape, 0)), flat));
  const Value ones = TENON_TRY(emit.broadcast(emit.scalar(ElementType::Float32, 1), flat));
  return emit.make<tn::ScatterOp>(tn::ScatterKind::Add, counts, places, ones);
}

/// How often each n-gram occurs in each row, as [n-grams, rows].
Result countGrams(Emitter &emit, Node &node, const std::vector<Gram> &grams, const Extents &words) {
  const int64_t shortest = node.integer("min_gram_length", 0), longest = node.integer("max_gram_length", 0);
  const int64_t mostSkipped = node.integer("max_skip_count", -1), none = std::ssize(grams);
  if (shortest < 1 || longest < shortest || mostSkipped < 0)
    return badInput("needs 1 <= min_gram_length <= max_gram_length, and max_skip_count >= 0");
  const Value input = TENON_TRY(emit.cast(samplesOf(emit, node), ElementType::Int64));
  const Dim rows = shapeOf(input)[0], columns = shapeOf(input)[1];
  const auto unknownWord = static_cast<double>(words.size());
  // An n-gram that runs off the end of its row meets an unknown word.
  const Value tokens = TENON_TRY(emit.concat(
      {findKeys(emit, input, words), emit.broadcast(emit.scalar(ElementType::Int64, unknownWord), {rows, 1})},
      1));
  Value counts = TENON_TRY(emit.broadcast(emit.scalar(ElementType::Float32, 0), {rows * (none + 1)}));
  Value states = emit.scalar(ElementType::Int64, 0);
  int64_t length = 0;
  for (const Level &level : TENON_TRY(buildTrie(grams, words, longest))) {
    // Skips make no difference to single words, which count once.
    const Dim strides = length == 0 ? 1 : min(columns, std::min<int64_t>(mostSkipped, INT32_MAX)) + 1;
    const Shape grid{strides, columns};
    const Value reach = TENON_TRY(emit.mul(emit.add(emit.iota(grid, 0), 1.0), static_cast<double>(length)));
    const Value next = TENON_TRY(
        emit.gather(tokens, emit.min(emit.add(emit.iota(grid, 1), reach), emit.scalarOf(columns)), 1));
    states = TENON_TRY(findKeys(emit, emit.add(emit.mul(states, unknownWord + 1), next), level.edges));
    if (++length >= shortest)
      counts = TENON_TRY(
          tally(emit, counts, TENON_TRY(emit.gather(integerTable(emit, level.endings), states, 0))));
  }
  return emit.slice(TENON_TRY(emit.reshape(counts, {none + 1, rows})), 0, 0, none);
}

Result weigh(Emitter &emit, Node &node, Value counts, int64_t gramCount) {
  const std::string_view mode = node.text("mode", "");
  TENON_CHECK(choose("mode", mode, {"TF", "IDF", "TFIDF"}).takeError());
  const std::vector<double> weights = node.reals("weights");
  if (mode == "IDF")
    counts = TENON_TRY(emit.min(counts, 1.0));
  if (mode == "TF" || weights.empty())
    return counts;
  TENON_CHECK(checkLength("weights", weights.size(), gramCount));
  return emit.mul(counts, emit.reshape(realTable(emit, weights), {gramCount, 1}));
}

Result vectorizeGrams(Emitter &emit, Node &node) {
  TENON_CHECK(refuseStrings(node, {"pool_strings"}));
  if (isFloat(elementTypeOf(node.input(0))))
    return badInput("needs integers, not {}", tn::describe(node.input(0)));
  const Extents pool = node.integers("pool_int64s"), places = node.integers("ngram_indexes");
  const std::vector<Gram> grams = TENON_TRY(splitPool(pool, node.integers("ngram_counts")));
  TENON_CHECK(checkLength("ngram_indexes", places.size(), grams.size()));
  if (places.empty() || *llvm::min_element(places) < 0)
    return badInput("'ngram_indexes' must not be empty or negative");
  const Value counts = TENON_TRY(countGrams(emit, node, grams, sortedSet(pool)));
  const Value weighted = TENON_TRY(weigh(emit, node, counts, std::ssize(grams)));
  const Dim width = Dim(*llvm::max_element(places)) + 1;
  const Value zeros =
      TENON_TRY(emit.broadcast(emit.scalar(ElementType::Float32, 0), {width, shapeOf(counts)[1]}));
  const Value indices = TENON_TRY(integerTable(emit, places));
  const Value placed = TENON_TRY(emit.make<tn::ScatterOp>(tn::ScatterKind::Add, zeros, indices, weighted));
  return rankOf(node.input(0)) == 1 ? emit.reshape(placed, {width}) : emit.transpose(placed, {1, 0});
}

} // namespace

Converters nGramConverters() { return {{"TfIdfVectorizer", 9, 1, vectorizeGrams}}; }

} // namespace tenon::onnx
