#include "ScaleModel.h"

#include <thread>

namespace {
thread_local int allocations = 0;
} // namespace

// The linker's --wrap sends the runtime's allocations through these.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void *__wrap_malloc(size_t size) { return ++allocations, __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) { return ++allocations, __real_calloc(count, size); }
void *__wrap_aligned_alloc(size_t alignment, size_t size) {
  return ++allocations, __real_aligned_alloc(alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace tenon {
namespace {

using llvm::cantFail;
using testing::Each;
using testing::HasSubstr;

std::vector<float> floatsOf(const Tensor &tensor) {
  return {tensor.elements<float>().begin(), tensor.elements<float>().end()};
}

using Running = ScaleModel;

TEST_F(Running, OneArtefactServesEverySize) {
  auto artefact = load(3);
  EXPECT_EQ(artefact->threadCount(), 3);
  for (int64_t count : {5, 0, 300000, 1, 77})
    EXPECT_TRUE(floatsOf(cantFail(artefact->run({filled(count)})).at(0)) == std::vector<float>(count, 12))
        << count;
}

TEST_F(Running, EarlierResultsSurviveLaterRuns) {
  auto artefact = load();
  Tensor first = cantFail(artefact->run({filled(4)}))[0];
  EXPECT_THAT(floatsOf(cantFail(artefact->run({filled(4, 1)}))[0]), Each(6));
  EXPECT_THAT(floatsOf(first), Each(12));
}

TEST_F(Running, AnOutputMayBeAnInputARepeatOrAnotherPartitionsInput) {
  image.outputs = {2, 0, 2, 1};
  std::vector<double> results;
  for (const Tensor &output : cantFail(load()->run({filled(3, 1)})))
    results.push_back(output.getDouble(2));
  EXPECT_THAT(results, testing::ElementsAre(6, 1, 6, 4));
}

TEST_F(Running, WrongInputsAreNamed) {
  image.values.push_back({"mask", ElementType::Bool, {n, 2}});
  image.inputs.push_back(3);
  auto artefact = load();
  Tensor mask(ElementType::Bool, {4, 2});
  EXPECT_EQ(refusal(artefact->run({filled(4)})), "the model has 2 inputs, but the run was given 1");
  EXPECT_EQ(refusal(artefact->run({mask, mask})), "input 'x' must have type float32, but has bool");
  EXPECT_EQ(refusal(artefact->run({filled(4).reshaped({2, 2}), mask})),
            "input 'x' must have shape N, but has 2x2");
  EXPECT_EQ(refusal(artefact->run({filled(2), mask.reshaped({2, 4})})),
            "input 'mask' must have shape Nx2, but has 2x4");
  EXPECT_EQ(refusal(artefact->run({filled(3), mask})),
            "input 'mask' must have shape Nx2, but has 4x2 (N = 3 from input 'x')");
  EXPECT_EQ(refusal(artefact->run({filled(4, -1), mask})), "x must not be negative");
  EXPECT_EQ(refusal(artefact->run({filled(4), mask})), "accepted");
}

TEST_F(Running, RequirementsAreChecked) {
  image.requirements = {{n - 3, false, "too short"}, {n - floorDiv(n, 2) * 2, true, "not even"}};
  auto artefact = load();
  EXPECT_EQ(refusal(artefact->run({filled(4)})), "accepted");
  EXPECT_EQ(refusal(artefact->run({filled(2)})), "too short (N = 2 from input 'x')");
  EXPECT_THAT(refusal(artefact->run({filled(5)})), HasSubstr("not even"));
  EXPECT_THAT(refusal(artefact->run({filled(5)})), HasSubstr("not even"));
}

TEST_F(Running, OutputShapesAreEvaluatedAndChecked) {
  image.values[2].shape = {n - 2, max(n, 5), min(n, 2), floorDiv(1 - n, n + 1) + 2, n * n * n * n};
  auto artefact = load();
  EXPECT_EQ(cantFail(artefact->run({filled(3)}))[0].describe(), "float32[1x5x2x1x81]");
  EXPECT_THAT(refusal(artefact->run({filled(1)})), HasSubstr("an extent of -1 on axis 0"));
  EXPECT_THAT(refusal(artefact->run({filled(100000)})), HasSubstr("overflows"));
}

TEST_F(Running, TheObserverSeesEachStepUntilRemoved) {
  auto artefact = load();
  std::vector<float> seen;
  artefact->setObserver(
      [&](int64_t, void *const *buffers) { seen.push_back(*static_cast<float *>(buffers[1])); });
  cantFail(artefact->run({filled(2, 1)}));
  artefact->setObserver(nullptr);
  cantFail(artefact->run({filled(2, 1)}));
  EXPECT_THAT(seen, testing::ElementsAre(4, 6));
}

TEST_F(Running, BoundRunsAllocateNothing) {
  auto artefact = load();
  cantFail(artefact->bind({filled(1000)}));
  allocations = 0;
  cantFail(artefact->runBound());
  cantFail(artefact->runBound());
  EXPECT_EQ(allocations, 0);
  EXPECT_THAT(floatsOf(artefact->boundOutputs()[0]), Each(12));
}

class CInterface : public ScaleModel {
protected:
  void SetUp() override {
    ASSERT_EQ(tenon_model_load(write().c_str(), &model), nullptr);
    ASSERT_EQ(tenon_context_create(model, 0, &context), nullptr);
  }
  void TearDown() override {
    tenon_model_release(model);
    tenon_context_release(context);
  }

  static std::string messageOf(tenon_error *error) {
    std::string message = tenon_error_message(error);
    tenon_error_release(error);
    return message;
  }

  static std::string run(tenon_context *with, void *data, int64_t count, tenon_value &output) {
    tenon_value input{TENON_TENSOR, TENON_FLOAT32, 1, &count, data, count * sizeof(float)};
    return messageOf(tenon_run(with, &input, 1, &output, 1));
  }

  tenon_model *model = nullptr;
  tenon_context *context = nullptr;
  std::vector<float> x = std::vector<float>(1000, 16);
};

TEST_F(CInterface, TheContextsOutputsGrowOnlyWhenTheyMust) {
  tenon_value output{};
  ASSERT_EQ(run(context, x.data(), 10, output), "");
  allocations = 0;
  ASSERT_EQ(run(context, x.data(), 1000, output), "");
  EXPECT_GT(allocations, 0);
  allocations = 0;
  for (int64_t count : {1000, 10, 1000}) {
    ASSERT_EQ(run(context, x.data(), count, output), "");
    EXPECT_EQ(output.shape[0], count);
    EXPECT_EQ(static_cast<float *>(output.data)[count - 1], 12);
  }
  EXPECT_EQ(allocations, 0);
  EXPECT_EQ(output.flags, TENON_VALUE_CONTEXT_OWNED);
}

TEST_F(CInterface, MemoryIsCheckedBeforeAnyCodeRuns) {
  std::vector<float> y(4);
  tenon_value output{.data = y.data(), .capacity = 12};
  EXPECT_EQ(run(context, x.data(), 4, output), "output 'y' needs 16 bytes, but has 12");
  EXPECT_EQ(run(context, nullptr, 3, output), "input 'x' needs 12 bytes, but has 0");
  EXPECT_EQ(run(context, reinterpret_cast<char *>(x.data()) + 1, 3, output),
            "input 'x' must be aligned to 4 bytes");
  EXPECT_EQ(run(context, &y[1], 3, output), "output 'y' overlaps input 'x'");
  EXPECT_THAT(run(context, x.data(), -1, output), HasSubstr("but has -1"));
  EXPECT_THAT(run(nullptr, x.data(), 3, output), HasSubstr("null"));
  EXPECT_THAT(y, Each(0));
  EXPECT_EQ(run(context, x.data(), 3, output), "");
  EXPECT_THAT(y, testing::ElementsAre(12, 12, 12, 0));

  tenon_value owned{};
  ASSERT_EQ(run(context, x.data(), 3, owned), "");
  EXPECT_EQ(run(context, owned.data, 3, owned), "output 'y' overlaps input 'x'");
}

TEST_F(CInterface, RefusesABadThreadCount) {
  tenon_context *other = nullptr;
  EXPECT_THAT(messageOf(tenon_context_create(model, -1, &other)), HasSubstr("but is -1"));
  EXPECT_EQ(other, nullptr);
}

TEST_F(CInterface, AContextOutlivesItsModelAndFile) {
  tenon_model_release(std::exchange(model, nullptr));
  folder.reset();
  tenon_value output{};
  ASSERT_EQ(run(context, x.data(), 1, output), "");
  EXPECT_EQ(*static_cast<float *>(output.data), 12);
}

TEST_F(CInterface, OneModelServesManyThreads) {
  auto serve = [&](int root) {
    tenon_context *own = nullptr;
    ASSERT_EQ(tenon_context_create(model, 2, &own), nullptr);
    std::vector<float> input(500, static_cast<float>(root * root * root * root));
    tenon_value output{};
    for (int count = 1; count <= 500; count += 7) {
      ASSERT_EQ(run(own, input.data(), count, output), "");
      auto *results = static_cast<float *>(output.data);
      EXPECT_EQ(std::count(results, results + count, 6 * root), count);
    }
    tenon_context_release(own);
  };
  std::vector<std::jthread> threads;
  for (int root = 1; root <= 6; ++root)
    threads.emplace_back(serve, root);
}

TEST(ElementTypes, TheRuntimeAndTheCompilerAgree) {
  for (int32_t number = -1; number < 64; ++number) {
    std::optional<ElementType> type = elementTypeFromNumber(number);
    EXPECT_EQ(tenon_element_size(number), type ? byteSizeOf(*type) : 0);
    EXPECT_EQ(tenon_element_type_name(number), type ? nameOf(*type) : "unknown");
  }
}

} // namespace
} // namespace tenon
