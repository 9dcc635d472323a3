// ONNX Runtime's GroupQueryAttention. Its cache is a buffer that each sample fills to a length of its own.
#include "import/onnx/operators/MicrosoftAttention.h"

namespace tenon::onnx {
namespace {

using enum tn::CompareKind;
using tn::BinaryKind::And;

/// Where the new tokens go.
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

Converters microsoftGroupQueryConverters() {
  return {{"GroupQueryAttention", 1, 1, groupQueryAttention, microsoftDomain}};
}

} // namespace tenon::onnx
