// Layers of 8-bit integers, whose sums must equal the interpreter's bit for bit.

#include "Layers.h"
#include "Property.h"
#include "ir/Quantised.h"
#include "targets/cpu/machine/Machine.h"

namespace tenon::numerical {
namespace {

using enum ElementType;

TENON_PROPERTIES_ON(Integers, "avx512", "avx2", "sse", "neon");

tn::Quantisation drawQuantisation(Random &random) {
  tn::Quantisation drawn{1, 0, random.among({Int8, UInt8})};
  drawn.zeroPoint = random.oneIn(3) ? 0 : random.between(drawn.lowest(), drawn.highest());
  return drawn;
}

/// Often only the ends of the range, on which an instruction that saturates goes wrong.
Fill fillToTheEnds(int64_t low, int64_t high) {
  return [=](Tensor &tensor, Random &random) {
    const bool ends = random.oneIn(2);
    for (int64_t index = 0; index < tensor.size(); ++index)
      tensor.setInteger(index, ends ? random.among({low, high}) : random.between(low, high));
  };
}

Value drawBytes(Trial &trial, const tn::Quantisation &quantisation, const Shape &shape) {
  return trial.input(quantisation.type, shape, fillToTheEnds(quantisation.lowest(), quantisation.highest()));
}

Value drawWeights(Trial &trial, const Extents &shape, bool mayExceedBytes = true) {
  Tensor weights(Int32, shape);
  const bool wide = mayExceedBytes && trial.random.oneIn(5);
  fillToTheEnds(wide ? -UINT8_MAX : INT8_MIN, wide ? UINT8_MAX : INT8_MAX)(weights, trial.random);
  return trial.builder.constant(weights);
}

/// The scale is a power of two, so that the result is exact however the steps are merged.
Value requantised(Trial &trial, Value sums) {
  if (trial.random.oneIn(2))
    return addEpilogue(trial, sums);
  tn::Quantisation quantisation = drawQuantisation(trial.random);
  quantisation.scale = 1024;
  return tn::quantise(trial.builder, trial.builder.cast(sums, Float32), quantisation);
}

void drawMatMul(Trial &trial) {
  Random &random = trial.random;
  const int64_t depth = random.between(1, random.among({20, 600})), columns = random.between(1, 90);
  const int64_t batch = random.between(1, 3), matrices = random.among({int64_t{1}, batch});
  const bool transposed = random.oneIn(2);
  const Value input =
      drawBytes(trial, drawQuantisation(random), {batch, trial.extent(1, random.among({2, 300})), depth});
  const Value weights =
      drawWeights(trial, transposed ? Extents{matrices, columns, depth} : Extents{matrices, depth, columns});
  trial.expect(requantised(trial, trial.builder.make<tn::MatMulOp>(input, weights, transposed, false)));
}

void drawConv(Trial &trial, bool depthwise) {
  Random &random = trial.random;
  tn::Builder &builder = trial.builder;
  const int64_t groups = depthwise ? random.between(2, 40) : random.among({1, 1, 1, 2});
  const int64_t depth = depthwise ? 1 : random.among({random.between(1, 40), 16 * random.between(1, 3)});
  const int64_t outputs = groups * (depthwise ? 1 : random.among({random.between(1, 50), int64_t{16}}));
  const Window window = Window::draw(random, random.among({1, 2, 2, 2, 3}), 3);
  const tn::Quantisation quantisation = drawQuantisation(random);
  const Value input = drawBytes(trial, quantisation, drawImageShape(trial, groups * depth, window, 8));
  Extents shape{outputs, depth};
  shape.append(window.sizes);
  const Value weights = drawWeights(trial, shape);
  const Value bias = random.oneIn(2) ? Value() : trial.operand(Int32, {outputs}, fillBetween(-9999, 9999));
  trial.expect(requantised(
      trial, builder.make<tn::ConvOp>(
                 input, weights, bias, window.strides, window.dilations, builder.dims(toShape(window.padLow)),
                 builder.dims(toShape(window.padHigh)), groups, 0, 0, false, quantisation.zeroPoint)));
}

Value addWinograd(Trial &trial, Value input, Value weights, int64_t tile, int64_t zeroPoint, int64_t lanes) {
  tn::Builder &builder = trial.builder;
  const Extents ones{1, 1};
  const tn::DimsAttr low = builder.dims({1, 1}), high = builder.dims({trial.random.between(0, 1), 1});
  const Value conv = builder.make<tn::ConvOp>(builder.make<tn::BlockOp>(input, lanes), weights, Value(), ones,
                                              ones, low, high, 1, lanes, tile, false, zeroPoint);
  return builder.make<tn::UnblockOp>(conv, tn::shapeOf(weights)[0].value());
}

int64_t lanesOf(const std::string &unit) {
  return llvm::cantFail(cpu::VectorUnit::named(unit)).lanes(sizeof(float));
}

TEST_P(Integers, MatrixProducts) { forAll(6, drawMatMul); }

TEST_P(Integers, Convolutions) {
  forAll(8, [](Trial &trial) { drawConv(trial, false); });
}

TEST_P(Integers, DepthwiseConvolutions) {
  forAll(3, [](Trial &trial) { drawConv(trial, true); });
}

TEST_P(Integers, Winograd) {
  forAll(3, [](Trial &trial) {
    Random &random = trial.random;
    const int64_t channels = random.between(2, 50), outputs = random.between(1, 40);
    const tn::Quantisation quantisation = drawQuantisation(random);
    const Value input =
        drawBytes(trial, quantisation, drawImageShape(trial, channels, Window::square(2, 3), 12));
    const Value weights = drawWeights(trial, {outputs, channels, 3, 3}, false);
    trial.expect(requantised(trial, addWinograd(trial, input, weights, random.among({2, 4}),
                                                quantisation.zeroPoint, lanesOf(GetParam()))));
  });
}

// 114 x 9 x 128 x 255 is just below 2^25.
TEST_P(Integers, WinogradIsExactUpToItsLimitAndRefusedPastIt) {
  auto drawWith = [](Trial &trial, int64_t channels) {
    Tensor weights(Int32, {2, channels, 3, 3});
    fillBetween(INT8_MIN, INT8_MIN)(weights, trial.random);
    const Value input = trial.input(UInt8, {1, channels, 7, 7}, fillBetween(UINT8_MAX, UINT8_MAX));
    trial.expect(addWinograd(trial, input, trial.builder.constant(weights), 4, 0, lanesOf(GetParam())));
  };
  once([&](Trial &trial) { drawWith(trial, 114); });
  Trial tooLarge(0, false);
  drawWith(tooLarge, 115);
  tooLarge.finish();
  Expected<std::unique_ptr<Executable>> refused = compile(tooLarge);
  ASSERT_FALSE(refused);
  EXPECT_NE(takeFailure(refused.takeError()).message.find("does not suit it"), std::string::npos);
}

TEST_P(Integers, QuantisingRoundsTiesToEvenAndSaturates) {
  std::vector<double> values{NAN, HUGE_VAL, -HUGE_VAL, 1e30, -1e30, 0x1p23, -0.0};
  for (int half = -600; half <= 600; ++half)
    values.push_back(half / 2.0);
  once([&](Trial &trial) {
    const Value input = trial.input(Tensor::fromDoubles(Float32, {std::ssize(values)}, values));
    for (const ElementType type : {Int8, UInt8})
      for (const int64_t offset : {0, 1, 128, 131, 255})
        trial.expect(tn::quantise(trial.builder, input, {1, (type == Int8 ? INT8_MIN : 0) + offset, type}));
  });
}

// The tests above multiply without a dot instruction for bytes. This one uses it where it can be run.
TEST_P(Integers, WithTheDotInstruction) {
  Platform platform = Platform::choose(GetParam(), false);
  platform.cpu = platform.emulated ? "neoverse-n1" : "native";
  const cpu::Machine machine = llvm::cantFail(cpu::Machine::named(platform.cpu));
  if (machine.byteDotFeature.empty() || machine.vectors.name != GetParam() || platform.whyUnavailable())
    GTEST_SKIP() << "this processor has no dot instruction for bytes in " << GetParam();
  for (uint64_t seed = 0; seed < 8; ++seed) {
    Trial trial(seed, false);
    if (seed % 2 == 0)
      drawMatMul(trial);
    else
      drawConv(trial, false);
    trial.finish();
    const std::unique_ptr<Executable> model = llvm::cantFail(platform.compile(trial.text(), 3, 2));
    const std::vector<Tensor> inputs = trial.drawInputs();
    EXPECT_TRUE(agrees(trial, inputs, llvm::cantFail(model->run(inputs)))) << trial.outline();
  }
}

} // namespace
} // namespace tenon::numerical
