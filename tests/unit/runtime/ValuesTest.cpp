// Outputs whose shapes depend on the data, sequences and optionals.
#include "ScaleModel.h"

#include <numeric>

namespace tenon {
namespace {

using llvm::cantFail;
using testing::ElementsAre;
using testing::HasSubstr;

Tensor floats(llvm::ArrayRef<double> values) {
  return Tensor::fromDoubles(ElementType::Float32, {std::ssize(values)}, values);
}

std::vector<float> floatsOf(const Tensor &tensor) {
  return {tensor.elements<float>().begin(), tensor.elements<float>().end()};
}

class Values : public ScaleModel {
protected:
  void TearDown() override { tenon_context_release(context); }

  const tenon_description *open() {
    tenon_model *model = nullptr;
    EXPECT_EQ(tenon_model_load(write().c_str(), &model), nullptr);
    EXPECT_EQ(tenon_context_create(model, 1, &context), nullptr);
    const tenon_description *description = tenon_model_description(model);
    tenon_model_release(model);
    return description;
  }

  std::string call(decltype(tenon_run) function = tenon_run) {
    tenon_error *error = function(context, inputs.data(), inputs.size(), outputs.data(), outputs.size());
    std::string message = tenon_error_message(error);
    tenon_error_release(error);
    return message;
  }

  tenon_context *context = nullptr;
  std::vector<tenon_value> inputs, outputs{2};
};

class DataDependent : public Values {
protected:
  DataDependent() {
    image.values[1] = {"kept", ElementType::Float32, {Dim::symbol(4) + 1}};
    image.values[2] = {"run", ElementType::Int64, {}};
    image.outputs = {1, 2};
    image.partitions = {{"cpu", contentsOf(FILTER_MODEL), nullptr, {0}, {1, 2}}};
  }
};

TEST_F(DataDependent, TheShapeIsUnknownUntilARun) {
  const tenon_value_info *info = tenon_output(open(), 0);
  EXPECT_STREQ(tenon_info_shape_text(info), "?");
  EXPECT_STREQ(tenon_info_dimension(info, 0), "?");
  EXPECT_EQ(tenon_info_shape(info)[0], TENON_DYNAMIC);
  const ArtefactDescription described = cantFail(describeArtefact(path));
  EXPECT_TRUE(dependsOnData(described.outputs[0].shape[0], described.symbolNames));
}

TEST_F(DataDependent, ResultsSurviveGrowthAndLaterRuns) {
  auto artefact = load();
  std::vector<double> many(100000);
  std::iota(many.begin(), many.end(), 1);
  const std::vector<Tensor> first = cantFail(artefact->run({floats({-1, 2, 0, 3})}));
  const std::vector<Tensor> second = cantFail(artefact->run({floats(many)}));
  EXPECT_EQ(cantFail(artefact->run({floats({-1})}))[0].describe(), "float32[0]");
  EXPECT_THAT(floatsOf(first[0]), ElementsAre(2, 3));
  EXPECT_TRUE(floatsOf(second[0]) == floatsOf(floats(many)));
  EXPECT_EQ(first[1].getInteger(0), 0);
  EXPECT_EQ(second[1].getInteger(0), 1);
}

TEST_F(DataDependent, AnAbsurdSizeFailsOnlyThatRun) {
  auto artefact = load();
  EXPECT_THAT(refusal(artefact->run({floats({1, HUGE_VAL})})), HasSubstr("out of memory"));
  cantFail(artefact->bind({floats({4, -1})}));
  cantFail(artefact->runBound());
  EXPECT_THAT(floatsOf(artefact->boundOutputs()[0]), ElementsAre(4));
}

TEST_F(DataDependent, TheCallersMemoryMustFitAndStandApart) {
  open();
  std::vector<float> x{1, -1, 2}, y(2);
  const int64_t count = 3;
  inputs = {{TENON_TENSOR, TENON_FLOAT32, 1, &count, x.data(), 12}};
  outputs[0] = {.data = y.data(), .capacity = 4};
  EXPECT_EQ(call(), "output 'kept' needs 8 bytes, but has 4");
  EXPECT_EQ(outputs[0].shape[0], 2);
  outputs[0].capacity = 8;
  EXPECT_EQ(call(), "");
  EXPECT_THAT(y, ElementsAre(1, 2));
  EXPECT_EQ(call(tenon_prepare), "");
  EXPECT_EQ(outputs[0].shape[0], TENON_DYNAMIC);
  outputs[0].data = x.data();
  EXPECT_EQ(call(), "output 'kept' overlaps input 'x'");
}

/// An artefact that hands back an optional sequence of matrices and an optional tensor.
class Containers : public Values {
protected:
  Containers() {
    image.symbolNames = {"count", "length", "N"};
    image.values = {{"list", ElementType::Bool, {}, Part::Present},
                    {"list", ElementType::Int64, {Dim::symbol(0), 2}, Part::Shapes},
                    {"list", ElementType::Float32, {Dim::symbol(1)}, Part::Elements},
                    {"maybe", ElementType::Bool, {}, Part::Present},
                    {"maybe", ElementType::Float32, {Dim::symbol(2)}, Part::Tensor}};
    image.inputs = image.outputs = {0, 1, 2, 3, 4};
    image.partitions.clear();
    inputs = {{TENON_OPTIONAL_SEQUENCE, TENON_FLOAT32, 2, shapes.data(), elements.data(), 20, 0, 1, 3},
              {TENON_OPTIONAL}};
  }

