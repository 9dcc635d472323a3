// Attention and rotary position embedding.
#include "import/onnx/operators/Heads.h"

#include "io/TensorProto.h"

namespace tenon::onnx {
namespace {

/// An input that is either split into heads already, or comes with an attribute that counts them.
Result headsOf(Emitter &emit, Node &node, size_t index, Name attribute) {
  const Value x = node.input(index);
  if (rankOf(x) != 3 && rankOf(x) != 4)
    return badInput("input {} must have 3 or 4 axes, but is {}", index, tn::describe(x));
  if (rankOf(x) == 4 && node.integer(attribute, 0) == 0)
    return x;
  const int64_t heads = TENON_TRY(headCount(node, attribute));
  return rankOf(x) == 3 ? splitHeads(emit, x, heads)
                        : emit.requireExtent(x, 1, heads, fmt::format("the heads must match {}", attribute));
}

Result applyGivenMask(Emitter &emit, Node &node, Value scores) {
  Value mask = node.input(3);
  if (!mask)
    return scores;
  const ElementType type = elementTypeOf(scores);
  mask = TENON_TRY(elementTypeOf(mask) == ElementType::Bool
                       ? emit.select(mask, emit.scalar(type, 0), minusInfinity)
                       : emit.cast(mask, type));
  // From opset 24 a short mask is padded, where before it had to broadcast.
  return addBias(emit, scores,
                 node.opset() >= 24 ? padKeys(emit, mask, shapeOf(scores)[3], minusInfinity) : mask);
}

Result applyMasks(Emitter &emit, Node &node, Value scores, const Dim &past) {
  scores = TENON_TRY(applyGivenMask(emit, node, scores));
  if (node.flag("is_causal"))
    scores = TENON_TRY(emit.select(causalMask(emit, scores, emit.scalarOf(past)), scores, minusInfinity));
  if (node.opset() < 24 || !node.hasInput(6))
    return scores;
  const Dim batch = shapeOf(scores)[0];
  const Term lengths = emit.requireShape(node.input(6), {batch}, "each sample needs a nonpad_kv_seqlen");
  return emit.select(emit.less(keyIndices(emit, scores), emit.reshape(lengths, {batch, 1, 1, 1})), scores,
                     minusInfinity);
}

/// A narrower precision than the scores' is not taken up, since it could only lose accuracy.
Result attentionWeights(Emitter &emit, Node &node, Value scores) {
  const ElementType precision = TENON_TRY(elementTypeFromOnnx(node.integer("softmax_precision", 1)));
  if (!isFloat(precision))
    return badInput("softmax_precision must be a float type, not {}", nameOf(precision));
  const ElementType type = elementTypeOf(scores);
  return emit.cast(
      softmaxOfKeys(emit, emit.cast(scores, precision == ElementType::Float64 ? precision : type)), type);
}

Result attention(Emitter &emit, Node &node) {
  if (node.hasInput(4) != node.hasInput(5))
    return badInput("past_key and past_value must be given together");
  const Value query = TENON_TRY(headsOf(emit, node, 0, "q_num_heads"));
  const Value newKey = TENON_TRY(headsOf(emit, node, 1, "kv_num_heads"));
  Value value = TENON_TRY(headsOf(emit, node, 2, "kv_num_heads"));
  value =
      TENON_TRY(emit.requireExtent(value, 1, shapeOf(newKey)[1], "keys and values must have the same heads"));
  const Value key = TENON_TRY(afterCache(emit, node.input(4), newKey));
  value = TENON_TRY(afterCache(emit, node.input(5), value));
  node.setOutput(1, key);
  node.setOutput(2, value);

  const auto scale = node.has("scale") ? std::optional(node.real("scale", 1)) : std::nullopt;
  const Value scores = TENON_TRY(attentionScores(emit, query, key, scale));
  const Value masked = TENON_TRY(applyMasks(emit, node, scores, shapeOf(key)[2] - shapeOf(newKey)[2]));
  const Value capped = TENON_TRY(softCap(emit, masked, node.real("softcap", 0)));
  const Value weights = TENON_TRY(attentionWeights(emit, node, capped));
  const std::array stages{scores, masked, capped, weights};
  const int64_t stage = node.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage >= std::ssize(stages))
    return badInput("qk_matmul_output_mode is {}, but must be from 0 to 3", stage);
  TENON_CHECK(setOutputAs(emit, node, 3, stages[stage], elementTypeOf(query)));

  const Value result = TENON_TRY(emit.cast(weighValues(emit, weights, value), elementTypeOf(query)));
  return rankOf(node.input(0)) == 3 ? mergeHeads(emit, result) : result;
}

Result rotaryEmbedding(Emitter &emit, Node &node) {
  const Value x = TENON_TRY(headsOf(emit, node, 0, "num_heads"));
  const int64_t given = node.integer("rotary_embedding_dim", 0);
  if (given < 0)
    return badInput("rotary_embedding_dim is {}, but must not be negative", given);
  const Dim rotated = given == 0 ? shapeOf(x)[3] : given;
  Rotation rotation{node.input(1), node.input(2), floorDiv(rotated, 2), node.flag("interleaved")};
  TENON_CHECK(emit.requireEqual(rotation.pairs * 2, rotated, "the rotated part of a head must be even"));
  if (const Value positions = node.input(3))
    for (Value *table : {&rotation.cosines, &rotation.sines})
      *table = TENON_TRY(lookUpRows(emit, *table, positions));
  const Value result = TENON_TRY(rotateHeads(emit, x, rotation));
  return emit.reshape(rankOf(node.input(0)) == 3 ? mergeHeads(emit, result) : result, shapeOf(node.input(0)));
}

} // namespace

Converters attentionConverters() {
  return {
      {"Attention", 23, 3, attention},
      {"RotaryEmbedding", 23, 3, rotaryEmbedding},
  };
}

} // namespace tenon::onnx
