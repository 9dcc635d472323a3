// Matrix products and recurrent layers.
#include "verify/fuzz/Layers.h"

namespace tenon::fuzz {
namespace {

int64_t drawColumns(Sketch &s, const Value &x) {
  const int64_t rows = x.tensor.size() / x.extent(-1);
  return edgeSize(s, std::clamp<int64_t>(4 * s.style.inputSize / rows, 1, 130));
}

void matMul(Sketch &s, const std::string &op, const Value &x) {
  const Ints batch = s.flag() ? Ints() : narrowed(s, partOf(x.shape(), 0, x.rank() - 2));
  if (s.chance(0.1)) {
    s.add(op, {x, filters(s, x.type(), {x.extent(-1)}, x.extent(-1))});
  } else if (x.rank() >= 2 && s.chance(0.2)) {
    s.add(op, {filters(s, x.type(), joined(batch, {edgeSize(s, 17), x.extent(-2)}), x.extent(-2)), x});
  } else {
    const Ints shape = joined(batch, {x.extent(-1), drawColumns(s, x)});
    s.add(op, {x, s.chance(0.3) ? partner(s, x.type(), shape) : filters(s, x.type(), shape, x.extent(-1))});
  }
}

void gemm(Sketch &s, const std::string &op, const Value &x) {
  const int64_t transA = s.chance(0.25), transB = s.flag();
  const int64_t rows = x.extent(transA), depth = x.extent(1 - transA),
                columns = edgeSize(s, rows > 200 ? 9 : 70);
  Attributes attributes{{"transA", transA}, {"transB", transB}};
  if (isFloat(x.type()))
    attributes =
        attributes | someOf(s, {{"alpha", s.real(-2, 2)}, {"beta", s.oneOf({0.0F, 0.5F, 1.0F, -2.0F})}});
  if (op != "Gemm")
    attributes["activation"] = s.oneOf({"Relu", "Tanh", "Sigmoid"});
  const Value bias = s.weights(x.type(), narrowed(s, {rows, columns}));
  s.add(op,
        {x, filters(s, x.type(), transB ? Ints{columns, depth} : Ints{depth, columns}, depth),
         s.style.opset < 11 ? bias : perhaps(s, bias)},
        attributes);
}

void fusedMatMul(Sketch &s, const std::string &op, const Value &x) {
  const int64_t transA = s.flag(), transB = s.flag(), depth = x.extent(-1 - transA),
                columns = edgeSize(s, 17);
  s.add(op, {x, filters(s, x.type(), transB ? Ints{columns, depth} : Ints{depth, columns}, depth)},
        {{"transA", transA}, {"transB", transB}, {"alpha", s.real(-2, 2)}});
}

/// The second operand shares some of the first one's letters, and the result keeps any of either's.
void einsum(Sketch &s, const std::string &op, const Value &x) {
  const std::string letters = std::string("abcd").substr(0, x.rank()) + "z";
  const Ints extents = joined(x.shape(), {edgeSize(s, 9)});
  const bool binary = s.chance(0.8);
  std::string second, result;
  Ints shape;
  for (const int64_t axis : s.permutation(x.rank() + 1))
    if (binary && (axis == x.rank() || s.flag())) {
      second += letters[axis];
      shape.push_back(extents[axis]);
    }
  for (const int64_t axis : s.permutation(x.rank() + (binary ? 1 : 0)))
    if (s.chance(0.6))
      result += letters[axis];
  const std::string equation = letters.substr(0, x.rank()) + (binary ? "," + second : "") + "->" + result;
  s.add(op, {x, binary ? partner(s, x.type(), shape) : Value()}, {{"equation", equation}});
}

/// A strong diagonal keeps the elimination from cancelling.
void determinant(Sketch &s, const std::string &op, const Value &x) {
  const int64_t side = s.between(1, 4);
  Tensor matrices =
      s.draw(x.type(), joined(s.several(s.between(0, 2), 1, 3), {side, side}), Range{-0.5, 0.5});
  for (int64_t row = 0; row < matrices.size() / side; ++row)
    matrices.setDouble((row * side) + ((row + 1) % side), s.real(2, 3));
  s.add(op, {s.runTime(matrices)});
}

void recurrent(Sketch &s, const std::string &op, const Value &given) {
  const ElementType type = given.type();
  const bool fits = given.extent(0) <= 8 && given.extent(1) <= 17;
  const Value x = fits ? given : s.input(type, {s.between(1, 5), edgeSize(s, 7), edgeSize(s, 33)});
  const bool isLstm = op == "LSTM";
  const std::string direction = s.oneOf({"forward", "forward", "reverse", "bidirectional"});
  const int64_t ways = direction == "bidirectional" ? 2 : 1, hidden = edgeSize(s, 33);
  const int64_t rows = hidden * (isLstm ? 4 : (op == "GRU" ? 3 : 1));
  const int64_t batchFirst = s.style.opset >= 14 && x.extent(1) <= 8 && s.chance(0.2);
  const int64_t steps = x.extent(batchFirst), batch = x.extent(1 - batchFirst);
  auto state = [&] {
    return perhaps(s, s.weights(type, batchFirst ? Ints{batch, ways, hidden} : Ints{ways, batch, hidden}));
  };

  Values inputs{x,
                filters(s, type, {ways, rows, x.extent(2)}, x.extent(2)),
                filters(s, type, {ways, rows, hidden}, 2 * hidden),
                perhaps(s, s.weights(type, {ways, 2 * rows}, Range{-0.5, 0.5})),
                s.chance(0.25) ? s.weights(Int32, {batch}, Range{1, static_cast<double>(steps)}) : Value(),
                state()};
  Attributes attributes{{"hidden_size", hidden}, {"direction", direction}};
  if (isLstm)
    inputs.insert(inputs.end(), {state(), s.chance(0.2) ? filters(s, type, {ways, 3 * hidden}, 9) : Value()});
  if (op == "GRU")
    attributes["linear_before_reset"] = s.flag();
  if (batchFirst)
    attributes["layout"] = 1;
  if (s.chance(0.15))
    attributes["clip"] = s.real(0.5, 3);
  s.addWithOutputs(s.between(1, isLstm ? 3 : 2), op, inputs, attributes);
}

} // namespace

Recipes productRecipes() {
  return {
      {"Det", determinant, floats, 0, 5, 11},
      {"Einsum", einsum, ieeeFloats | typesOf(Int32, Int64), 1, 4, 12, 2},
      {"Gemm", gemm, wideNumbers, 2, 2, 1, 6},
      {"GRU", recurrent, floats, 3, 3, 1, 2},
      {"LSTM", recurrent, floats, 3, 3, 1, 2},
      {"MatMul", matMul, wideNumbers, 1, 5, 1, 14},
      {"RNN", recurrent, floats, 3, 3},
      {"com.microsoft.FusedGemm", gemm, single, 2, 2},
      {"com.microsoft.FusedMatMul", fusedMatMul, single, 2, 4},
  };
}

} // namespace tenon::fuzz
