// What fuzzing has found. Without sanitizers an overflow goes unseen, so each input has its right outcome
// here.

#include "draft/Encoding.h"
#include "driver/Loadable.h"
#include "fuzz/formats/Models.h"
#include "unit/parsers/Outcome.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <numeric>

namespace tenon::parsers {
namespace {

/// A part of the refusal, or nothing for an input that is valid.
const std::map<std::string, std::string> refusals{
    {"data/large-named-label", "the label 16000000 is out of range"},
    {"data/vast-png", "cannot hold 16000x16000 pixels"},
    {"loadable/misaligned-list", "does not verify"},
    {"mlir/resource-after-a-comment", "the alignment 0"},
    {"mlir/resource-aligned-to-zero", "the alignment 0"},
    {"mlir/vast-result-number", "needs more results than the text can define"},
    {"onnx/empty-with-a-symbolic-extent", ""},
};

TEST(Findings, HaveTheirRightOutcomes) {
  size_t count = 0;
  for (const auto &file : std::filesystem::recursive_directory_iterator(FINDINGS)) {
    if (file.is_directory())
      continue;
    const std::string name = file.path().lexically_relative(FINDINGS), bytes = contentsOf(file.path());
    const std::optional<Input> input = splitInput(bytes);
    ASSERT_TRUE(input) << name << " does not start with a format's name";
    ASSERT_TRUE(refusals.contains(name)) << name << " needs a row in this test";
    const std::string outcome = outcomeOf(input->format->read(input->payload)), &refusal = refusals.at(name);
    EXPECT_THAT(outcome, testing::StartsWith(refusal.empty() ? "read" : "exit 2")) << name;
    EXPECT_THAT(outcome, testing::HasSubstr(refusal)) << name;
    ++count;
  }
  EXPECT_EQ(count, refusals.size());
}

TEST(Findings, ARecordThatNestsDeeplyIsRefused) {
  const std::string deep = R"({"a":)" + std::string(200'000, '[') + std::string(200'000, ']') + "}";
  EXPECT_THAT(outcomeOf(splitInput("metadata.json")->format->read(deep)), isRefusedWith("more than 64 deep"));

  const Format &format = *splitInput("nv_full.nvdla")->format;
  const std::string path = scratchFile("deep.nvdla", "");
  llvm::cantFail(writeLoadable(format.seeds(Seeds::Few).at(1), deep, path));
  EXPECT_THAT(outcomeOf(format.read(contentsOf(path))), isRefusedWith("more than 64 deep"));
}

TEST(Findings, ALongListOfVotesDoesNotMultiplyTheNodes) {
  constexpr int64_t count = 20'000;
  std::vector<int64_t> zeros(count), numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::vector<float> ones(count, 1);
  std::map<std::string, draft::Attribute> attributes{
      {"n_targets", int64_t{1}},
      {"nodes_nodeids", numbers},
      {"nodes_values", ones},
      {"target_weights", ones},
      {"nodes_modes", std::vector<std::string>(count, "LEAF")}};
  for (const char *name : {"nodes_treeids", "nodes_featureids", "nodes_truenodeids", "nodes_falsenodeids",
                           "target_treeids", "target_nodeids", "target_ids"})
    attributes[name] = zeros;
  draft::Model model =
      chainOf({{"Flatten"}, {"TreeEnsembleRegressor", {}, {}, attributes, "", "ai.onnx.ml"}});
  model.opsets["ai.onnx.ml"] = 3;
  EXPECT_THAT(outcomeOf(importOnnx(draft::encode(model))), isRefusedWith("their tables pass the limit"));
}

} // namespace
} // namespace tenon::parsers
