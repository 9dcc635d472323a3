// ONNX Runtime's forms of attention and rotary position embedding, as its CPU provider computes them.
#include "import/onnx/operators/Heads.h"

#include <cfloat>

namespace tenon::onnx {
namespace {

using enum tn::CompareKind;
using tn::BinaryKind::And;

struct Heads {
  Value query, key, value;
};

/// A scale of zero asks for the default.
std::optional<double> readScale(Node &node) {
  const double scale = node.real("scale", 0);
  return scale == 0 ? std::nullopt : std::optional(scale);
}

/// Cuts the last axis into parts of the three sizes.
Expected<Heads> unpack(Emitter &emit, Value packed, const std::array<Dim, 3> &sizes) {
  TENON_CHECK(checkRankAtLeast(packed, 1));
  const int64_t axis = rankOf(packed) - 1;
  packed = TENON_TRY(emit.requireExtent(packed, axis, sizes[0] + sizes[1] + sizes[2],
                                        "the packed size must be that of a query, a key and a value"));
  const Value query = TENON_TRY(emit.slice(packed, axis, 0, sizes[0]));
  const Value key = TENON_TRY(emit.slice(packed, axis, sizes[0], sizes[1]));
  const Value value = TENON_TRY(emit.slice(packed, axis, sizes[0] + sizes[1], sizes[2]));
  return Heads{query, key, value};
}

Expected<Heads> splitAll(Emitter &emit, const Heads &tokens, int64_t queryHeads, int64_t keyHeads) {
  const Value query = TENON_TRY(splitHeads(emit, tokens.query, queryHeads));
  const Value key = TENON_TRY(splitHeads(emit, tokens.key, keyHeads));
  const Value value = TENON_TRY(splitHeads(emit, tokens.value, keyHeads));
  return Heads{query, key, value};
}

/// A vector mask holds each sample's end, and perhaps then each sample's start.
Result keysInRange(Emitter &emit, Value scores, Value mask) {
  const Dim batch = shapeOf(scores)[0], length = shapeOf(mask)[0];
  TENON_CHECK(
      emit.requireEqual((length - batch) * (length - batch * 2), 0,
                        "a mask with one axis is supported only with one or two entries for each sample"));
  const Value bounds = TENON_TRY(
      emit.reshape(emit.cast(padKeys(emit, mask, batch * 2, 0), ElementType::Int64), {batch * 2, 1, 1, 1}));
  const Term key = keyIndices(emit, scores);
  return emit.binary(And, emit.less(key, emit.slice(bounds, 0, 0, batch)),
                     emit.compare(Ge, key, emit.slice(bounds, 0, batch, batch)));
}

Result unmaskedKeys(Emitter &emit, Value scores, Value mask) {
  TENON_CHECK(checkIndices(mask, "the mask"));
  if (rankOf(mask) == 1)
    return keysInRange(emit, scores, mask);
  if (rankOf(mask) != 2 && rankOf(mask) != 3)
    return badInput("a mask with {} axes is not supported", rankOf(mask));
  Shape shape = shapeOf(mask);
  shape.insert(shape.begin() + 1, 4 - shape.size(), 1);
  return emit.less(0.0, emit.reshape(mask, shape));
}

/// What Attention and MultiHeadAttention share. The first `past` keys come from a cache.
Result attend(Emitter &emit, Node &node, const Heads &heads, const Dim &past, Value mask, Value bias) {
  Value scores = TENON_TRY(attentionScores(emit, heads.query, heads.key, readScale(node)));
  const ElementType type = elementTypeOf(scores);
  const double penalty = node.real("mask_filter_value", -10000);
  if (bias)
    scores = TENON_TRY(addBias(emit, scores, bias));
  if (mask)
    scores = TENON_TRY(
        addBias(emit, scores, emit.select(unmaskedKeys(emit, scores, mask), emit.scalar(type, 0), penalty)));
  if (node.flag("unidirectional")) {
    // A lone query sees every key.
    const Dim visible = past + (1 - min(max(shapeOf(scores)[2] - 1, 0), 1)) * shapeOf(scores)[3];
    scores = TENON_TRY(emit.select(causalMask(emit, scores, emit.scalarOf(visible)), scores, -FLT_MAX));
  }
  const Value weights = TENON_TRY(softmaxOfKeys(emit, scores));
  return mergeHeads(emit, emit.cast(weighValues(emit, weights, heads.value), elementTypeOf(heads.query)));
}

Expected<Heads> project(Emitter &emit, Node &node) {
  TENON_CHECK(checkRankIs(node.input(0), 3, "the input"));
  TENON_CHECK(checkRankIs(node.input(1), 2, "the weights"));
  Value packed = TENON_TRY(matrixProduct(emit, node.input(0), node.input(1)));
  if (node.hasInput(2))
    packed = TENON_TRY(addBias(emit, packed, node.input(2)));
  const Extents sizes = node.integers("qkv_hidden_sizes");
  if (sizes.empty()) {
    const Dim third = floorDiv(shapeOf(packed)[2], 3);
    return unpack(emit, packed, {third, third, third});
  }
  if (sizes.size() != 3 || llvm::any_of(sizes, [](int64_t size) { return size < 1 || size > INT32_MAX; }))
    return badInput("qkv_hidden_sizes must hold three positive sizes below 2^31");
  return unpack(emit, packed, {sizes[0], sizes[1], sizes[2]});
}

/// Its cache is one tensor, with the keys and then the values along a first axis.
Result projectedAttention(Emitter &emit, Node &node) {
  for (Name variant : {"do_rotary", "past_present_share_buffer"})
    if (node.flag(variant))
      return badInput("{} is not supported", variant);
  node.ignore("rotary_embedding_dim");
  const int64_t count = TENON_TRY(headCount(node, "num_heads"));
  const Heads tokens = TENON_TRY(project(emit, node));
  Heads heads = TENON_TRY(splitAll(emit, tokens, count, count));
  Dim past = 0;
  if (Value cache = node.input(4)) {
    TENON_CHECK(checkRankIs(cache, 5, "past"));
    cache = TENON_TRY(emit.requireExtent(cache, 0, 2, "past must hold keys and values"));
    const Shape shape = shapeOf(cache);
    past = shape[3];
    for (auto [index, part] : {std::pair(0, &heads.key), std::pair(1, &heads.value)}) {
      const Value cached =
          TENON_TRY(emit.reshape(emit.slice(cache, 0, index, 1), llvm::ArrayRef(shape).drop_front()));
      *part = TENON_TRY(afterCache(emit, cached, *part));
    }
  }
  if (node.hasOutput(1))
    node.setOutput(1,
                   TENON_TRY(emit.concat({emit.raiseRank(heads.key, 5), emit.raiseRank(heads.value, 5)}, 0)));
  return attend(emit, node, heads, past, node.input(3), node.input(5));
}

Expected<Heads> readMultiHeadInputs(Emitter &emit, Node &node) {
  if (!node.hasInput(1) || !node.hasInput(2))
    return badInput("packed queries, keys or values are not supported");
  const int64_t count = TENON_TRY(headCount(node, "num_heads"));
  Heads heads{node.input(0), node.input(1), node.input(2)};
  // Keys and values that are split into heads have had their bias already.
  const bool isSplit = rankOf(heads.key) == 4;
  TENON_CHECK(checkRankIs(heads.query, 3, "the query"));
  TENON_CHECK(checkRankIs(heads.value, isSplit ? 4 : 3, "the value"));
  if (const Value bias = node.input(3)) {
    const Dim hidden = shapeOf(heads.query)[2],
              valueHidden = shapeOf(heads.value).back() * (isSplit ? count : 1);
    const Heads biases = TENON_TRY(unpack(emit, bias, {hidden, hidden, valueHidden}));
    heads.query = TENON_TRY(addBias(emit, heads.query, biases.query));
    if (!isSplit) {
      heads.key = TENON_TRY(addBias(emit, heads.key, biases.key));
      heads.value = TENON_TRY(addBias(emit, heads.value, biases.value));
    }
  }
  if (!isSplit)
    return splitAll(emit, heads, count, count);
  heads.query = TENON_TRY(splitHeads(emit, heads.query, count));
  for (Value *part : {&heads.key, &heads.value})
    *part = TENON_TRY(emit.requireExtent(*part, 1, count, "the heads must match num_heads"));
  return heads;
}

Result multiHeadAttention(Emitter &emit, Node &node) {
  if (node.hasInput(6) != node.hasInput(7))
    return badInput("past_key and past_value must be given together");
  Heads heads = TENON_TRY(readMultiHeadInputs(emit, node));
  const Dim fresh = shapeOf(heads.key)[2];
  heads.key = TENON_TRY(afterCache(emit, node.input(6), heads.key));
  heads.value = TENON_TRY(afterCache(emit, node.input(7), heads.value));
  node.setOutput(1, heads.key);
  node.setOutput(2, heads.value);
  return attend(emit, node, heads, shapeOf(heads.key)[2] - fresh, node.input(4), node.input(5));
}

/// Rotates as many pairs as the tables have columns.
Result rotateAt(Emitter &emit, Value x, const Term &positions, Value cosines, Value sines, bool interleaved) {
  cosines = TENON_TRY(lookUpRows(emit, cosines, positions));
  sines = TENON_TRY(lookUpRows(emit, sines, positions));
  return rotateHeads(emit, x, {cosines, sines, shapeOf(cosines).back(), interleaved});
}

Result rotaryEmbedding(Emitter &emit, Node &node) {
  if (node.flag("is_packed_batching") || node.real("scale", 1) != 1)
    return badInput("is_packed_batching, and a scale other than 1, are not supported");
  const Value input = node.input(0);
  TENON_CHECK(checkRankAtLeast(input, 3));
  TENON_CHECK(checkRankIs(node.input(2), 2, "cos_cache"));
  const Dim rotated = shapeOf(node.input(2))[1] * 2;
  const int64_t given = node.integer("rotary_embedding_dim", 0);
  if (given != 0)
    TENON_CHECK(emit.requireEqual(rotated, given, "the tables need a column for each rotated pair"));
  Dim count = floorDiv(shapeOf(input)[2], rotated);
  if (node.integer("num_heads", 0) != 0)
    count = TENON_TRY(headCount(node, "num_heads"));
  const Value x = TENON_TRY(rankOf(input) == 3 ? splitHeads(emit, input, count) : input);
  Term positions = node.input(1);
  // A single number is the first token's position.
  if (rankOf(node.input(1)) < 2)
    positions = emit.add(emit.iota({1, shapeOf(x)[2]}, 1), emit.reshape(positions, {}));
  const Value result =
      TENON_TRY(rotateAt(emit, x, positions, node.input(2), node.input(3), node.flag("interleaved")));
  return emit.reshape(rankOf(input) == 3 ? mergeHeads(emit, result) : result, shapeOf(input));
}

/// Where the new tokens of GroupQueryAttention go. Its cache is a buffer that each sample fills to a length
/// of its own.
struct CachePlan {
  /// A scalar: whether the new tokens are all there are. They may then end in padding.
  Value isPrompt;
  /// [batch, 1, 1, 1]: how many tokens each sample has cached.
  Value past;
  /// Of the buffer that is returned.
  Dim length;
};

Expected<CachePlan> planCache(Emitter &emit, Node &node, const Dim &batch, const Dim &tokens) {
  if (node.hasInput(3) != node.hasInput(4))
    return badInput("past_key and past_value must be given together");
  if (!node.hasInput(5) || !node.hasInput(6))
    return badInput("seqlens_k or total_sequence_length is missing");
  if (node.hasInput(3))
    TENON_CHECK(checkRankIs(node.input(3), 4, "past_key"));
  const Dim capacity = node.hasInput(3) ? shapeOf(node.input(3))[2] : 0;
  const Dim total =
      TENON_TRY(emit.bindExtents(node.input(6), 1, "total_sequence_length must not be negative")).front();
  TENON_CHECK(emit.requireAtLeast(total, tokens, "total_sequence_length must include the new tokens"));
  TENON_CHECK(emit.requireAtLeast(capacity + tokens, total, "the cache must hold the earlier tokens"));
  const Value isPrompt = TENON_TRY(emit.compare(Eq, emit.scalarOf(total), emit.scalarOf(tokens)));
  const Term last = emit.reshape(emit.cast(node.input(5), ElementType::Int64), {batch, 1, 1, 1});
  const Value past = TENON_TRY(emit.select(isPrompt, 0.0, emit.sub(last, emit.scalarOf(tokens - 1))));
  TENON_CHECK(
      emit.requireAll(emit.binary(And, emit.compare(Ge, past, 0.0), emit.less(last, emit.scalarOf(total))),
                      "seqlens_k must include the new tokens and be below total_sequence_length"));
  return CachePlan{isPrompt, past, max(total, capacity)};
}

/// Each sample's cached tokens, then its new ones, then zeros.
Result updateCache(Emitter &emit, const CachePlan &plan, Value cache, Value tokens) {
  const Value both = TENON_TRY(afterCache(emit, cache, tokens));
  const Shape shape = shapeOf(both);
  const Dim fresh = shapeOf(tokens)[2], heads = shape[0] * shape[1];
  const Term slot = emit.iota({1, 1, plan.length, 1}, 2), sinceCached = emit.sub(slot, plan.past);
  const Term isUsed = emit.less(sinceCached, emit.scalarOf(fresh));
  const Term source =
      emit.select(emit.less(slot, plan.past), slot, emit.add(sinceCached, emit.scalarOf(shape[2] - fresh)));
  const Term start =
      emit.reshape(emit.mul(emit.iota({heads}, 0), emit.scalarOf(shape[2])), {shape[0], shape[1], 1, 1});
  const Term rows =
      emit.reshape(emit.select(isUsed, emit.add(start, source), 0.0), {shape[0], shape[1], plan.length});
  return emit.select(isUsed, emit.gather(emit.reshape(both, {heads * shape[2], shape[3]}), rows, 0), 0.0);
}

Expected<Heads> readGroupedInputs(Emitter &emit, Node &node) {
  const int64_t queryHeads = TENON_TRY(headCount(node, "num_heads"));
  const int64_t keyHeads = TENON_TRY(headCount(node, "kv_num_heads"));
  if (node.hasInput(1) != node.hasInput(2))
    return badInput("the key and the value must be given together");
  Heads tokens{node.input(0), node.input(1), node.input(2)};
  TENON_CHECK(checkRankIs(tokens.query, 3, "the query"));
  const Shape shape = shapeOf(tokens.query);
  if (!tokens.key) {
    const Dim size = floorDiv(shape[2], queryHeads + 2 * keyHeads);
    tokens = TENON_TRY(unpack(emit, tokens.query, {size * queryHeads, size * keyHeads, size * keyHeads}));
  }
  for (Value *part : {&tokens.key, &tokens.value}) {
    TENON_CHECK(checkRankIs(*part, 3, "the key and the value"));
    *part = TENON_TRY(emit.requireShape(*part, {shape[0], shape[1], shapeOf(*part)[2]},
                                        "each query needs a key and a value"));
  }
  return splitAll(emit, tokens, queryHeads, keyHeads);
}

Error rotateQueriesAndKeys(Emitter &emit, Node &node, const CachePlan &plan, Heads &heads) {
  const Value cosines = node.input(7), sines = node.input(8), given = node.input(9);
  const bool interleaved = node.flag("rotary_interleaved");
  if (!node.flag("do_rotary"))
    return Error::success();
  if (!cosines || !sines)
    return badInput("do_rotary needs cos_cache and sin_cache");
  const Dim batch = shapeOf(heads.query)[0], tokens = shapeOf(heads.query)[2];
  const Term offsets = emit.iota({1, tokens}, 1);
  Term positions = emit.add(emit.reshape(plan.past, {batch, 1}), offsets);
  // Of a prompt's positions only the first is read.
  if (given)
    positions = emit.select(
        plan.isPrompt,
        emit.add(emit.gather(emit.reshape(given, {batch * tokens}), emit.scalarOf(0), 0), offsets),
        emit.reshape(given, {batch, tokens}));
  for (Value *part : {&heads.query, &heads.key})
    *part = TENON_TRY(rotateAt(emit, *part, positions, cosines, sines, interleaved));
  return Error::success();
}

Result visibleKeys(Emitter &emit, Node &node, Value scores, Value past) {
  const Term causal = causalMask(emit, scores, past);
  const int64_t window = node.integer("local_window_size", -1);
  if (window < 0)
    return emit.valueOf(causal);
  if (window == 0)
    return badInput("local_window_size must not be 0");
  const Term beforeWindow = causalMask(emit, scores, emit.sub(past, emit.scalarOf(window)));
  return emit.binary(tn::BinaryKind::Xor, causal, beforeWindow);
}

/// A sink is one more score for each head, which takes its share of the weight and has no value.
Result softmaxWithSinks(Emitter &emit, Node &node, Value scores) {
  const bool smooth = node.integer("smooth_softmax", 0) == 1;
  if (!smooth && !node.hasInput(11))
    return softmaxOfKeys(emit, scores);
  const Shape shape = shapeOf(scores);
  Term sinks = emit.scalar(elementTypeOf(scores), 0);
  if (node.hasInput(11))
    sinks = emit.reshape(emit.cast(node.input(11), elementTypeOf(scores)), {shape[1], 1, 1});
  const Value weights = TENON_TRY(softmaxOfKeys(
      emit, emit.concat({scores, emit.broadcast(sinks, {shape[0], shape[1], shape[2], 1})}, 3)));
  return emit.slice(weights, 3, 0, shape[3]);
}

Result groupQueryAttention(Emitter &emit, Node &node) {
  if (node.flag("qk_output"))
    return badInput("qk_output is not supported");
  Heads heads = TENON_TRY(readGroupedInputs(emit, node));
  const CachePlan plan = TENON_TRY(planCache(emit, node, shapeOf(heads.query)[0], shapeOf(heads.query)[2]));
  TENON_CHECK(rotateQueriesAndKeys(emit, node, plan, heads));
  const Value key = TENON_TRY(updateCache(emit, plan, node.input(3), heads.key));
  const Value value = TENON_TRY(updateCache(emit, plan, node.input(4), heads.value));
  node.setOutput(1, key);
  node.setOutput(2, value);

  Value scores = TENON_TRY(attentionScores(emit, heads.query, key, readScale(node)));
  scores = TENON_TRY(softCap(emit, scores, node.real("softcap", 0)));
  if (node.hasInput(10))
    scores = TENON_TRY(addBias(emit, scores, padKeys(emit, node.input(10), plan.length, 0)));
  scores = TENON_TRY(emit.select(visibleKeys(emit, node, scores, plan.past), scores, minusInfinity));
  const Value weights = TENON_TRY(softmaxWithSinks(emit, node, scores));
  return mergeHeads(emit, emit.cast(weighValues(emit, weights, value), elementTypeOf(heads.query)));
}

} // namespace

Converters microsoftAttentionConverters() {
  return {
      {"Attention", 1, 2, projectedAttention, microsoftDomain},
      {"GroupQueryAttention", 1, 1, groupQueryAttention, microsoftDomain},
      {"MultiHeadAttention", 1, 1, multiHeadAttention, microsoftDomain},
      {"RotaryEmbedding", 1, 4, rotaryEmbedding, microsoftDomain},
  };
}

} // namespace tenon::onnx
