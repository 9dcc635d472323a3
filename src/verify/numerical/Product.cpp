// MatMul and Gemm.
#include "verify/numerical/Axes.h"
#include "verify/numerical/Families.h"

namespace tenon::numerical {
namespace {

using enum ElementType;

/// Either operand may be the weights.
Names addOperands(Sketch &sketch, const Sizes &left, const Sizes &right, bool weightsFirst, int64_t depth) {
  const Spread spread = Spread::forSumOf(depth);
  if (weightsFirst)
    return {sketch.weights("a", left, spread), sketch.input("b", right)};
  return {sketch.input("a", left), sketch.weights("b", right, spread)};
}

struct Matrices {
  Size rows, depth, columns;
  bool weightsFirst;
};

Matrices chooseMatrices(Sketch &sketch, int64_t most) {
  const bool weightsFirst = sketch.choose.flag("weights_first", 4);
  const Size ofData = sketch.extent(weightsFirst ? "columns" : "rows", 1, most);
  const Size ofWeights = sketch.width(weightsFirst ? "rows" : "columns", 1, most);
  const Size depth = sketch.choose.flag("no_depth", 30)
                         ? 0
                         : sketch.width("depth", 1, sketch.choose.flag("deep", 5) ? 9 * most : most);
  return {weightsFirst ? ofWeights : ofData, depth, weightsFirst ? ofData : ofWeights, weightsFirst};
}

void matMul(Sketch &sketch) {
  Choices &choose = sketch.choose;
  sketch.chooseType({Float64, Float16, BFloat16, Int32, Int64, UInt32, UInt64});
  const std::array ranks{choose.integer("rank_a", 1, 5), choose.integer("rank_b", 1, 4)};
  const int64_t batchRank = std::max<int64_t>(std::max(ranks[0], ranks[1]) - 2, 0);
  const auto [rows, depth, columns, weightsFirst] = chooseMatrices(sketch, batchRank < 2 ? 100 : 36);
  std::array shapes{ranks[0] == 1 ? Sizes{depth} : Sizes{rows, depth},
                    ranks[1] == 1 ? Sizes{depth} : Sizes{depth, columns}};
  const size_t ofWeights = weightsFirst ? 0 : 1;
  // Axes are counted from the last of the batch.
  for (int64_t axis = 0; axis < batchRank; ++axis) {
    const std::string single = choose.word(onAxis("broadcast", axis), {"none", "a", "b"});
    const std::array isSingle{single == "a", single == "b"};
    const bool inWeights = axis + 2 < ranks[ofWeights] && !isSingle[ofWeights];
    const std::string name = onAxis("batch", axis);
    const Size size = inWeights ? sketch.width(name, 1, 3) : sketch.extent(name, 1, 3);
    for (size_t side = 0; side < 2; ++side)
      if (axis + 2 < ranks[side])
        shapes[side].insert(shapes[side].begin(), isSingle[side] ? 1 : size);
  }
  const Names operands = addOperands(sketch, shapes[0], shapes[1], weightsFirst, depth.value);
  sketch.outputAfterEpilogue(sketch.node("MatMul", operands), ranks[1] == 1 ? Sizes{} : Sizes{columns});
}

std::string addAddend(Sketch &sketch, const Size &rows, const Size &columns) {
  const std::map<std::string, Sizes> shapes{{"vector", {columns}}, {"scalar", {}},
                                            {"one", {1, 1}},       {"row", {1, columns}},
                                            {"column", {rows, 1}}, {"matrix", {rows, columns}}};
  const auto shape = shapes.find(
      sketch.choose.word("addend", {"none", "vector", "vector", "scalar", "one", "row", "column", "matrix"}));
  return shape == shapes.end() ? "" : sketch.weights("c", shape->second);
}

void gemm(Sketch &sketch) {
  Choices &choose = sketch.choose;
  sketch.chooseType({Float64, Float16, BFloat16, Int32, Int64});
  const auto [rows, depth, columns, weightsFirst] = chooseMatrices(sketch, 132);
  Attributes attributes;
  auto oriented = [&](const std::string &attribute, const Size &first, const Size &second) {
    if (!choose.flag(attribute))
      return Sizes{first, second};
    attributes[attribute] = int64_t{1};
    return Sizes{second, first};
  };
  const Sizes left = oriented("transA", rows, depth), right = oriented("transB", depth, columns);
  // ONNX does not say how a fraction scales integers.
  const Names factors = isFloat(sketch.type()) ? Names{"1", "1", "0.5", "-1.75", "0"} : Names{"1", "2", "-3"};
  for (const char *attribute : {"alpha", "beta"})
    if (const std::string factor = choose.word(attribute, factors); factor != "1")
      attributes[attribute] = std::stof(factor);
  Names operands = addOperands(sketch, left, right, weightsFirst, depth.value);
  operands.push_back(addAddend(sketch, rows, columns));
  sketch.outputAfterEpilogue(sketch.node("Gemm", operands, attributes), {columns});
}

} // namespace

std::vector<Family> productFamilies() { return {{"matmul", matMul, 4}, {"gemm", gemm, 3}}; }

} // namespace tenon::numerical
