// The tolerances that pass the other tests are tight enough to fail a wrong result, and their guards are on.

#include "Layers.h"
#include "Property.h"
#include "guards.h"

#include <cmath>

namespace tenon::numerical {
namespace {

TENON_PROPERTIES_ON(Sensitivity, "avx2");

/// A copy whose elements from `first` to before `end` are 1% too large.
Tensor withError(const Tensor &tensor, int64_t first, int64_t end) {
  Tensor copy(tensor.type(), tensor.shape());
  for (int64_t index = 0; index < tensor.size(); ++index)
    copy.setDouble(index, tensor.getDouble(index) * (first <= index && index < end ? 1.01 : 1));
  return copy;
}

TEST_P(Sensitivity, AnErrorOfOnePercentFailsEvenInLongSums) {
  Trial trial(1, false);
  const Value conv =
      addConv(trial, trial.input(ElementType::Float32, {1, 256, 6, 6}), 20, Window::square(2, 3));
  trial.expectSums(conv, sumLengthOf(conv));
  trial.finish();
  const std::vector<Tensor> inputs = trial.drawInputs();
  const Tensor output = llvm::cantFail(llvm::cantFail(compile(trial))->run(inputs)).front();
  const auto values = output.elements<float>();
  const int64_t ordinary =
      llvm::find_if(values, [](float value) { return 0.2 < std::abs(value) && std::abs(value) < 0.5; }) -
      values.begin();

  EXPECT_TRUE(agrees(trial, inputs, output));
  EXPECT_FALSE(agrees(trial, inputs, withError(output, 0, output.size())));
  EXPECT_FALSE(agrees(trial, inputs, withError(output, ordinary, ordinary + 1)));
}

TEST_P(Sensitivity, KernelsRunAgainstGuardPages) {
  const int64_t before = guarded_step_count();
  once([](Trial &trial) {
    const Value conv =
        addConv(trial, trial.input(ElementType::Float32, {1, 3, 6, 6}), 5, Window::square(2, 3));
    trial.expectSums(conv, sumLengthOf(conv));
  });
  EXPECT_GT(guarded_step_count(), before);
}

} // namespace
} // namespace tenon::numerical
