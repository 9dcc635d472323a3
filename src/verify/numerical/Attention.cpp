// The Attention operator, and attention as exporters spell it out.
#include "verify/numerical/Families.h"

#include <cmath>

namespace tenon::numerical {
namespace {

using enum ElementType;

/// Large enough that the softmax is far from flat.
constexpr Spread querySpread{.radius = 3};

/// The shape of the scores.
struct Scores {
  Size batch, heads, queries, keys;
};

/// The first key stays visible, since ONNX gives no result for a query that sees none.
std::string addMask(Sketch &sketch, const Scores &scores, bool boolean, bool mayShareRows) {
  Choices &choose = sketch.choose;
  const int64_t rank = choose.integer("mask_rank", 2, 4);
  Sizes shape{mayShareRows && choose.flag("mask_shares_rows") ? 1 : scores.queries, scores.keys};
  if (rank >= 3)
    shape.insert(shape.begin(), choose.flag("mask_by_head") ? scores.heads : 1);
  if (rank == 4)
    shape.insert(shape.begin(), choose.flag("mask_by_sample") ? scores.batch : 1);
  Tensor visible = sketch.counts("visible", Bool, shape, 0, 1);
  for (int64_t index = 0; index < visible.size(); index += scores.keys.value)
    visible.setInteger(index, 1);
  if (boolean)
    return sketch.weights("mask", shape, visible);
  const double hidden = std::stod(choose.word("masked_score", {"-2", "-10000", "-inf"}));
  Tensor bias = sketch.values("mask", sketch.type(), shape);
  for (int64_t index = 0; index < bias.size(); ++index)
    if (visible.getInteger(index) == 0)
      bias.setDouble(index, hidden);
  return sketch.weights("mask", shape, bias);
}

std::string project(Sketch &sketch, const std::string &name, const std::string &x, int64_t from, int64_t to,
                    double gain = 1) {
  const Spread spread{.radius = gain * Spread::forSumOf(from).radius};
  std::string product = sketch.node("MatMul", {x, sketch.weights(name, {from, to}, spread)});
  if (!sketch.choose.flag("bias"))
    return product;
  return sketch.node("Add", {product, sketch.weights(name + "_bias", {to})});
}

Attributes chooseScoring(Choices &choose) {
  Attributes attributes;
  if (choose.flag("is_causal"))
    attributes["is_causal"] = int64_t{1};
  if (choose.flag("scale", 3))
    attributes["scale"] = 0.3F;
  if (choose.flag("softcap", 5))
    attributes["softcap"] = 2.5F;
  if (choose.flag("softmax_precision", 8))
    attributes["softmax_precision"] = static_cast<int64_t>(Float64);
  return attributes;
}

void attentionOperator(Sketch &sketch) {
  Choices &choose = sketch.choose;
  sketch.chooseFloatType();
  const int64_t opset = sketch.chooseOpset({23, 24});
  const int64_t keyHeads = choose.integer("kv_heads", 1, 3),
                heads = keyHeads * choose.seldomAbove("group", 1, 3);
  const int64_t depth = choose.size("head_size", 1, 66);
  const int64_t valueDepth = choose.flag("own_value_size", 3) ? choose.size("value_size", 1, 66) : depth;
  const Size queries = sketch.extent("queries", 1, 36), keys = sketch.extent("keys", 1, 66);
  const Size batch = sketch.extent("batch", 1, 2);
  Attributes attributes = chooseScoring(choose);
  const bool packed = choose.flag("packed_heads");
  if (packed)
    attributes.insert({{"q_num_heads", heads}, {"kv_num_heads", keyHeads}});
  auto shapeOf = [&](int64_t count, const Size &length, int64_t size) {
    return packed ? Sizes{batch, length, count * size} : Sizes{batch, count, length, size};
  };
  Names inputs(7);
  const Sizes queryShape = shapeOf(heads, queries, depth);
  inputs[0] = sketch.input("q", queryShape, querySpread);
  if (!choose.flag("unscaled", 3))
    inputs[0] = sketch.node("Mul", {inputs[0], sketch.weights("gain", {queryShape.back()}, {1, 0.5})});
  inputs[1] = sketch.weights("k", shapeOf(keyHeads, keys, depth));
  inputs[2] = sketch.weights("v", shapeOf(keyHeads, keys, valueDepth));

  Size allKeys = keys;
  const bool cached = choose.flag("cached", 3);
  if (cached) {
    const Size past = sketch.extent("past", 0, 20);
    inputs[4] = sketch.input("past_key", {batch, keyHeads, past, depth});
    inputs[5] = sketch.input("past_value", {batch, keyHeads, past, valueDepth});
    allKeys = past + keys;
  } else if (opset >= 24 && choose.flag("nonpad_kv_seqlen")) {
    inputs[6] = sketch.input("lengths", {batch}, sketch.counts("lengths", Int64, {batch}, 1, keys.value));
  }
  if (const std::string mask = choose.word("mask", {"none", "bool", "float"}); mask != "none")
    inputs[3] = addMask(sketch, {batch, heads, queries, allKeys}, mask == "bool", choose.flag("one_row", 4));
  const bool showsScores = choose.flag("scores", 5);
  if (showsScores)
    attributes["qk_matmul_output_mode"] = choose.integer("qk_matmul_output_mode", 0, 3);
  sketch.output(sketch.node("Attention", inputs, attributes, {true, cached, cached, showsScores}));
}

/// `key` is transposed already.
std::string scaledScores(Sketch &sketch, const std::string &query, const std::string &key, int64_t depth) {
  const double root = std::sqrt(static_cast<double>(depth));
  auto times = [&](const std::string &x, double factor) {
    return sketch.node("Mul", {x, sketch.scalar(factor)});
  };
  const std::string scaling = sketch.choose.word("scaling", {"divide", "multiply", "query", "both"});
  if (scaling == "query")
    return sketch.node("MatMul", {times(query, 1 / root), key});
  if (scaling == "both")
    return sketch.node("MatMul", {times(query, 1 / std::sqrt(root)), times(key, 1 / std::sqrt(root))});
  const std::string product = sketch.node("MatMul", {query, key});
  return scaling == "divide" ? sketch.node("Div", {product, sketch.scalar(root)}) : times(product, 1 / root);
}

std::string masked(Sketch &sketch, const std::string &scores, const Scores &shape) {
  const std::string mask = sketch.choose.word("mask", {"none", "add", "where", "causal"});
  if (mask == "none")
    return scores;
  if (mask == "add")
    return sketch.node("Add", {scores, addMask(sketch, shape, false, true)});
  std::string visible;
  if (mask == "where") {
    visible = addMask(sketch, shape, true, true);
  } else {
    const std::string square = sketch.node("Shape", {scores}, {{"start", int64_t{2}}});
    const std::string ones = sketch.node("ConstantOfShape", {square}, {{"value", int64Vector({1})}});
    visible = sketch.node("Cast", {sketch.node("Trilu", {ones}, {{"upper", int64_t{0}}})},
                          {{"to", static_cast<int64_t>(Bool)}});
  }
  return sketch.node("Where", {visible, scores, sketch.scalar(-INFINITY)});
}

void exportedAttention(Sketch &sketch) {
  Choices &choose = sketch.choose;
  sketch.chooseType({Float64});
  const int64_t heads = choose.integer("heads", 1, 4), depth = choose.size("head_size", 1, 66);
  const int64_t features = choose.size("features", 1, 33);
  const Size queries = sketch.extent("queries", 1, 70), batch = sketch.extent("batch", 1, 2);
  const bool cross = choose.flag("cross", 3);
  const Size keys = cross ? sketch.extent("keys", 1, 100) : queries;
  const std::string x = sketch.input("x", {batch, queries, features});
  const std::string memory = cross ? sketch.input("memory", {batch, keys, features}) : x;
  auto transposed = [&](const std::string &value, const Integers &order) {
    return sketch.node("Transpose", {value}, {{"perm", order}});
  };
  auto split = [&](const std::string &name, const std::string &source, double gain, const Integers &order) {
    const std::string projected = project(sketch, name, source, features, heads * depth, gain);
    return transposed(sketch.node("Reshape", {projected, sketch.constant(int64Vector({0, 0, heads, depth}))}),
                      order);
  };
  const Integers byHead{0, 2, 1, 3};
  const std::string query = split("wq", x, 6, byHead), value = split("wv", memory, 1, byHead);
  const std::string key = choose.flag("two_transposes")
                              ? transposed(split("wk", memory, 1, byHead), {0, 1, 3, 2})
                              : split("wk", memory, 1, {0, 2, 3, 1});
  const std::string scores =
      masked(sketch, scaledScores(sketch, query, key, depth), {batch, heads, queries, keys});
  const std::string weights = sketch.node("Softmax", {scores}, {{"axis", int64_t{-1}}});
  const std::string merged =
      sketch.node("Reshape", {transposed(sketch.node("MatMul", {weights, value}), byHead),
                              sketch.constant(int64Vector({0, 0, heads * depth}))});
  sketch.output({choose.flag("projected") ? project(sketch, "wo", merged, heads * depth, features) : merged,
                 choose.flag("shows_weights", 6) ? weights : ""});
}

} // namespace

std::vector<Family> attentionFamilies() {
  return {{"attention", attentionOperator, 3}, {"attention-exported", exportedAttention, 2}};
}

} // namespace tenon::numerical
