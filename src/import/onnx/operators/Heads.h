// The steps that every form of attention shares. They work on tensors of [batch, heads, tokens, size], and
// on scores of [batch, heads, queries, keys].
#pragma once

#include "import/onnx/operators/Layers.h"

#include <limits>

namespace tenon::onnx {

inline constexpr double minusInfinity = -std::numeric_limits<double>::infinity();

/// A required attribute that counts heads.
Expected<int64_t> headCount(Node &node, Name attribute);
/// From [batch, tokens, heads * size].
Result splitHeads(Emitter &emit, Value x, const Dim &heads);
Result mergeHeads(Emitter &emit, const Term &x);
/// The cached tokens and then the new ones. The cache may be null.
Result afterCache(Emitter &emit, Value cache, Value tokens);

/// Scaled products of queries and keys, in at least float32. Neighbouring query heads may share a key head.
/// The default scale is 1 / sqrt(size).
Result attentionScores(Emitter &emit, Value query, Value key, std::optional<double> scale);
/// Sums the values by weights that have the scores' shape.
Result weighValues(Emitter &emit, Value weights, Value value);

/// Each query's or each key's index, in a shape that broadcasts to the scores'.
Result queryIndices(Emitter &emit, Value scores);
Result keyIndices(Emitter &emit, Value scores);
/// Whether each key comes no later than each query, when `past` keys precede the first query.
Result causalMask(Emitter &emit, Value scores, const Term &past);
/// Adds a bias that broadcasts to the scores.
Result addBias(Emitter &emit, Value scores, const Term &bias);
/// Lengthens the last axis to `length`.
Result padKeys(Emitter &emit, Value x, const Dim &length, double fill);
/// cap * tanh(scores / cap), unless the cap is zero.
Result softCap(Emitter &emit, Value scores, double cap);
Result softmaxOfKeys(Emitter &emit, const Term &scores);

struct Rotation {
  /// [batch, tokens, pairs], where the batch may be 1.
  Value cosines, sines;
  Dim pairs;
  /// Whether a pair is two neighbours, and not an entry from each half.
  bool interleaved;
};

/// Rotary position embedding of the first `2 * pairs` entries of each head.
Result rotateHeads(Emitter &emit, Value x, const Rotation &rotation);

/// The rows of a table. Unlike in Gather, a negative index is out of range.
Result lookUpRows(Emitter &emit, Value table, const Term &indices);

} // namespace tenon::onnx
