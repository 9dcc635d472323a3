// Multi-head attention, and the plain and additive attention of one head.
#include "import/keras/LayerKind.h"
#include "import/keras/layers/Activation.h"
#include "import/keras/layers/Core.h"

#include <cmath>

namespace tenon::keras {
namespace {

/// [1, queries, keys]: how far each key lies before each query.
Value distances(Builder &graph, const Value &query, const Value &key, int64_t axis) {
  const auto positions = [&](const Value &x) {
    const Value length = graph.squeeze(graph.extents(x, axis, axis + 1), 0);
    return graph.node("Range", {graph.scalar(length.type, 0), length, graph.scalar(length.type, 1)})
        .withRank(1);
  };
  return graph.apply("Sub",
                     {graph.unsqueeze(positions(query), {0, 2}), graph.unsqueeze(positions(key), {0, 1})});
}

Value causalMask(Builder &graph, const Value &query, const Value &key, int64_t axis) {
  return graph.test("GreaterOrEqual", distances(graph, query, key, axis),
                    graph.scalar(ElementType::Int64, 0));
}

Value both(Builder &graph, const Value &first, const Value &second) {
  return first && second ? graph.apply("And", {first, second}) : first ? first : second;
}

/// A mask of queries gains an axis for the keys, and one of keys an axis for the queries.
Value forScores(Builder &graph, const Value &mask, bool isOfQueries) {
  return mask ? graph.unsqueeze(mask, isOfQueries ? mask.rank : std::max<int64_t>(mask.rank - 1, 0)) : mask;
}

class MultiHead {
public:
  explicit MultiHead(Call &call)
      : call(call), graph(call.graph), heads(call.config.count("num_heads")),
        keySize(call.config.count("key_dim")), valueSize(call.config.count("value_dim", keySize)) {
    // The weights show the first three, and Keras 2 builds the layer from the others.
    call.config.ignore({"use_bias", "use_gate", "output_shape", "query_shape", "key_shape", "value_shape"});
    // Whether Keras 2 hides a score by replacing it or by adding to it.
    call.config.ignore({"softmax_robust_masking"});
  }

  Expected<Results> run() {
    query = TENON_TRY(call.floats(3));
    value = TENON_TRY(call.input("value"));
    key = call.arguments.has("key") ? TENON_TRY(call.input("key")) : value;
    if (value.rank != query.rank || key.rank != query.rank)
      return badInput("the query, the key and the value must have one rank");
    axes = TENON_TRY(
        resolveAxes(call.config.integers("attention_axes", axisRange(1, query.rank - 1)), query.rank));
    if (axes.empty() || llvm::is_contained(axes, query.rank - 1))
      return badInput("it cannot attend over the features, or over no axis");
    const bool givesScores = call.arguments.flag("return_attention_scores");
    Value queryMask = TENON_TRY(call.mask(query, "query_mask"));
    if (call.version.attentionDetachesMasks()) {
      queryMask = query.maskOrNone();
      for (const Value &x : {query, key, value})
        graph.detachMask(x);
    }
    const Value mask = TENON_TRY(scoreMask(queryMask));

    const Value queries = TENON_TRY(projectHeads(query, "query_dense", keySize));
    const Value keys = TENON_TRY(projectHeads(key, "key_dense", keySize));
    const Value values = TENON_TRY(projectHeads(value, "value_dense", valueSize));
    const Value shares = weigh(queries, keys, mask, givesScores);
    Value mixed = ungather(graph.node("MatMul", {shares, gather(values)}), queries);
    if (call.layer.weights.contains("gate_dense/kernel"))
      mixed = graph.apply(
          "Mul", {mixed, graph.node("Sigmoid", {TENON_TRY(projectHeads(query, "gate_dense", valueSize))})});
    Results results = TENON_TRY(projectOutput(mixed)).withMask(queryMask);
    if (givesScores)
      results.push_back(spreadScores(shares));
    return results;
  }

private:
  /// From [..., features] to [..., heads, size].
  Expected<Value> projectHeads(const Value &x, const std::string &dense, int64_t size) {
    const Value kernel = TENON_TRY(call.shapedWeight(dense + "/kernel", {Call::any, heads, size}));
    const Value bias = TENON_TRY(call.shapedWeight(dense + "/bias", {heads, size}));
    const Value rows =
        project(graph, graph.cast(x, call.type),
                graph.reshapeConstant(kernel, {call.shapeOf(dense + "/kernel")[0], heads * size}),
                bias ? graph.reshapeConstant(bias, {heads * size}) : bias);
    Extents shape(x.rank - 1, 0);
    shape.append({heads, size});
    return graph.reshape(rows, shape);
  }

