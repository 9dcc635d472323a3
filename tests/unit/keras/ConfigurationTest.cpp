#include "import/keras/CallOrder.h"
#include "import/keras/LayerKind.h"
#include "import/keras/Weights.h"

#include <gmock/gmock.h>

#include <cmath>

namespace tenon::keras {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string messageOf(Error error) { return error ? takeFailure(std::move(error)).message : ""; }

SavedFile keras2File(std::string_view configuration) {
  return {.version = {"2.4.0", 2, 4}, .model = llvm::cantFail(parseJson(configuration))};
}

/// A model from "x" to "last". `sources` has, for each Add layer, those that it reads.
SavedFile network(const std::map<std::string, std::vector<std::string>> &sources) {
  SavedFile file = keras2File(R"({"class_name": "Model", "config": {
      "layers": [{"class_name": "InputLayer", "name": "x"}],
      "input_layers": [["x", 0, 0]], "output_layers": [["last", 0, 0]]}})");
  for (const auto &[name, inputs] : sources) {
    Json call;
    for (const std::string &input : inputs)
      call.push_back(Json::array({input, 0U, 0U}));
    file.model["config"]["layers"].push_back(
        {{"class_name", "Add"}, {"name", name}, {"inbound_nodes", Json::array({call})}});
  }
  return file;
}

TEST(KerasJson, TakesPythonsSpecialNumbersButLeavesTextAlone) {
  const Json list = llvm::cantFail(parseJson(R"([NaN, -Infinity, "a \" NaN"])"));
  EXPECT_TRUE(std::isnan(*numberOf(list[0])));
  EXPECT_EQ(numberOf(list[1]), -INFINITY);
  EXPECT_EQ(list[2], "a \" NaN");
}

TEST(KerasJson, RefusesDeepNesting) {
  const std::string deep = std::string(100000, '[') + std::string(100000, ']');
  EXPECT_THAT(messageOf(parseJson(deep).takeError()), HasSubstr("nested more than"));
}

TEST(KerasJson, ReadsOnlyRectangularArrays) {
  EXPECT_EQ(arrayOf(Json::parse("[[1, 2, 3], [4, 5, 6.5]]"))->describe(), "float64[2x3]");
  EXPECT_FALSE(arrayOf(Json::parse("[[1, 2], [3]]")));
}

TEST(KerasSettings, RefusesWhatNothingRead) {
  Settings settings(Json::parse(R"({"units": 3, "bias_initializer": "zeros", "unset": null, "gain": 2})"),
                    "setting");
  EXPECT_EQ(settings.count("units"), 3);
  EXPECT_THAT(messageOf(settings.checkAllRead()), HasSubstr("the setting 'gain' is 2"));
  settings.ignore({"gain"});
  EXPECT_EQ(messageOf(settings.checkAllRead()), "");
}

TEST(KerasSettings, KeepsTheFirstProblem) {
  Settings settings(Json::parse(R"({"strides": [2, 0], "filters": 1e30})"), "setting");
  EXPECT_THAT(settings.sizes("strides", 2, 1), ElementsAre(1, 1));
  EXPECT_EQ(settings.count("filters"), 1);
  EXPECT_THAT(messageOf(settings.check()), HasSubstr("'strides' is [2,0]"));
}

TEST(KerasLayers, SpellsClassesAsArchivesDo) {
  EXPECT_EQ(snakeCase("Conv2DTranspose"), "conv2d_transpose");
  EXPECT_EQ(snakeCase("PReLU"), "p_re_lu");
  EXPECT_EQ(snakeCase("SimpleRNN"), "simple_rnn");
  EXPECT_EQ(snakeCase("RMSNormalization"), "rms_normalization");
}

TEST(KerasLayers, RunsTheCallsFurthestFromAnOutputFirst) {
  const Layer model = llvm::cantFail(readLayers(
      network({{"short", {"x"}}, {"long", {"x"}}, {"longer", {"long"}}, {"last", {"short", "longer"}}})));
  std::vector<std::string> names;
  for (const auto &[layer, call] : llvm::cantFail(callOrder(model)))
    names.push_back(layer->name);
  EXPECT_THAT(names, ElementsAre("x", "long", "short", "longer", "last"));
}

TEST(KerasLayers, RefusesACycle) {
  const Layer model = llvm::cantFail(readLayers(network({{"a", {"x", "last"}}, {"last", {"a"}}})));
  EXPECT_THAT(messageOf(callOrder(model).takeError()), HasSubstr("depends on its own result"));
}

TEST(KerasLayers, RefusesBidirectionalsThatWouldDoubleAtEachLevel) {
  std::string layer = R"({"class_name": "LSTM", "config": {}})";
  for (int level = 0; level < 60; ++level)
    layer = fmt::format(R"({{"class_name": "Bidirectional", "config": {{"layer": {}}}}})", layer);
  const SavedFile file = keras2File(fmt::format(R"({{"class_name": "Sequential", "config": [{}]}})", layer));
  EXPECT_THAT(messageOf(readLayers(file).takeError()), HasSubstr("holds another"));
}

/// A nested model of two batch norms without shifts. The nth weight that is listed holds n.
SavedFile nestedNorms(bool firstIsTrained, const std::vector<std::string> &names) {
  SavedFile file = keras2File(R"({"class_name": "Sequential", "config": [
      {"class_name": "Sequential", "config": {"name": "base", "layers": [
        {"class_name": "BatchNormalization", "config": {"name": "a", "center": false}},
        {"class_name": "BatchNormalization", "config": {"name": "b", "center": false}}]}}]})");
  file.model["config"][0]["config"]["layers"][0]["config"]["trainable"] = firstIsTrained;
  file.weights.attributes[{"model_weights/base", "weight_names"}] = names;
  for (auto [number, name] : llvm::enumerate(names))
    file.weights.arrays["model_weights/base/" + name] =
        Tensor::fromDoubles(ElementType::Float32, {1}, static_cast<double>(number));
  return file;
}

TEST(KerasWeights, AFrozenLayersWeightsComeAfterTheTrainedOnes) {
  const SavedFile file =
      nestedNorms(false, {"b/gamma:0", "a/gamma:0", "a/moving_mean:0", "a/moving_variance:0",
                          "b/moving_mean:0", "b/moving_variance:0"});
  Layer model = llvm::cantFail(readLayers(file));
  ASSERT_EQ(messageOf(assignWeights(file, model)), "");
  const std::vector<Layer> &norms = model.parts[0].parts;
  EXPECT_EQ(norms[0].weights.at("gamma").getDouble(0), 1);
  EXPECT_EQ(norms[1].weights.at("gamma").getDouble(0), 0);
  EXPECT_EQ(norms[1].weights.at("moving_mean").getDouble(0), 4);
}

TEST(KerasWeights, RefusesAListThatContradictsWhichLayersAreFrozen) {
  const SavedFile file = nestedNorms(true, {"a/gamma:0", "a/moving_mean:0", "a/moving_variance:0",
                                            "b/gamma:0", "b/moving_mean:0", "b/moving_variance:0"});
  Layer model = llvm::cantFail(readLayers(file));
  EXPECT_THAT(messageOf(assignWeights(file, model)),
              HasSubstr("'a/moving_mean:0' in place of 'gamma' of the layer 'b'"));
}

} // namespace
} // namespace tenon::keras
