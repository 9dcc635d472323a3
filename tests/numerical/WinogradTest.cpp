// Winograd's algorithm, asked for by name, on layers that the cost model would not all give it.

#include "Layers.h"
#include "Property.h"
#include "targets/cpu/machine/Machine.h"

namespace tenon::numerical {
namespace {

using enum ElementType;

TENON_PROPERTIES(WinogradConvolution);

struct Layer {
  int64_t inputChannels, outputChannels, slack;
  bool pooled = false;
};

void drawLayer(Trial &trial, const std::string &unit, const Layer &layer) {
  Random &random = trial.random;
  tn::Builder &builder = trial.builder;
  const int64_t lanes = llvm::cantFail(cpu::VectorUnit::named(unit)).lanes(sizeof(float));
  Window window = Window::square(2, 3, 1, 1);
  for (size_t axis = 0; axis < 2 && random.oneIn(2); ++axis) {
    window.padLow[axis] = random.between(0, 2);
    window.padHigh[axis] = random.between(0, 2 - window.padLow[axis]);
  }
  // A pool needs two pixels.
  Window reach = window;
  reach.sizes.assign(2, layer.pooled ? 4 : 3);
  const Value input = trial.input(Float32, drawImageShape(trial, layer.inputChannels, reach, layer.slack));

  Tensor weights(Float32, {layer.outputChannels, layer.inputChannels, 3, 3});
  const double limit = 1 / std::sqrt(3.0 * static_cast<double>(layer.inputChannels));
  fillBetween(-limit, limit)(weights, random);
  const Value bias = random.oneIn(3) ? Value() : trial.operand(Float32, {layer.outputChannels});
  const Value blocked =
      builder.make<tn::ConvOp>(builder.make<tn::BlockOp>(input, lanes), builder.constant(weights), bias,
                               window.strides, window.dilations, builder.dims(toShape(window.padLow)),
                               builder.dims(toShape(window.padHigh)), 1, lanes, random.among({2, 4, 4}));
  Value result = addEpilogue(trial, builder.make<tn::UnblockOp>(blocked, layer.outputChannels));
  if (layer.pooled)
    result = builder.make<tn::PoolOp>(tn::PoolKind::Max, result, Extents{2, 2}, Extents{2, 2}, Extents{1, 1},
                                      builder.dims({0, 0}), builder.dims({0, 0}), false, false);
  // The results are about 1 in size.
  trial.expect(result, {.absolute = 1e-5, .relative = 1e-6});
}

TEST_P(WinogradConvolution, WithAnyChannelsAndEdges) {
  forAll(6, [](Trial &trial) {
    drawLayer(trial, GetParam(), {trial.random.between(1, 40), trial.random.between(2, 70), 14});
  });
}

TEST_P(WinogradConvolution, OverSeveralChunksAndGroups) {
  forAll(3, [](Trial &trial) {
    drawLayer(trial, GetParam(), {trial.random.between(8, 50), trial.random.between(100, 280), 30});
  });
}

TEST_P(WinogradConvolution, BeforeAMaxPool) {
  forAll(4, [](Trial &trial) {
    drawLayer(trial, GetParam(), {trial.random.between(1, 20), trial.random.between(2, 40), 12, true});
  });
}

} // namespace
} // namespace tenon::numerical