  Expected<Value> projectOutput(const Value &mixed) {
    const llvm::ArrayRef<int64_t> stored = call.shapeOf("output_dense/kernel");
    Extents kernelShape(std::max<size_t>(stored.size(), 3), Call::any);
    kernelShape[0] = heads;
    kernelShape[1] = valueSize;
    const Value kernel = TENON_TRY(call.shapedWeight("output_dense/kernel", kernelShape));
    const llvm::ArrayRef<int64_t> outputShape = stored.drop_front(2);
    const int64_t width = elementCount(outputShape);
    const Value bias = TENON_TRY(call.shapedWeight("output_dense/bias", outputShape));
    Extents shape(query.rank - 1, 0);
    shape.push_back(heads * valueSize);
    const Value rows =
        project(graph, graph.reshape(mixed, shape), graph.reshapeConstant(kernel, {heads * valueSize, width}),
                bias ? graph.reshapeConstant(bias, {width}) : bias);
    shape.pop_back();
    llvm::append_range(shape, outputShape);
    return outputShape.size() == 1 ? rows : graph.reshape(rows, shape);
  }

  /// The axes of a projection that attention treats apart, the heads among them.
  int64_t batchRank() const { return query.rank - std::ssize(axes); }

  /// Those axes, then the ones that it attends over, then the features.
  Extents gatheringOrder() const {
    Extents order = axisRange(0, query.rank);
    llvm::erase_if(order, [&](int64_t axis) { return llvm::is_contained(axes, axis); });
    order.append(axes);
    order.push_back(query.rank);
    return order;
  }

  /// A projection as matrices, with a row for each position.
  Value gather(const Value &x) {
    Value ordered = graph.transpose(x, gatheringOrder());
    if (axes.size() == 1)
      return ordered;
    Extents front(batchRank(), 0);
    front.push_back(-1);
    return graph.reshape(ordered, {graph.integers(front), graph.extents(x, x.rank - 1, x.rank)},
                         batchRank() + 2);
  }

  Value ungather(Value rows, const Value &queries) {
    const Extents order = gatheringOrder();
    if (axes.size() > 1)
      rows = graph.reshape(
          rows, {graph.extents(graph.transpose(queries, order), 0, query.rank), graph.integers(valueSize)},
          query.rank + 1);
    Extents inverse(order.size());
    for (auto [place, axis] : llvm::enumerate(order))
      inverse[axis] = static_cast<int64_t>(place);
    return graph.transpose(rows, inverse);
  }

  /// From matrices to Keras's scores, which have each of the queries' and the keys' axes.
  Value spreadScores(const Value &scores) {
    if (axes.size() == 1)
      return scores;
    Values lists{graph.extents(scores, 0, batchRank())};
    for (const Value &x : {query, key})
      for (const int64_t axis : axes)
        lists.push_back(graph.extents(x, axis, axis + 1));
    return graph.reshape(scores, lists, batchRank() + 2 * std::ssize(axes));
  }

  /// With the rank of Keras's scores, or nothing.
  Expected<Value> scoreMask(const Value &queryMask) {
    Value mask = forScores(graph, queryMask, true);
    mask = both(graph, mask, forScores(graph, TENON_TRY(call.mask(value, "value_mask")), false));
    mask = both(
        graph, mask,
        forScores(graph, TENON_TRY(call.mask(call.arguments.has("key") ? key : Value(), "key_mask")), false));
    if (call.arguments.flag("use_causal_mask"))
      mask = both(graph, mask, causalMask(graph, query, value, 1));
    if (call.config.has("sliding_window")) {
      const Value reach =
          graph.scalar(ElementType::Int64, static_cast<double>(call.config.count("sliding_window")));
      mask = both(graph, mask,
                  graph.test("Less", graph.node("Abs", {distances(graph, query, value, 1)}), reach));
    }
    mask = both(graph, mask, TENON_TRY(call.mask({}, "attention_mask")));
    const int64_t own = 2 * std::ssize(axes), rank = batchRank() + own;
    if (!mask)
      return mask;
    if (mask.rank < own || mask.rank > rank)
      return badInput("the mask has rank {}, but must have {} to {}", mask.rank, own, rank);
    return graph.unsqueeze(mask, axisRange(mask.rank - own, rank - own));
  }

