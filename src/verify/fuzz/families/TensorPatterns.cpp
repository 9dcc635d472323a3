// Chains that passes merge or cancel, and the parts of transformers as exporters spell them out.
#include "verify/fuzz/Layers.h"

#include <cmath>

namespace tenon::fuzz {
namespace {

Value arithmetic(Sketch &s, const Value &x) {
  const Value other = partner(s, x.type(), narrowed(s, x.shape()));
  return s.add(s.oneOf({"Add", "Sub", "Mul"}), s.flag() ? Values{x, other} : Values{other, x});
}

void chain(Sketch &s, const std::string & /*name*/, const Value &x) {
  Value y = x;
  for (int64_t count = s.between(2, 4); count > 0; --count)
    y = s.flag() ? activation(s, y) : arithmetic(s, y);
}

void transposes(Sketch &s, const std::string & /*name*/, const Value &x) {
  const Ints order = s.permutation(x.rank());
  Ints inverse(x.rank());
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    inverse[order[axis]] = axis;
  Value y = transpose(s, x, order);
  const int64_t choice = s.between(0, 4);
  if (choice == 0)
    y = s.add("Add", {y, transpose(s, partner(s, x.type(), x.shape()), order)});
  else if (choice == 1)
    y = pad(s, y, s.several(2 * y.rank(), 0, 1), s.oneOf({"constant", "edge"}), 0);
  else if (choice == 2)
    y = addWithAxes(s, s.oneOf({"ReduceSum", "ReduceMax"}), y, drawAxes(s, y.rank()));
  else if (choice == 3)
    y = arithmetic(s, y);
  transpose(s, y, s.chance(0.7) ? inverse : s.permutation(x.rank()));
}

void reshapes(Sketch &s, const std::string & /*name*/, const Value &x) {
  Value y = reshape(s, x, factorise(s, x.tensor.size(), s.between(1, 5)));
  if (s.flag())
    y = s.flag() ? arithmetic(s, y) : transpose(s, y, s.permutation(y.rank()));
  if (s.flag()) {
    reshape(s, y, factorise(s, x.tensor.size(), s.between(1, 4)));
    return;
  }
  const Value shape = s.add("Shape", {x});
  // A slice with run-time bounds would leave the rank open, which is beyond Tenon.
  const Value leading = s.add("Gather", {shape, s.list({0})});
  s.add("Reshape", {y, s.flag() ? shape : s.add("Concat", {leading, s.list({-1})}, {{"axis", 0}})});
}

void transposedProduct(Sketch &s, const std::string & /*name*/, const Value &x) {
  Ints order;
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    order.push_back(axis < x.rank() - 2 ? axis : (2 * x.rank()) - 3 - axis);
  const Value other = partner(s, x.type(), replaced(x.shape(), x.rank() - 2, edgeSize(s, 33)));
  s.add("MatMul", {x, transpose(s, other, order)});
}

/// `x`, unless it is not a plausible [batch, tokens, features].
Value tokens(Sketch &s, const Value &x) {
  if (x.rank() == 3 && x.extent(0) <= 3 && x.extent(1) <= 70 && x.extent(2) >= 4 && x.extent(2) <= 130)
    return x;
  return s.input(x.type(),
                 {s.oneOf({1, 1, 2}), edgeSize(s, s.style.inputSize > 9999 ? 130 : 33), 3 + edgeSize(s, 62)});
}

void gelu(Sketch &s, const std::string & /*name*/, const Value &x) { spelledOutGelu(s, x); }

void feedForward(Sketch &s, const std::string & /*name*/, const Value &given) {
  const Value x = tokens(s, given), inner = linear(s, x, edgeSize(s, 130));
  Value y = s.flag() ? spelledOutGelu(s, inner) : activation(s, inner);
  if (s.chance(0.25))
    y = s.add("Mul", {y, linear(s, x, y.extent(2))});
  s.add("Add", {x, linear(s, y, x.extent(2))});
}

void normalisation(Sketch &s, const std::string &name, const Value &given) {
  const Value x = s.flag() ? given : s.add("Add", {given, partner(s, given.type(), given.shape())});
  const Ints last{spelled(s, x.rank() - 1, x.rank())};
  const bool centred = name == "layer-norm";
  const Value y = centred ? s.add("Sub", {x, addWithAxes(s, "ReduceMean", x, last)}) : x;
  const Value squares = s.chance(0.7) ? withNumber(s, "Pow", y, 2) : s.add("Mul", {y, y});
  const Value root = s.add("Sqrt", {withNumber(s, "Add", addWithAxes(s, "ReduceMean", squares, last), 1e-4)});
  const Value unit = s.flag() ? s.add("Div", {y, root}) : s.add("Mul", {y, s.add("Reciprocal", {root})});
  const Value scaled = s.add("Mul", {unit, s.weights(x.type(), {x.extent(-1)})});
  if (centred)
    s.add("Add", {scaled, s.weights(x.type(), {x.extent(-1)})});
}

void sharedInput(Sketch &s, const std::string & /*name*/, const Value &given) {
  const Value x = tokens(s, given);
  const int64_t width = edgeSize(s, 65);
  for (int64_t count = s.between(2, 3); count > 0; --count)
    linear(s, x, s.chance(0.7) ? width : edgeSize(s, 65));
}

/// The first key is never masked, so that each query attends to something.
Value masked(Sketch &s, const Value &scores) {
  const Ints shape = s.flag() ? Ints{scores.extent(0), 1, 1, scores.extent(3)} : partOf(scores.shape(), 2);
  Tensor visible = s.draw(Bool, shape);
  for (int64_t row = 0; row < visible.size(); row += shape.back())
    visible.setInteger(row, 1);
  if (s.flag())
    return s.add("Where", {s.weights(visible), scores, s.scalar(scores.type(), -100)});
  Tensor penalty(scores.type(), shape);
  for (int64_t index = 0; index < penalty.size(); ++index)
    penalty.setDouble(index, visible.getInteger(index) ? 0 : -100);
  return s.add("Add", {scores, s.weights(penalty)});
}

void attention(Sketch &s, const std::string & /*name*/, const Value &given) {
  const Value x = tokens(s, given);
  const int64_t heads = s.between(1, 3), size = s.flag() ? s.oneOf({8, 16, 32}) : edgeSize(s, 17);
  const bool projected = s.flag();
  const int64_t keys = projected || s.flag() ? x.extent(1) : edgeSize(s, 65);
  auto part = [&](int64_t length, const Ints &order) {
    const Value rows =
        projected ? linear(s, x, heads * size) : s.input(x.type(), {x.extent(0), length, heads * size});
    return transpose(s, reshape(s, rows, {0, 0, heads, size}), order);
  };
  Value query = part(x.extent(1), {0, 2, 1, 3}), key = part(keys, {0, 2, 3, 1});
  const Value value = part(keys, {0, 2, 1, 3});
  const double root = std::sqrt(size);
  const int64_t scaling = s.between(0, 3);
  if (scaling <= 1)
    query = withNumber(s, "Mul", query, 1 / (scaling == 0 ? root : std::sqrt(root)));
  if (scaling == 1)
    key = withNumber(s, "Mul", key, 1 / std::sqrt(root));
  Value scores = s.add("MatMul", {query, key});
  if (scaling > 1)
    scores = scaling == 2 ? withNumber(s, "Div", scores, root) : withNumber(s, "Mul", scores, 1 / root);
  const Value weights =
      s.add("Softmax", {s.flag() ? masked(s, scores) : scores}, {{"axis", spelled(s, 3, 4)}});
  const Value y = reshape(s, transpose(s, s.add("MatMul", {weights, value}), {0, 2, 1, 3}), {0, 0, -1});
  if (s.chance(0.3))
    s.add("Add", {x, linear(s, y, x.extent(2))});
}

} // namespace

Recipes tensorPatterns() {
  return {
      {"attention", attention, floats, 0, 5, 1, 5},
      {"chain", chain, floats, 0, 5, 1, 10},
      {"feed-forward", feedForward, floats, 0, 5, 1, 3},
      {"gelu", gelu, floats, 0, 5, 1, 3},
      {"layer-norm", normalisation, floats, 1, 5, 1, 4},
      {"reshapes", reshapes, floats, 1, 5, 1, 6},
      {"rms-norm", normalisation, floats, 1, 5, 1, 3},
      {"shared-input", sharedInput, floats, 0, 5, 1, 3},
      {"transposed-product", transposedProduct, floats, 2, 4, 1, 3},
      {"transposes", transposes, floats, 2, 5, 1, 8},
  };
}

} // namespace tenon::fuzz
