#include "draft/Encoding.h"
#include "io/ValueFile.h"

#include <gmock/gmock.h>

namespace tenon::draft {
namespace {

using testing::ElementsAre;
using Shape = std::vector<Extent>;

Tensor numbers(llvm::ArrayRef<double> values) {
  return Tensor::fromDoubles(ElementType::Float32, {std::ssize(values)}, values);
}

Model modelWithEveryKindOfPart() {
  const Declaration held{"", ElementType::Int8, Shape{2}, ValueKind::Sequence};
  const auto inner =
      std::make_shared<const Graph>(Graph{.outputs = {{"z"}}, .nodes = {{"Neg", {"x"}, {"z"}}}});
  const Node node{"Custom",
                  {"x", "", "w"},
                  {"y"},
                  {{"int", int64_t{-3}},
                   {"float", 0.5F},
                   {"string", std::string()},
                   {"ints", std::vector<int64_t>()},
                   {"floats", std::vector<float>{1}},
                   {"strings", std::vector<std::string>{"a", ""}},
                   {"tensor", numbers({7})},
                   {"graph", inner},
                   {"type", typeAttribute("type", held)},
                   {"sparse", sparseAttribute("sparse", numbers({4}),
                                              Tensor::fromIntegers(ElementType::Int64, {1}, {2}), {3})}},
                  "a name",
                  "a.domain"};
  return {{{"", 21}, {"a.domain", 1}},
          {.inputs = {{"x", ElementType::Float32, Shape{0, "batch", ""}},
                      {"scalar", ElementType::Bool, Shape{}},
                      {"list", ElementType::Int64, std::nullopt, ValueKind::OptionalSequence}},
           .outputs = {{"y"}},
           .initializers = {{"w", numbers({1, 2})}},
           .nodes = {node}}};
}

class Draft : public testing::Test {
protected:
  Model writtenAndRead(const Model &model) {
    llvm::cantFail(writeModel(model, folder->pathOf("model.onnx")));
    return llvm::cantFail(readModel(folder->pathOf("model.onnx")));
  }

  std::unique_ptr<TemporaryFolder> folder = llvm::cantFail(TemporaryFolder::create());
};

TEST_F(Draft, EveryPartSurvivesAFile) {
  const Model written = modelWithEveryKindOfPart(), read = writtenAndRead(written);
  EXPECT_EQ(encode(read), encode(written));
  EXPECT_EQ(read.graph.inputs[0].shape, (Shape{0, "batch", ""}));
  EXPECT_EQ(read.graph.inputs[1].shape, Shape{});
  EXPECT_EQ(read.graph.inputs[2].shape, std::nullopt);
  EXPECT_EQ(read.graph.inputs[2].kind, ValueKind::OptionalSequence);
  EXPECT_THAT(read.graph.nodes[0].inputs, ElementsAre("x", "", "w"));
  EXPECT_EQ(std::get<int64_t>(read.graph.nodes[0].attributes.at("int")), -3);
  EXPECT_THAT(read.graph.initializers.at("w").elements<float>(), ElementsAre(1, 2));
}

TEST_F(Draft, ReadingOrdersTheNodesAndLeavesOutDeadOnes) {
  const Model read =
      writtenAndRead({{{"", 18}},
                      {.inputs = {{"x", ElementType::Float32}},
                       .outputs = {{"z"}},
                       .nodes = {{"Abs", {"y"}, {"z"}}, {"Exp", {"x"}, {"dead"}}, {"Neg", {"x"}, {"y"}}}}});
  EXPECT_THAT(read.graph.nodes,
              ElementsAre(testing::Field(&Node::type, "Neg"), testing::Field(&Node::type, "Abs")));
}

TEST_F(Draft, ACaseDeclaresItsOutputsFromTheirValues) {
  const Graph graph{.inputs = {{"x", ElementType::Float32, Shape{1}}},
                    .outputs = {{"y"}},
                    .nodes = {{"Neg", {"x"}, {"y"}}}};
  const ModelValue input{ValueKind::Tensor, {numbers({1})}}, output{ValueKind::Tensor, {numbers({-1})}};
  llvm::cantFail(writeCase({{{{"", 18}}, graph}, {input}}, output, folder->pathOf("case")));
  const Declaration declared = llvm::cantFail(readModel(folder->pathOf("case/model.onnx"))).graph.outputs[0];
  EXPECT_EQ(declared.type, ElementType::Float32);
  EXPECT_EQ(declared.shape, Shape{""});
  const std::string path = folder->pathOf("case/test_data_set_0/output_0.pb");
  EXPECT_EQ(llvm::cantFail(readValueFile(path, ValueKind::Tensor)).items[0].getDouble(0), -1);
}

} // namespace
} // namespace tenon::draft