  Value weigh(const Value &queries, const Value &keys, Value mask, bool givesScores) {
    Extents swap = axisRange(0, batchRank() + 2);
    std::swap(swap.end()[-1], swap.end()[-2]);
    const Value products = graph.node("MatMul", {gather(queries), graph.transpose(gather(keys), swap)});
    const Value scores = graph.apply("Mul", products, 1 / std::sqrt(static_cast<double>(keySize)));
    // It matters to a query that may see no key, which gets either nothing or the mean of the values.
    const bool isFused = call.config.real("dropout", 0) == 0 && !givesScores && query.rank == 3 &&
                         call.version.fusesAttention();
    if (!mask)
      return softmax(graph, scores, scores.rank - 1);
    if (axes.size() > 1)
      mask = graph.reshape(graph.broadcastLike(mask, spreadScores(scores)),
                           {graph.extents(scores, 0, scores.rank)}, scores.rank);
    const Value shares = softmax(graph, hideScores(graph, scores, mask), scores.rank - 1);
    return isFused || !call.version.softmaxZeroesHidden()
               ? shares
               : graph.select(mask, shares, graph.scalar(shares.type, 0));
  }

  Call &call;
  Builder &graph;
  int64_t heads, keySize, valueSize;
  Value query, key, value;
  Extents axes;
};

Expected<Results> multiHead(Call &call) { return MultiHead(call).run(); }

Slots multiHeadSlots(const Layer &layer) {
  Slots slots;
  for (const std::string dense : {"query_dense", "key_dense", "gate_dense", "value_dense", "output_dense"})
    if (dense != "gate_dense" || layer.has("use_gate", false))
      for (const Slot &slot : kernelAndBias(layer))
        slots.push_back({slot.name, dense});
  return slots;
}

Value singleHeadScores(Call &call, const Value &query, const Value &key) {
  Builder &graph = call.graph;
  const Value scale = call.weight("scale");
  const auto scaled = [&](const Value &x) { return scale ? graph.apply("Mul", {x, scale}) : x; };
  const bool isAdditive = call.layer.className == "AdditiveAttention";
  if (!isAdditive && call.config.choice("score_mode", {"dot", "concat"}) == "dot")
    return scaled(graph.node("MatMul", {graph.plain(query), graph.transpose(key, {0, 2, 1})}));
  const Value sums = graph.apply("Add", {graph.unsqueeze(query, 2), graph.unsqueeze(key, 1)});
  if (isAdditive)
    return graph.reduce("ReduceSum", scaled(graph.node("Tanh", {sums})), 3, false);
  const Value scores = graph.reduce("ReduceSum", graph.node("Tanh", {scaled(sums)}), 3, false);
  const Value factor = call.weight("concat_score_weight");
  return factor ? graph.apply("Mul", {scores, factor}) : scores;
}

Expected<Results> singleHead(Call &call) {
  Builder &graph = call.graph;
  call.config.ignore({"use_scale", "dropout", "score_mode"});
  const Values inputs = TENON_TRY(call.maskedInputs());
  if (inputs.size() < 2 || inputs.size() > 3 ||
      llvm::any_of(inputs, [](const Value &x) { return x.rank != 3; }))
    return badInput("it needs a query, a value and perhaps a key, each of rank 3");
  const Value &query = inputs[0], &value = inputs[1];
  const Value scores = singleHeadScores(call, query, inputs.back());
  Value mask = forScores(graph, value.maskOrNone(), false);
  // Before Keras 2.10 this was a setting.
  if (const bool isCausal = call.config.flag("causal"); call.arguments.flag("use_causal_mask") || isCausal)
    mask = both(graph, mask, causalMask(graph, query, value, 1));
  Value shares = softmax(graph, mask ? hideScores(graph, scores, mask) : scores, 2);
  const Value zero = graph.scalar(shares.type, 0);
  if (mask && call.version.singleHeadZeroesHidden())
    shares = graph.select(mask, shares, zero);
  Value output = graph.node("MatMul", {shares, graph.plain(value)});
  if (query.mask)
    output = graph.select(forScores(graph, *query.mask, true), output, zero);
  Results results = output.withMask(query.maskOrNone());
  if (call.arguments.flag("return_attention_scores"))
    results.push_back(shares);
  return results;
}

Slots singleHeadSlots(const Layer &layer) {
  Slots slots;
  if (layer.has("use_scale", layer.className == "AdditiveAttention"))
    slots.push_back({"scale"});
  if (layer.className == "Attention" && textOf(layer.config, "score_mode") == "concat")
    slots.push_back({"concat_score_weight"});
  return slots;
}

} // namespace

LayerKinds attentionKinds() {
  return {
      {"MultiHeadAttention", multiHead, Masks::Set, multiHeadSlots,
       "query value key query_mask value_mask key_mask attention_mask return_attention_scores training "
       "use_causal_mask"},
      {"AdditiveAttention Attention", singleHead, Masks::Set, singleHeadSlots,
       "inputs mask training return_attention_scores use_causal_mask"},
  };
}

} // namespace tenon::keras
