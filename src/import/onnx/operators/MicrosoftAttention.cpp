// ONNX Runtime's forms of attention and rotary position embedding, as its CPU provider computes them.
#include "import/onnx/operators/MicrosoftAttention.h"
#include "import/onnx/operators/Quantization.h"

#include <cfloat>

namespace tenon::onnx {
namespace {

using enum tn::CompareKind;
using tn::BinaryKind::And;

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
    // The last query sees every key, even if there are more new keys than queries.
    const Term isLast = emit.compare(Eq, queryIndices(emit, scores), emit.scalarOf(shapeOf(scores)[2] - 1));
    const Term ahead = emit.select(isLast, emit.scalarOf(shapeOf(scores)[3]), emit.scalarOf(past));
    scores = TENON_TRY(emit.select(causalMask(emit, scores, ahead), scores, -FLT_MAX));
  }
  const Value weights = TENON_TRY(softmaxOfKeys(emit, scores));
  return mergeHeads(emit, emit.cast(weighValues(emit, weights, heads.value), elementTypeOf(heads.query)));
}

/// `packed` is the product of the input and the weights.
Expected<Heads> unpackProjection(Emitter &emit, Node &node, Value packed) {
  TENON_CHECK(checkRankIs(node.input(0), 3, "the input"));
  TENON_CHECK(checkRankIs(node.input(1), 2, "the weights"));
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
Result attendToProjection(Emitter &emit, Node &node, Value packed, Value mask, Value cache, Value bias) {
  for (Name variant : {"do_rotary", "past_present_share_buffer"})
    if (node.flag(variant))
      return badInput("{} is not supported", variant);
  node.ignore("rotary_embedding_dim");
  const int64_t count = TENON_TRY(headCount(node, "num_heads"));
  const Heads tokens = TENON_TRY(unpackProjection(emit, node, packed));
  Heads heads = TENON_TRY(splitAll(emit, tokens, count, count));
  Dim past = 0;
  if (cache) {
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
  return attend(emit, node, heads, past, mask, bias);
}

Result projectedAttention(Emitter &emit, Node &node) {
  const Value packed = TENON_TRY(matrixProduct(emit, node.input(0), node.input(1)));
  return attendToProjection(emit, node, packed, node.input(3), node.input(4), node.input(5));
}

/// Only the projection is quantised.
Result quantizedAttention(Emitter &emit, Node &node) {
  const Parameters ofInput = TENON_TRY(perTensor(emit, {node.input(3), node.input(6)}));
  const Value packed = TENON_TRY(
      multiplyToFloat(emit, {node.input(0), ofInput}, {node.input(1), {node.input(4), node.input(7)}}, {}));
  return attendToProjection(emit, node, packed, node.input(5), node.input(8), {});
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

} // namespace

std::optional<double> readScale(Node &node) {
  const double scale = node.real("scale", 0);
  return scale == 0 ? std::nullopt : std::optional(scale);
}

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

Result rotateAt(Emitter &emit, Value x, const Term &positions, Value cosines, Value sines, bool interleaved) {
  cosines = TENON_TRY(lookUpRows(emit, cosines, positions));
  sines = TENON_TRY(lookUpRows(emit, sines, positions));
  return rotateHeads(emit, x, {cosines, sines, shapeOf(cosines).back(), interleaved});
}

Converters microsoftAttentionConverters() {
  return {
      {"Attention", 1, 2, projectedAttention, microsoftDomain},
      {"MultiHeadAttention", 1, 1, multiHeadAttention, microsoftDomain},
      {"QAttention", 1, 5, quantizedAttention, microsoftDomain},
      {"RotaryEmbedding", 1, 4, rotaryEmbedding, microsoftDomain},
  };
}

} // namespace tenon::onnx