  std::vector<int64_t> shapes{1, 2, 0, 7, 3, 1};
  std::vector<float> elements{1, 2, 3, 4, 5};
};

TEST_F(Containers, EachIsDescribedAsOneValue) {
  const tenon_description *description = open();
  ASSERT_EQ(tenon_input_count(description), 2U);
  EXPECT_EQ(tenon_info_kind(tenon_input(description, 0)), TENON_OPTIONAL_SEQUENCE);
  EXPECT_STREQ(tenon_info_shape_text(tenon_input(description, 0)), "?x?");
  EXPECT_EQ(tenon_info_kind(tenon_output(description, 1)), TENON_OPTIONAL);
  EXPECT_STREQ(tenon_info_shape_text(tenon_output(description, 1)), "N");
}

TEST_F(Containers, PassThroughInBothDirections) {
  open();
  ASSERT_EQ(call(), "");
  EXPECT_EQ(outputs[0].count, 3U);
  EXPECT_EQ(outputs[1].present, 0U);
  tenon_value item{};
  ASSERT_TRUE(tenon_sequence_item(outputs.data(), 2, &item));
  EXPECT_THAT(std::span(item.shape, item.rank), ElementsAre(3, 1));
  EXPECT_THAT(std::span(static_cast<float *>(item.data), item.capacity / 4), ElementsAre(3, 4, 5));
  EXPECT_FALSE(tenon_sequence_item(outputs.data(), 3, &item));

  inputs = {{TENON_OPTIONAL_SEQUENCE},
            {TENON_OPTIONAL, TENON_FLOAT32, 1, shapes.data(), &elements[3], 4, 0, 1}};
  ASSERT_EQ(call(), "");
  EXPECT_EQ(outputs[0].present, 0U);
  EXPECT_EQ(outputs[1].present, 1U);
  EXPECT_EQ(*static_cast<float *>(outputs[1].data), 4);
}

TEST_F(Containers, WrongSequencesAreRefused) {
  open();
  shapes[0] = 2;
  EXPECT_EQ(call(), "input 'list' needs 28 bytes, but has 20");
  for (int64_t extent : {int64_t{-1}, INT64_MAX}) {
    shapes[0] = extent;
    EXPECT_THAT(call(), HasSubstr("item 0 of input 'list'"));
  }
  inputs[0].rank = 1;
  EXPECT_THAT(call(), HasSubstr("must be float32 of rank 2"));
  inputs[0].kind = TENON_TENSOR;
  EXPECT_EQ(call(), "input 'list' must be an optional sequence");
}

TEST_F(Containers, PartsOutOfOrderMakeNoArtefact) {
  image.outputs = {0, 2, 1};
  EXPECT_THAT(takeFailure(writeArtefact(image, path)).message, HasSubstr("out of order"));
}

TEST_F(Containers, TheCompilersValuesMakeTheRoundTrip) {
  auto artefact = load();
  const std::vector<Port> ports = portsOf(artefact->description().inputs);
  const ModelValue list{ValueKind::OptionalSequence, {floats({1}).reshaped({1, 1}), floats({2, 3})}};
  const std::vector<Tensor> parts = cantFail(takeApart(ports, {list, {ValueKind::Optional, {}, false}}));
  const std::vector<ModelValue> values = cantFail(putTogether(ports, cantFail(artefact->run(parts))));
  ASSERT_EQ(values[0].items.size(), 2U);
  EXPECT_EQ(values[0].items[1].describe(), "float32[2]");
  EXPECT_THAT(floatsOf(values[0].items[1]), ElementsAre(2, 3));
  EXPECT_FALSE(values[1].present);
}

} // namespace
} // namespace tenon
