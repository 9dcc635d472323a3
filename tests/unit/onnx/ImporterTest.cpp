// Files, graphs and input shapes.
#include "unit/onnx/TestModel.h"

#include "import/onnx/Importer.h"
#include "support/Files.h"

namespace tenon::onnx {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TestModel smallNetwork() {
  return TestModel()
      .input("x", {"N", "1", "4"})
      .constant("w", counting({2, 1, 2}))
      .list("shape", {0, -1})
      .node("Conv", {"x", "w"}, {"c"}, {{"pads", Ints{1, 0}}})
      .node("MaxPool", {"c"}, {"p"}, {{"kernel_shape", Ints{2}}, {"strides", Ints{2}}})
      .node("Reshape", {"p", "shape"}, {"y"});
}

TEST(Files, ImportsAWholeOne) {
  const Imported imported = smallNetwork().run({counting({1, 1, 4})});
  EXPECT_EQ(imported.output(), "float32[1x4]: 5 11 11 25");
  EXPECT_THAT(imported.ir, AllOf(HasSubstr("loc(\"Conv:c\"("), HasSubstr("tn.symbols = [\"N\"]")));
}

TEST(Files, RefusesEveryTruncation) {
  const std::string bytes = smallNetwork().bytes();
  for (size_t length = 1; length < bytes.size(); ++length)
    EXPECT_THAT(importBytes(bytes.substr(0, length)).error,
                AllOf(HasSubstr("model.onnx"), HasSubstr("cut short")))
        << length;
}

TEST(Files, GivesValidIROrAnErrorForAnyChangedByte) {
  const std::string bytes = smallNetwork().bytes();
  for (size_t position = 0; position < bytes.size(); ++position)
    for (char value : {'\0', '\3', '\xff'}) {
      std::string changed = bytes;
      changed[position] = value;
      const Imported imported = importBytes(changed);
      EXPECT_NE(imported.error.empty(), imported.ir.empty()) << position;
    }
}

TEST(Files, SaysWhatAnotherKindOfFileIs) {
  EXPECT_THAT(importBytes("").error, HasSubstr("is empty"));
  EXPECT_THAT(importBytes("version git-lfs/spec/v1\noid sha256:00\n").error, HasSubstr("Git LFS pointer"));
  EXPECT_THAT(importBytes("\n<!DOCTYPE html><html></html>").error, HasSubstr("HTML page"));
  EXPECT_THAT(importBytes("PK\3\4archive/data.pkl").error, HasSubstr("zip archive"));
  EXPECT_THAT(importBytes("\x89HDF\r\n\x1a\n").error, HasSubstr("HDF5"));
  EXPECT_THAT(importBytes("ir_version: 8\n").error, HasSubstr("this is text"));
}

TEST(Files, GivesFactsAboutAnUnsupportedModel) {
  const auto folder = llvm::cantFail(TemporaryFolder::create());
  const std::string path = folder->pathOf("model.onnx");
  EXPECT_THAT(takeFailure(readFacts(path).takeError()).message, HasSubstr("cannot read"));
  llvm::cantFail(writeFile(
      path,
      TestModel(13).input("x", {"N", "3"}).node("Odd", {"x"}, {"a"}).node("Relu", {"a"}, {"y"}).bytes()));
  const ModelFacts facts = llvm::cantFail(readFacts(path));
  EXPECT_EQ(facts.opset, 13);
  EXPECT_EQ(facts.producer, "test");
  EXPECT_THAT(facts.operatorCounts, ElementsAre(testing::Pair("Odd", 1), testing::Pair("Relu", 1)));
  EXPECT_THAT(facts.unsupportedOperators, ElementsAre("Odd"));
  EXPECT_THAT(facts.inputs.at(0).shape, ElementsAre(std::nullopt, 3));
}

TEST(Graphs, SortsNodesAndSkipsUnneededOnes) {
  const TestModel model = TestModel()
                              .input("x", {"2"})
                              .node("Neg", {"a"}, {"y"})
                              .node("Odd", {"x"}, {"unused"})
                              .node("Add", {"x", "x"}, {"a"});
  EXPECT_EQ(model.run({counting({2})}).output(), "float32[2]: -2 -4");
}

TEST(Graphs, RefusesBrokenWiring) {
  auto start = [] { return TestModel().input("x", {"2"}).node("Neg", {"a"}, {"y"}); };
  EXPECT_THAT(start().import().error, HasSubstr("reads 'a', which nothing defines"));
  EXPECT_THAT(start().node("Add", {"x", "a"}, {"a"}).import().error, HasSubstr("cycle through node 'Add:a'"));
  EXPECT_THAT(start().node("Neg", {"x"}, {"y"}).import().error, HasSubstr("'y' is defined more than once"));
  EXPECT_THAT(start().node("Add", {"x", ""}, {"a"}).import().error, HasSubstr("(Add): input 1 is missing"));
  EXPECT_THAT(start().node("Neg", {"x", "x"}, {"a"}).import().error,
              HasSubstr("input 1 ('x') is not supported"));
  EXPECT_THAT(start().node("Neg", {"x"}, {"b", "a"}).import().error,
              HasSubstr("output 1 ('a') of node 'Neg:b'"));
}

TEST(Graphs, ListsAllUnsupportedOperators) {
  const TestModel model = TestModel(6)
                              .input("x", {"2"})
                              .node("Odd", {"x"}, {"a"})
                              .node("Odd", {"a"}, {"b"})
                              .node("Mod", {"a", "b"}, {"y"});
  EXPECT_THAT(model.import().error, AllOf(HasSubstr("Odd (opset 6): 2 nodes"),
                                          HasSubstr("Mod (opset 6; supported in later opsets)")));
  EXPECT_THAT(TestModel(999).input("y", {}).import().error, HasSubstr("opset 999"));
}

TEST(Graphs, DropsNoAttribute) {
  auto errorWith = [](const Attributes &attributes) {
    return TestModel().input("x", {"2"}).node("Elu", {"x"}, {"y"}, attributes).import().error;
  };
  EXPECT_THAT(errorWith({{"beta", 1.0F}}),
              HasSubstr("node 'Elu:y' (Elu): the attribute 'beta' is not supported"));
  EXPECT_THAT(errorWith({{"alpha", 1}}), HasSubstr("'alpha' must be a float, but is an integer"));
  EXPECT_THAT(errorWith({{"alpha", 1.0F}, {"alpha", 2.0F}}), HasSubstr("given twice"));
}

TEST(Inputs, TakesAListedInitialiserAsAConstant) {
  const TestModel model = TestModel()
                              .input("w", {"2"})
                              .input("x", {"2"})
                              .constant("w", counting({2}))
                              .node("Mul", {"x", "w"}, {"y"});
  EXPECT_EQ(model.run({counting({2})}).output(), "float32[2]: 1 4");
}

TEST(Inputs, SharesOnlyNamedSymbols) {
  const TestModel model = TestModel().input("y", {"N", "", "-1"}).input("b", {"N", ""});
  EXPECT_THAT(model.import().ir, HasSubstr(R"(tn.symbols = ["N", "y.1", "y.2", "b.1"])"));
}

TEST(Inputs, FixesANamedDimensionEverywhere) {
  const TestModel model =
      TestModel().input("a", {"N", "2"}).input("b", {"N", "2"}).node("Add", {"a", "b"}, {"y"});
  EXPECT_THAT(model.import({{"b", {5, 2}}}).ir, AllOf(HasSubstr("tensor<5x2xf32>"), Not(HasSubstr("?"))));
  EXPECT_THAT(model.import({{"a", {5, 3}}}).error, HasSubstr("the shape 5x3, but the model declares Nx2"));
  EXPECT_THAT(model.import({{"a", {5, 2}}, {"b", {1, 2}}}).ir, HasSubstr("tensor<1x2xf32>"));
  EXPECT_THAT(model.import({{"c", {5, 2}}}).error, HasSubstr("inputs are 'a', 'b'"));
  EXPECT_THAT(model.import({{"", {5, 2}}}).error, HasSubstr("needs NAME="));
  EXPECT_THAT(smallNetwork().import({{"", {3, 1, 4}}}).ir, HasSubstr("tensor<3x4xf32>"));
}

} // namespace
} // namespace tenon::onnx
