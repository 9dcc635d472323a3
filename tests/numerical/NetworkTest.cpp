// Small random CNNs, in which layouts pass between layers, kernels fuse and the arena is reused.

#include "Layers.h"
#include "Property.h"

namespace tenon::numerical {
namespace {

using namespace tn;
using enum ElementType;

TENON_PROPERTIES(Network);

using Layer = Value (*)(Trial &, Value);

int64_t channelsOf(Value value) { return shapeOf(value)[1].value(); }
int64_t drawChannels(Random &random) {
  return random.oneIn(2) ? random.among({8, 16, 32}) : random.between(1, 36);
}

/// Padded so that it fits any input.
Window drawWindow(Random &random, int64_t maxStride) {
  const int64_t size = random.among({1, 3, 3});
  return Window::square(2, size, random.between(1, maxStride), size / 2);
}

Value convTo(Trial &trial, Value value, int64_t channels, int64_t maxStride) {
  return addEpilogue(trial, addConv(trial, value, channels, drawWindow(trial.random, maxStride)));
}

Value conv(Trial &trial, Value value) { return convTo(trial, value, drawChannels(trial.random), 2); }

Value depthwise(Trial &trial, Value value) {
  const int64_t channels = channelsOf(value);
  return addEpilogue(trial, addConv(trial, value, channels, drawWindow(trial.random, 2), channels));
}

Value batchNorm(Trial &trial, Value value) {
  const Shape shape{channelsOf(value)};
  const Value scale = trial.operand(Float32, shape, fillBetween(0.5, 1.5));
  const Value bias = trial.operand(Float32, shape);
  const Value mean = trial.operand(Float32, shape);
  const Value variance = trial.operand(Float32, shape, fillBetween(0.5, 1.5));
  return trial.builder.make<BatchNormOp>(value, scale, bias, mean, variance, llvm::APFloat(1e-3));
}

Value pool(Trial &trial, Value value) {
  const PoolKind kind = trial.random.among({PoolKind::Max, PoolKind::Average});
  return addPool(trial, value, kind, drawWindow(trial.random, 2));
}

Value residual(Trial &trial, Value value) {
  return trial.builder.binary(BinaryKind::Add, convTo(trial, value, channelsOf(value), 1), value);
}

Value branches(Trial &trial, Value value) {
  const Value branch = convTo(trial, value, drawChannels(trial.random), 1);
  llvm::SmallVector<Value> parts{value, branch};
  trial.random.shuffle(parts);
  return trial.builder.make<ConcatOp>(parts, 1);
}

Value squeezeAndExcite(Trial &trial, Value value) {
  const Value mean = trial.builder.make<ReduceOp>(ReduceKind::Mean, value, Extents{2, 3});
  const Value gate = addConv(trial, mean, channelsOf(value), Window::square(2, 1));
  return trial.builder.binary(BinaryKind::Mul, value, trial.builder.unary(UnaryKind::Sigmoid, gate));
}

Value sliceChannels(Trial &trial, Value value) {
  Shape sizes = shapeOf(value);
  const int64_t start = trial.random.among({0, 3, 8, 16}) % channelsOf(value);
  sizes[1] = trial.random.between(1, channelsOf(value) - start);
  Builder &builder = trial.builder;
  return builder.make<SliceOp>(value, builder.dims({0, start, 0, 0}), builder.dims(sizes), Extents(4, 1));
}

Value pad(Trial &trial, Value value) {
  const PadKind kind = trial.random.among({PadKind::Constant, PadKind::Edge, PadKind::Reflect});
  const int64_t channels = trial.random.among({0, 0, 3});
  Builder &builder = trial.builder;
  return builder.make<PadOp>(kind, value, builder.scalar(Float32, trial.random.among({0.0, 0.5})),
                             builder.dims({0, 0, 1, 0}), builder.dims({0, channels, 1, 2}));
}

/// In a blocked layout this makes NaNs in the spare lanes, which no later layer may read.
Value divideByChannel(Trial &trial, Value value) {
  const Value divisors = trial.operand(Float32, {1, channelsOf(value), 1, 1}, fillBetween(0.5, 2));
  return trial.builder.binary(BinaryKind::Div, value, divisors);
}

Value inChannelsLast(Trial &trial, Value value) {
  const Value last = trial.builder.make<TransposeOp>(value, Extents{0, 2, 3, 1});
  return trial.builder.make<TransposeOp>(addEpilogue(trial, last), Extents{0, 3, 1, 2});
}

Value classifier(Trial &trial, Value value) {
  Builder &builder = trial.builder;
  const Value mean = builder.make<ReduceOp>(ReduceKind::Mean, value, Extents{2, 3});
  const Value features = builder.reshape(mean, {shapeOf(value)[0], channelsOf(value)});
  const Value weights = trial.operand(Float32, {trial.random.between(2, 20), channelsOf(value)});
  return builder.make<SoftmaxOp>(builder.make<MatMulOp>(features, weights, true), 1, false);
}

TEST_P(Network, OfMixedLayers) {
  forAll(6, [](Trial &trial) {
    const compare::Tolerance limit = compare::Tolerance::endToEnd(compare::Type::Float32);
    const Shape shape{trial.extentOrEmpty(1, 2), trial.random.among({1, 3, 10, 16}), trial.extent(3, 16),
                      trial.extent(3, 16)};
    Value value = conv(trial, trial.input(Float32, shape));
    for (int64_t depth = trial.random.between(2, 5); depth > 0; --depth) {
      if (trial.random.oneIn(8))
        trial.expect(value, limit);
      value =
          trial.random.among<Layer>({conv, depthwise, batchNorm, pool, residual, branches, squeezeAndExcite,
                                     sliceChannels, pad, divideByChannel, inChannelsLast})(trial, value);
    }
    trial.expect(value, limit);
    if (trial.random.oneIn(2))
      trial.expect(classifier(trial, value), limit);
  });
}

TEST_P(Network, IgnoresTheSpareLanesOfABlock) {
  once([](Trial &trial) {
    const Window window = Window::square(2, 3, 1, 1);
    const Value first = addConv(trial, trial.input(Float32, {1, 3, 5, 5}), 19, window);
    const Value second = addConv(trial, divideByChannel(trial, first), 19, window, 19);
    trial.expect(addConv(trial, divideByChannel(trial, second), 5, window),
                 compare::Tolerance::endToEnd(compare::Type::Float32));
  });
}

} // namespace
} // namespace tenon::numerical
