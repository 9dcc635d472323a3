// Products in bfloat16. The interpreter rounds the same operands, so only the float32 sums may differ.

#include "Layers.h"
#include "Property.h"
#include "targets/cpu/machine/Machine.h"

namespace tenon::numerical {
namespace {

using enum ElementType;

TENON_PROPERTIES(Bf16);

Value drawWeights(Trial &trial, const Extents &shape, int64_t depth) {
  Tensor weights(Float32, shape);
  const double limit = std::sqrt(3 / static_cast<double>(depth));
  fillBetween(-limit, limit)(weights, trial.random);
  return trial.builder.constant(weights);
}

void drawMatMul(Trial &trial) {
  Random &random = trial.random;
  const int64_t depth = 2 * random.between(1, random.among({20, 600})), columns = random.between(1, 90);
  const bool transposed = random.oneIn(2);
  const Value input = trial.input(BFloat16, {trial.extent(1, random.among({2, 40})), depth});
  const Value weights =
      drawWeights(trial, transposed ? Extents{columns, depth} : Extents{depth, columns}, depth);
  trial.expectSums(addEpilogue(trial, trial.builder.make<tn::MatMulOp>(input, weights, transposed, true)),
                   depth);
}

void drawConv(Trial &trial, int64_t lanes) {
  tn::Builder &builder = trial.builder;
  const int64_t channels = 2 * trial.random.between(1, 40), outputs = trial.random.between(1, 50);
  const Window window = Window::draw(trial.random, 2, 3);
  const Value input = trial.input(BFloat16, drawImageShape(trial, channels, window, 8));
  const Value conv = builder.make<tn::ConvOp>(
      builder.make<tn::BlockOp>(input, lanes),
      drawWeights(trial, {outputs, channels, window.sizes[0], window.sizes[1]},
                  channels * elementCount(window.sizes)),
      trial.operand(Float32, {outputs}), window.strides, window.dilations,
      builder.dims(toShape(window.padLow)), builder.dims(toShape(window.padHigh)), 1, lanes, 0, true);
  trial.expectSums(addEpilogue(trial, builder.make<tn::UnblockOp>(conv, outputs)), sumLengthOf(conv));
}

TEST_P(Bf16, MatrixProducts) { forAll(5, drawMatMul); }

TEST_P(Bf16, Convolutions) {
  forAll(4, [](Trial &trial) {
    drawConv(trial, llvm::cantFail(cpu::VectorUnit::named(GetParam())).lanes(sizeof(float)));
  });
}

// The tests above multiply without a dot instruction. These use one where it can be run.
TEST_P(Bf16, WithTheDotInstruction) {
  Platform platform = Platform::choose(GetParam(), false);
  platform.precision = "bf16";
  platform.cpu = platform.emulated ? "neoverse-v1" : "native";
  const cpu::Machine machine = llvm::cantFail(cpu::Machine::named(platform.cpu));
  if (!machine.multipliesBf16 || machine.vectors.name != GetParam())
    GTEST_SKIP() << "this processor has no bfloat16 dot instruction for " << GetParam();
  for (uint64_t seed = 0; seed < 6; ++seed) {
    Trial trial(seed, false);
    if (seed % 2 == 0)
      drawMatMul(trial);
    else
      drawConv(trial, machine.vectors.lanes(sizeof(float)));
    trial.finish();
    const std::unique_ptr<Executable> model = llvm::cantFail(platform.compile(trial.text(), 3, 2));
    const std::vector<Tensor> inputs = trial.drawInputs();
    EXPECT_TRUE(agrees(trial, inputs, llvm::cantFail(model->run(inputs)))) << trial.outline();
  }
}

} // namespace
} // namespace tenon::numerical
