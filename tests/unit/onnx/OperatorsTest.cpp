// The meanings that are easy to get wrong, and symbolic shapes.
#include "support/ModelLimits.h"
#include "unit/onnx/TestModel.h"

#include <cmath>

namespace tenon::onnx {
namespace {

using testing::HasSubstr;
using testing::Not;

/// The result of one node on `x` and constants, which must be the same with static and symbolic shapes.
std::string resultOf(int64_t opset, const std::string &type, const Tensor &x,
                     const std::vector<Tensor> &constants = {}, const Attributes &attributes = {}) {
  auto runWith = [&](const Names &shape) {
    TestModel model(opset);
    Names inputs{"x"};
    for (const Tensor &constant : constants) {
      inputs.push_back("c" + std::to_string(inputs.size()));
      model.constant(inputs.back(), constant);
    }
    return model.input("x", shape, x.type()).node(type, inputs, {"y"}, attributes).run({x});
  };
  Names extents;
  for (int64_t extent : x.shape())
    extents.push_back(std::to_string(extent));
  const Imported fixed = runWith(extents), symbolic = runWith(Names(x.rank()));
  if (fixed.error.empty())
    EXPECT_EQ(symbolic.output(), fixed.output());
  else
    EXPECT_NE(symbolic.error, "");
  return fixed.output();
}

Tensor ints(const Ints &values) {
  return Tensor::fromIntegers(ElementType::Int64, {std::ssize(values)}, values);
}

TEST(Operators, SoftmaxFlattensBeforeOpset13) {
  const Tensor x(ElementType::Float32, {1, 2, 2});
  EXPECT_EQ(resultOf(11, "Softmax", x), "float32[1x2x2]: 0.25 0.25 0.25 0.25");
  EXPECT_EQ(resultOf(13, "Softmax", x, {}, {{"axis", 1}}), "float32[1x2x2]: 0.5 0.5 0.5 0.5");
}

TEST(Operators, ConvPlacesAutomaticPadding) {
  auto conv = [](const std::string &mode) {
    return resultOf(11, "Conv", counting({1, 1, 3}), {floats({1, 1, 2}, {10, 1})},
                    {{"auto_pad", mode}, {"strides", Ints{2}}});
  };
  EXPECT_EQ(conv("SAME_UPPER"), "float32[1x1x2]: 12 30");
  EXPECT_EQ(conv("SAME_LOWER"), "float32[1x1x2]: 1 23");
  EXPECT_EQ(conv("VALID"), "float32[1x1x1]: 12");
  EXPECT_THAT(conv("SAME"), HasSubstr("auto_pad is 'SAME'"));
}

TEST(Operators, WindowsAreChecked) {
  const Tensor x = counting({1, 1, 3});
  EXPECT_THAT(resultOf(17, "Conv", x, {counting({1, 1, 4})}), HasSubstr("must hold one window"));
  EXPECT_THAT(resultOf(17, "Conv", x, {counting({1, 2, 1})}), HasSubstr("channels must match the weights"));
  EXPECT_THAT(resultOf(17, "Conv", x, {counting({1, 1, 1})}, {{"strides", Ints{0}}}),
              HasSubstr("strides holds 0"));
  EXPECT_THAT(resultOf(17, "MaxPool", x), HasSubstr("'kernel_shape' is missing"));
}

TEST(Operators, CeilModeDropsAWindowThatStartsInThePadding) {
  const Attributes window{
      {"kernel_shape", Ints{2}}, {"strides", Ints{2}}, {"pads", Ints{0, 1}}, {"ceil_mode", 1}};
  EXPECT_EQ(resultOf(19, "AveragePool", counting({1, 1, 4}), {}, window), "float32[1x1x2]: 1.5 3.5");
  EXPECT_EQ(resultOf(19, "AveragePool", counting({1, 1, 3}), {}, window), "float32[1x1x2]: 1.5 3");
}

TEST(Operators, ProductsFollowNumPy) {
  EXPECT_EQ(resultOf(13, "MatMul", counting({2}), {counting({2})}), "float32[scalar]: 5");
  EXPECT_EQ(resultOf(13, "MatMul", counting({2}), {counting({2, 2, 1})}), "float32[2x1]: 5 11");
  EXPECT_EQ(resultOf(13, "Gemm", counting({2, 1}), {counting({2, 2}), counting({2})},
                     {{"transA", 1}, {"transB", 1}, {"alpha", 2.0F}, {"beta", 100.0F}}),
            "float32[1x2]: 110 222");
  EXPECT_THAT(resultOf(13, "MatMul", counting({3}), {counting({2})}), HasSubstr("inner extents"));
}

TEST(Operators, SliceClampsItsBounds) {
  auto slice = [](int64_t start, int64_t end, int64_t step) {
    return resultOf(13, "Slice", counting({4}), {ints({start}), ints({end}), ints({-1}), ints({step})});
  };
  EXPECT_EQ(slice(-3, INT64_MAX, 2), "float32[2]: 2 4");
  EXPECT_EQ(slice(100, INT64_MIN, -1), "float32[4]: 4 3 2 1");
  EXPECT_EQ(slice(2, 0, INT64_MIN), "float32[1]: 3");
  EXPECT_EQ(slice(3, 1, 1), "float32[0]:");
  EXPECT_THAT(slice(0, 1, 0), HasSubstr("step must not be 0"));
  EXPECT_EQ(resultOf(9, "Slice", counting({4}), {}, {{"starts", Ints{1}}, {"ends", Ints{-1}}}),
            "float32[2]: 2 3");
}

TEST(Operators, NegativePadsCrop) {
  EXPECT_EQ(resultOf(7, "Pad", counting({3}), {}, {{"pads", Ints{-1, 1}}, {"value", 9.0F}}),
            "float32[3]: 2 3 9");
  EXPECT_EQ(resultOf(19, "Pad", counting({3}), {ints({1, -1})}, {{"mode", "wrap"}}), "float32[3]: 2 1 2");
  EXPECT_THAT(resultOf(13, "Pad", counting({3}), {ints({-2, -2})}), HasSubstr("too few elements"));
}

TEST(Operators, ReshapeResolvesSpecialEntries) {
  EXPECT_EQ(resultOf(13, "Reshape", counting({2, 1, 2}), {ints({0, -1})}), "float32[2x2]: 1 2 3 4");
  EXPECT_EQ(resultOf(14, "Reshape", counting({2, 0}), {ints({0, 3})}, {{"allowzero", 1}}), "float32[0x3]:");
  EXPECT_THAT(resultOf(13, "Reshape", counting({4}), {ints({3, -1})}), HasSubstr("element counts differ"));
  EXPECT_THAT(resultOf(13, "Reshape", counting({4}), {ints({-1, -1})}), HasSubstr("at most one"));
}

TEST(Operators, ReductionsTakeAxesInEitherForm) {
  const Tensor x = counting({2, 2});
  EXPECT_EQ(resultOf(13, "ReduceMean", x, {}, {{"axes", Ints{-1}}, {"keepdims", 0}}), "float32[2]: 1.5 3.5");
  EXPECT_EQ(resultOf(13, "ReduceSum", x, {ints({0})}), "float32[1x2]: 4 6");
  EXPECT_EQ(resultOf(18, "ReduceSumSquare", x, {}, {{"noop_with_empty_axes", 1}}), "float32[2x2]: 1 4 9 16");
  EXPECT_EQ(resultOf(18, "ReduceLogSumExp", floats({2, 2}, {500, 500, -INFINITY, -INFINITY}), {ints({1})}),
            "float32[2x1]: 500.7 -inf");
  EXPECT_THAT(resultOf(18, "ReduceMax", x, {}, {{"axes", Ints{0}}}),
              HasSubstr("'axes' is not supported in opset 18"));
}

TEST(Operators, IntegerPowersAreExact) {
  EXPECT_EQ(resultOf(15, "Pow", ints({3, -1, 2, 0}), {ints({39, -3, -1, 0})}),
            "int64[4]: 4052555153018976267 -1 0 1");
}

TEST(Operators, NormalisationsUseTheRightNeighbours) {
  EXPECT_EQ(resultOf(13, "LRN", counting({1, 3}), {},
                     {{"size", 2}, {"alpha", 2.0F}, {"beta", 1.0F}, {"bias", 0.0F}}),
            "float32[1x3]: 0.2 0.1538 0.3333");
  const Tensor ones = floats({1, 2}, {1, 1});
  EXPECT_EQ(resultOf(7, "BatchNormalization", counting({1, 1, 2}), {counting({1, 2}), ones, ones, ones},
                     {{"spatial", 0}}),
            "float32[1x1x2]: 1 3");
}

TEST(Operators, SplitLeavesTheLastPartShort) {
  const TestModel model =
      TestModel(18).input("x", {"N"}).output("z").node("Split", {"x"}, {"y", "z"}, {{"num_outputs", 2}});
  EXPECT_EQ(model.run({counting({3})}).output(0), "float32[2]: 1 2");
  EXPECT_EQ(model.run({counting({3})}).output(1), "float32[1]: 3");
}

TEST(Symbols, FollowAnExportersShapeArithmetic) {
  const TestModel model = TestModel()
                              .input("x", {"N", "4"})
                              .constant("zero", Tensor(ElementType::Int64, {}))
                              .list("axes", {0})
                              .list("two", {2})
                              .list("rest", {-1})
                              .node("Shape", {"x"}, {"shape"})
                              .node("Cast", {"shape"}, {"narrow"}, {{"to", 6}})
                              .node("Gather", {"narrow", "zero"}, {"n"})
                              .node("Unsqueeze", {"n", "axes"}, {"vector"})
                              .node("Cast", {"vector"}, {"wide"}, {{"to", 7}})
                              .node("Mul", {"wide", "two"}, {"twice"})
                              .node("Concat", {"twice", "rest"}, {"target"}, {{"axis", 0}})
                              .node("Reshape", {"x", "target"}, {"y"});
  const Imported imported = model.run({counting({1, 4})});
  EXPECT_EQ(imported.output(), "float32[2x2]: 1 2 3 4");
  EXPECT_THAT(imported.ir, HasSubstr(R"(tensor<?x2xf32, #tn.dims<"2*s0">>)"));
  EXPECT_THAT(imported.ir, Not(HasSubstr("= tn.dims")));
  EXPECT_EQ(TestModel(model).output("narrow").run({counting({3, 4})}).output(1), "int32[2]: 3 4");
}

TEST(Symbols, BroadcastWhenARunMakesOneOfThemOne) {
  const TestModel model = TestModel().input("a", {"M"}).input("b", {"N"}).node("Add", {"a", "b"}, {"y"});
  EXPECT_EQ(model.run({counting({1}), counting({2})}).output(), "float32[2]: 2 3");
  EXPECT_EQ(model.run({counting({2}), counting({2})}).output(), "float32[2]: 2 4");
  EXPECT_THAT(model.run({counting({3}), counting({2})}).error, HasSubstr("node 'Add:y' (Add): extents"));
}

TEST(Symbols, CannotGrowWithoutLimit) {
  TestModel model;
  model.input("x", {"N"}).list("one", {1}).node("Shape", {"x"}, {"n"}).node("Add", {"n", "one"}, {"p0"});
  for (int step = 0; step < 40; ++step)
    model.node("Mul", Names(2, "p" + std::to_string(step)), {"p" + std::to_string(step + 1)});
  // The expression is given up, and the run computes the extent.
  EXPECT_THAT(model.node("Reshape", {"x", "p40"}, {"y"}).import().ir, HasSubstr("tn.bind"));
}

TEST(Folding, KnowsAShapeAfterManyWeights) {
  TestModel model;
  model.input("x", {"4"}).list("size", {128, 128}).list("ones", std::vector<int64_t>(512, 1));
  for (int64_t count = 0; count <= limits::foldedElements / 128 / 128; ++count)
    model.node("ConstantOfShape", {"size"}, {"w" + std::to_string(count)});
  model.node("Abs", {"ones"}, {"counted"}).node("ReduceSum", {"counted"}, {"sum"});
  model.list("rows", {1}).node("Concat", {"rows", "sum"}, {"shape"}, {{"axis", 0}});
  EXPECT_THAT(model.node("ConstantOfShape", {"shape"}, {"y"}).import().ir, HasSubstr("tensor<1x512xf32>"));
}

TEST(Folding, LeavesLargeResultsUnfolded) {
  const TestModel model =
      TestModel().list("shape", {1 << 18, 1 << 18}).node("ConstantOfShape", {"shape"}, {"y"});
  EXPECT_THAT(model.import().ir, HasSubstr("tn.broadcast"));
}

} // namespace
} // namespace tenon::onnx
