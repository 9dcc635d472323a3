#include "Property.h"

#include "reference/Interpreter.h"
#include "verify/Judge.h"

#include <llvm/Support/xxhash.h>

#include <cstdlib>

namespace tenon::numerical {
namespace {

constexpr int fullRunFactor = 6;

std::string environment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

// Every run of this program is against guard pages. The emulated runner inherits it.
[[maybe_unused]] const int guardsSwitchedOn = setenv("TENON_GUARD_PAGES", "1", /*overwrite=*/0);

uint64_t seedOfTrial(int number) {
  const testing::TestInfo *test = testing::UnitTest::GetInstance()->current_test_info();
  return llvm::xxh3_64bits(fmt::format("{}.{} {} {}", test->test_suite_name(), test->name(), number,
                                       environment("TENON_TEST_SEED")));
}

testing::AssertionResult runsAndAgrees(const Trial &trial, Executable &model, llvm::ArrayRef<Tensor> inputs,
                                       int64_t &compared) {
  Expected<std::vector<Tensor>> outputs = model.run(inputs);
  testing::AssertionResult result = outputs
                                        ? agrees(trial, inputs, *outputs)
                                        : testing::AssertionFailure() << llvm::toString(outputs.takeError());
  if (!result) {
    for (const Tensor &input : inputs)
      result << "\ninput " << input.describe();
    return result;
  }
  for (const Tensor &output : *outputs)
    compared += output.size();
  return result;
}

} // namespace

bool isFullRun() { return environment("TENON_TEST_FULL") == "1"; }

testing::AssertionResult agrees(const Trial &trial, llvm::ArrayRef<Tensor> inputs,
                                llvm::ArrayRef<Tensor> outputs) {
  Expected<std::vector<Tensor>> expected = reference::run(trial.function(), inputs);
  if (!expected)
    return testing::AssertionFailure() << "the interpreter failed: " << llvm::toString(expected.takeError());
  if (outputs.size() != expected->size())
    return testing::AssertionFailure() << outputs.size() << " outputs, expected " << expected->size();
  const std::vector<compare::Tolerance> tolerances = trial.tolerances(inputs);
  std::string problems;
  for (auto [index, actual, wanted, tolerance] : llvm::enumerate(outputs, *expected, tolerances))
    if (const auto verdict = compare::compare(viewOf(actual), viewOf(wanted), tolerance); !verdict.passed)
      problems += fmt::format("\noutput {}, {}: {}", index, wanted.describe(), verdict.describe());
  return problems.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << problems;
}

void Property::SetUp() {
  if (const std::optional<std::string> reason = Platform::choose(GetParam(), false).whyUnavailable())
    GTEST_SKIP() << *reason;
}

Expected<std::unique_ptr<Executable>> Property::compile(const Trial &trial, int level, int threads) const {
  return Platform::choose(GetParam(), trial.hasSymbols()).compile(trial.text(), level, threads);
}

void Property::check(Trial &trial, int level, int threads) const {
  trial.finish();
  SCOPED_TRACE(fmt::format("{}, -O{}, {} thread(s), on\n{}",
                           Platform::choose(GetParam(), trial.hasSymbols()).describe(), level, threads,
                           trial.outline()));
  Expected<std::unique_ptr<Executable>> model = compile(trial, level, threads);
  ASSERT_TRUE(static_cast<bool>(model)) << llvm::toString(model.takeError());
  std::vector runs{Trial::Sizes::Any};
  if (trial.hasSymbols())
    runs.insert(runs.end(), {Trial::Sizes::Smallest, Trial::Sizes::Any});
  int64_t compared = 0;
  for (const Trial::Sizes sizes : runs)
    ASSERT_TRUE(runsAndAgrees(trial, **model, trial.drawInputs(sizes), compared));
  ASSERT_GT(compared, 0) << "every output was empty";
}

void Property::forAll(int count, Draw draw) {
  for (int number = 0; number < count * (isFullRun() ? fullRunFactor : 1) && !HasFailure(); ++number) {
    SCOPED_TRACE(fmt::format("trial {}", number));
    Trial trial(seedOfTrial(number), number % 3 == 2);
    const int level = number == 0 ? 3 : trial.random.among({0, 1, 2, 3, 3, 3});
    const int threads = trial.random.among({1, 2, 3});
    draw(trial);
    check(trial, level, threads);
  }
}

void Property::once(Draw draw) {
  Trial trial(seedOfTrial(0), false);
  draw(trial);
  check(trial, 3, 2);
}

} // namespace tenon::numerical
