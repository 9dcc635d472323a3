// Operators that hold a whole part of a transformer.
#include "verify/fuzz/Layers.h"

namespace tenon::fuzz {
namespace {

/// Sizes for attention over [batch, tokens, heads * size].
struct Heads {
  explicit Heads(Sketch &s)
      : batch(s.between(1, 2)), tokens(edgeSize(s, 17)), shared(s.between(1, 2)),
        count(shared * s.between(1, 2)), size(2 * edgeSize(s, 9)) {}

  /// `shared` counts the heads of keys and values, where those may be fewer.
  int64_t batch, tokens, shared, count, size;
};

void attention(Sketch &s, const std::string &op, const Value &x) {
  const Heads heads(s);
  const bool isSplit = s.flag();
  const int64_t keys = s.flag() ? heads.tokens : edgeSize(s, 33), past = s.chance(0.25) ? s.between(1, 9) : 0;
  auto part = [&](int64_t count, int64_t length, bool split) {
    return s.input(x.type(), split ? Ints{heads.batch, count, length, heads.size}
                                   : Ints{heads.batch, length, count * heads.size});
  };
  Values inputs{part(heads.count, heads.tokens, isSplit), part(heads.shared, keys, isSplit),
                part(heads.shared, keys, isSplit),
                perhaps(s, s.weights(x.type(), {heads.tokens, past + keys}))};
  if (past > 0)
    inputs.insert(inputs.end(), {part(heads.shared, past, true), part(heads.shared, past, true)});
  Attributes attributes =
      someOf(s, {{"is_causal", s.flag()}, {"scale", s.real(0.1, 0.5)}, {"softcap", s.oneOf({0.0F, 3.0F})}});
  if (!isSplit)
    attributes = attributes | Attributes{{"q_num_heads", heads.count}, {"kv_num_heads", heads.shared}};
  s.addWithOutputs(past > 0 ? 3 : 1, op, inputs, attributes);
}

void rotaryEmbedding(Sketch &s, const std::string &op, const Value &x) {
  const Heads heads(s);
  const int64_t places = heads.tokens + 3;
  const Value input = s.input(x.type(), s.flag() ? Ints{heads.batch, heads.count, heads.tokens, heads.size}
                                                 : Ints{heads.batch, heads.tokens, heads.count * heads.size});
  const Value positions =
      s.weights(Int64, {heads.batch, heads.tokens}, Range{0, static_cast<double>(places - 1)});
  const Value cosines = s.weights(x.type(), {places, heads.size / 2}, Range{-1, 1});
  const Value sines = s.weights(x.type(), {places, heads.size / 2}, Range{-1, 1});
  s.add(op,
        op == "RotaryEmbedding" ? Values{input, cosines, sines, positions}
                                : Values{input, positions, cosines, sines},
        {{"interleaved", s.flag()}, {"num_heads", heads.count}});
}

/// How many keys each sample has.
Value keyLengths(Sketch &s, int64_t batch, int64_t keys) {
  return perhaps(s, s.weights(Int32, {batch}, Range{1, static_cast<double>(keys)}));
}

void projectedAttention(Sketch &s, const std::string &op, const Value &x) {
  const Heads heads(s);
  const int64_t depth = edgeSize(s, 33), packed = 3 * heads.count * heads.size;
  const Value input = s.input(x.type(), {heads.batch, heads.tokens, depth}),
              bias = s.weights(Float32, {packed});
  const Value mask = keyLengths(s, heads.batch, heads.tokens);
  const Attributes attributes{{"num_heads", heads.count}, {"unidirectional", s.flag()}};
  if (x.type() == Float32)
    s.add(op, {input, filters(s, Float32, {depth, packed}, depth), bias, mask}, attributes);
  else
    s.add(op,
          {input, s.weights(Int8, {depth, packed}, Range{-64, 63}), bias, s.scalar(Float32, 0.01),
           s.scalar(Float32, 0.003), mask, s.scalar(UInt8, 128), s.scalar(Int8, 0)},
          attributes);
}

void multiHeadAttention(Sketch &s, const std::string &op, const Value &x) {
  const Heads heads(s);
  const int64_t width = heads.count * heads.size, keys = s.flag() ? heads.tokens : edgeSize(s, 33);
  s.add(op,
        {s.input(x.type(), {heads.batch, heads.tokens, width}), s.input(x.type(), {heads.batch, keys, width}),
         s.input(x.type(), {heads.batch, keys, width}), perhaps(s, s.weights(x.type(), {3 * width})),
         keyLengths(s, heads.batch, keys)},
        {{"num_heads", heads.count}, {"unidirectional", keys == heads.tokens && s.flag()}});
}

/// A whole prompt, or one more token after a cache.
void groupQueryAttention(Sketch &s, const std::string &op, const Value &x) {
  const Heads heads(s);
  const int64_t size = s.oneOf({8, 16}), past = s.flag() ? s.between(1, 9) : 0,
                tokens = past > 0 ? 1 : heads.tokens;
  const auto total = static_cast<double>(past + tokens);
  auto part = [&](int64_t count) { return s.input(x.type(), {heads.batch, tokens, count * size}); };
  auto cache = [&] {
    return past > 0 ? s.input(x.type(), {heads.batch, heads.shared, past, size}) : Value();
  };
  s.addWithOutputs(3, op,
                   {part(heads.count), part(heads.shared), part(heads.shared), cache(), cache(),
                    s.weights(Int32, {heads.batch}, Range{total - 1, total - 1}),
                    s.weights(Int32, {}, Range{total, total})},
                   {{"num_heads", heads.count}, {"kv_num_heads", heads.shared}});
}

void gelu(Sketch &s, const std::string &op, const Value &x) {
  const bool biased = op.ends_with("BiasGelu") || (op.ends_with("FastGelu") && s.flag());
  s.add(op, {x, biased ? s.weights(x.type(), {x.extent(-1)}) : Value()});
}

void skipLayerNorm(Sketch &s, const std::string &op, const Value &x) {
  auto byFeature = [&] { return s.weights(x.type(), {x.extent(-1)}); };
  s.add(op, {x, partner(s, x.type(), x.shape()), byFeature(), perhaps(s, byFeature())},
        {{"epsilon", s.real(1e-5, 0.01)}});
}

void embedLayerNorm(Sketch &s, const std::string &op, const Value &x) {
  const Ints shape{s.between(1, 2), s.between(1, 9)};
  const int64_t width = edgeSize(s, 33) + 1;
  s.addWithOutputs(2, op,
                   {s.input(Int32, shape, Range{0, 10}), s.input(Int32, shape, Range{0, 1}),
                    s.weights(x.type(), {11, width}), s.weights(x.type(), {9, width}),
                    s.weights(x.type(), {2, width}), s.weights(x.type(), {width}),
                    s.weights(x.type(), {width})},
                   {{"epsilon", s.real(1e-3, 0.01)}});
}

} // namespace

Recipes transformerRecipes() {
  return {
      {"Attention", attention, floats, 0, 5, 23, 3},
      {"RotaryEmbedding", rotaryEmbedding, singleOrHalf | typesOf(BFloat16), 0, 5, 23},
      {"com.microsoft.Attention", projectedAttention, single},
      {"com.microsoft.BiasGelu", gelu, singleOrHalf, 1},
      {"com.microsoft.EmbedLayerNormalization", embedLayerNorm, singleOrHalf},
      {"com.microsoft.FastGelu", gelu, singleOrHalf, 1},
      {"com.microsoft.Gelu", gelu, singleOrHalf},
      {"com.microsoft.GroupQueryAttention", groupQueryAttention, singleOrHalf},
      {"com.microsoft.MultiHeadAttention", multiHeadAttention, singleOrHalf},
      {"com.microsoft.QAttention", projectedAttention, typesOf(UInt8)},
      {"com.microsoft.QuickGelu", gelu, singleOrHalf},
      {"com.microsoft.RotaryEmbedding", rotaryEmbedding, singleOrHalf},
      {"com.microsoft.SkipLayerNormalization", skipLayerNorm, singleOrHalf, 3, 3},
      {"com.microsoft.SkipSimplifiedLayerNormalization", skipLayerNorm, singleOrHalf, 3, 3},
  };
}

} // namespace tenon::fuzz
