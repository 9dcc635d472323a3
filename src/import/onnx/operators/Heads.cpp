#include "import/onnx/operators/Heads.h"

namespace tenon::onnx {
namespace {

using enum tn::UnaryKind;

/// Multiplies each head of `lhs` by the head of `rhs` that its group shares. A group's heads become the
/// rows of one matrix, so that nothing is copied. The result is left in that form.
Result multiplyByGroup(Emitter &emit, Value lhs, Value rhs, bool transposeRhs) {
  const Shape left = shapeOf(lhs);
  const Dim groups = shapeOf(rhs)[1];
  TENON_CHECK(emit.requireAtLeast(groups, 1, "there must be a head of keys and values"));
  const Dim members = floorDiv(left[1], groups);
  TENON_CHECK(
      emit.requireEqual(members * groups, left[1], "the query heads must be a multiple of the key heads"));
  rhs =
      TENON_TRY(emit.requireExtent(rhs, 0, left[0], "the queries, keys and values must have one batch size"));
  rhs =
      TENON_TRY(transposeRhs ? emit.requireExtent(rhs, 3, left[3], "queries and keys must have one head size")
                             : emit.requireExtent(rhs, 2, left[3], "each key needs a value"));
  lhs = TENON_TRY(emit.reshape(lhs, {left[0], groups, members * left[2], left[3]}));
  return emit.make<tn::MatMulOp>(lhs, rhs, transposeRhs);
}

Result ungroup(Emitter &emit, const Term &grouped, Value lhs, const Dim &columns) {
  Shape shape = shapeOf(lhs);
  shape.back() = columns;
  return emit.reshape(grouped, shape);
}

Result rotatePairs(Emitter &emit, Value x, const Rotation &rotation) {
  const Shape shape = shapeOf(x);
  const Dim &pairs = rotation.pairs;
  // The members of each pair get an axis of their own.
  const int64_t memberAxis = rotation.interleaved ? 4 : 3;
  Shape paired{shape[0], shape[1], shape[2], pairs}, angles{shape[0], 1, shape[2], pairs};
  paired.insert(paired.begin() + memberAxis, 2);
  angles.insert(angles.begin() + memberAxis, 1);
  auto spread = [&](Value table) -> Result {
    TENON_CHECK(checkRankIs(table, 3, "a table of cosines or sines"));
    table = TENON_TRY(emit.requireExtent(table, 2, pairs, "each rotated pair needs a cosine and a sine"));
    return emit.reshape(emit.broadcast(emit.cast(table, elementTypeOf(x)), {shape[0], shape[2], pairs}),
                        angles);
  };
  const Value cosines = TENON_TRY(spread(rotation.cosines)), sines = TENON_TRY(spread(rotation.sines));
  x = TENON_TRY(emit.reshape(x, paired));
  const Term real = emit.slice(x, memberAxis, 0, 1), imaginary = emit.slice(x, memberAxis, 1, 1);
  return emit.reshape(emit.concat({emit.sub(emit.mul(real, cosines), emit.mul(imaginary, sines)),
                                   emit.add(emit.mul(real, sines), emit.mul(imaginary, cosines))},
                                  memberAxis),
                      shape);
}

} // namespace

Expected<int64_t> headCount(Node &node, Name attribute) {
  TENON_CHECK(node.require(attribute));
  const int64_t heads = node.integer(attribute, 1);
  if (heads < 1 || heads > INT32_MAX)
    return badInput("{} is {}, but must be positive and below 2^31", attribute, heads);
  return heads;
}

Result splitHeads(Emitter &emit, Value x, const Dim &heads) {
  TENON_CHECK(checkRankIs(x, 3, "a tensor to be split into heads"));
  const Shape shape = shapeOf(x);
  const Dim size = floorDiv(shape[2], heads);
  TENON_CHECK(emit.requireEqual(size * heads, shape[2], "the number of heads must divide the hidden size"));
  return emit.transpose(emit.reshape(x, {shape[0], shape[1], heads, size}), {0, 2, 1, 3});
}

Result mergeHeads(Emitter &emit, const Term &x) {
  const Value byToken = TENON_TRY(emit.transpose(x, {0, 2, 1, 3}));
  const Shape shape = shapeOf(byToken);
  return emit.reshape(byToken, {shape[0], shape[1], shape[2] * shape[3]});
}

Result afterCache(Emitter &emit, Value cache, Value tokens) {
  if (!cache)
    return tokens;
  TENON_CHECK(checkRankIs(cache, 4, "a cache"));
  TENON_CHECK(checkRankIs(tokens, 4, "a tensor of heads"));
  Shape shape = shapeOf(tokens);
  shape[2] = shapeOf(cache)[2];
  return emit.concat({emit.requireShape(cache, shape, "a cache must match the new tokens"), tokens}, 2);
}

Result attentionScores(Emitter &emit, Value query, Value key, std::optional<double> scale) {
  TENON_CHECK(checkFloat(query));
  TENON_CHECK(checkRankIs(query, 4, "the queries"));
  TENON_CHECK(checkRankIs(key, 4, "the keys"));
  query = TENON_TRY(emit.widen(query));
  key = TENON_TRY(emit.widen(key));
  const Term factor =
      scale ? Term(*scale)
            : emit.div(1.0, emit.unary(Sqrt, emit.scalarOf(shapeOf(query)[3], elementTypeOf(query))));
  return ungroup(emit, emit.mul(multiplyByGroup(emit, query, key, /*transposeRhs=*/true), factor), query,
                 shapeOf(key)[2]);
}

Result weighValues(Emitter &emit, Value weights, Value value) {
  TENON_CHECK(checkFloat(value));
  TENON_CHECK(checkRankIs(value, 4, "the values"));
  value = TENON_TRY(emit.cast(value, elementTypeOf(weights)));
  return ungroup(emit, multiplyByGroup(emit, weights, value, /*transposeRhs=*/false), weights,
                 shapeOf(value)[3]);
}

Result queryIndices(Emitter &emit, Value scores) { return emit.iota({1, 1, shapeOf(scores)[2], 1}, 2); }
Result keyIndices(Emitter &emit, Value scores) { return emit.iota({1, 1, 1, shapeOf(scores)[3]}, 3); }

Result causalMask(Emitter &emit, Value scores, const Term &past) {
  return emit.compare(tn::CompareKind::Le, keyIndices(emit, scores),
                      emit.add(queryIndices(emit, scores), past));
}

Result addBias(Emitter &emit, Value scores, const Term &bias) {
  const Value converted = TENON_TRY(emit.cast(bias, elementTypeOf(scores)));
  return emit.add(scores, emit.align(converted, shapeOf(scores)));
}

Result padKeys(Emitter &emit, Value x, const Dim &length, double fill) {
  if (rankOf(x) == 0 || shapeOf(x).back() == length)
    return x;
  TENON_CHECK(
      emit.requireAtLeast(length, shapeOf(x).back(), "a mask or bias cannot cover more keys than there are"));
  const Shape none(rankOf(x), 0);
  Shape after = none;
  after.back() = length - shapeOf(x).back();
  return emit.make<tn::PadOp>(tn::PadKind::Constant, x, emit.scalar(elementTypeOf(x), fill), emit.dims(none),
                              emit.dims(after));
}

Result softCap(Emitter &emit, Value scores, double cap) {
  return cap == 0 ? scores : emit.mul(emit.unary(Tanh, emit.div(scores, cap)), cap);
}

Result softmaxOfKeys(Emitter &emit, const Term &scores) {
  const Value value = TENON_TRY(emit.valueOf(scores));
  return emit.make<tn::SoftmaxOp>(value, int64_t{3}, /*log=*/false);
}

Result rotateHeads(Emitter &emit, Value x, const Rotation &rotation) {
  TENON_CHECK(checkFloat(x));
  TENON_CHECK(checkRankIs(x, 4, "a tensor of heads"));
  const Dim size = shapeOf(x)[3], rotated = rotation.pairs * 2;
  TENON_CHECK(emit.requireAtLeast(size, rotated, "the rotated part must fit in a head"));
  Value front = TENON_TRY(emit.slice(x, 3, 0, rotated));
  front = TENON_TRY(emit.widen(front));
  front = TENON_TRY(emit.cast(rotatePairs(emit, front, rotation), elementTypeOf(x)));
  return size == rotated ? front : emit.concat({front, emit.slice(x, 3, rotated, size - rotated)}, 3);
}

Result lookUpRows(Emitter &emit, Value table, const Term &indices) {
  TENON_CHECK(checkRankIs(table, 2, "a table"));
  const Value given = TENON_TRY(emit.valueOf(indices));
  TENON_CHECK(checkIndices(given, "indices"));
  // A gather counts negative indices from the end, so they are moved to before the start.
  const Term rows = emit.cast(given, ElementType::Int64);
  return emit.gather(
      table, emit.select(emit.less(rows, 0.0), emit.sub(-1.0, emit.scalarOf(shapeOf(table)[0])), rows), 0);
}

} // namespace tenon::onnx
