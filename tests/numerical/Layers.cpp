#include "Layers.h"

#include <cmath>

namespace tenon::numerical {
namespace {

using tn::BinaryKind;

Value addEpilogueStep(Trial &trial, Value value) {
  tn::Builder &builder = trial.builder;
  const ElementType type = tn::elementTypeOf(value);
  auto atLeast = [&](double low) {
    return builder.binary(BinaryKind::Max, value, builder.scalar(type, low));
  };
  switch (trial.random.between(0, isFloat(type) ? 6 : 3)) {
  case 0:
    return atLeast(0);
  case 1:
    return builder.binary(BinaryKind::Add, trial.input(type, tn::shapeOf(value)), value);
  case 2:
  case 3: {
    const BinaryKind kind = trial.random.among({BinaryKind::Add, BinaryKind::Sub, BinaryKind::Mul});
    const Value other = drawBroadcastOperand(trial, value);
    return trial.random.oneIn(3) ? builder.binary(kind, other, value) : builder.binary(kind, value, other);
  }
  case 4: {
    const Value raised = atLeast(-0.5);
    return builder.binary(BinaryKind::Min, raised, builder.scalar(type, 0.75));
  }
  case 5:
    return builder.unary(tn::UnaryKind::Sigmoid, value);
  default:
    return builder.binary(BinaryKind::Mul, value, builder.unary(tn::UnaryKind::Sigmoid, value));
  }
}

} // namespace

Window Window::draw(Random &random, int64_t rank, int64_t maxSize) {
  Window window;
  for (int64_t axis = 0; axis < rank; ++axis) {
    window.sizes.push_back(random.between(1, maxSize));
    window.strides.push_back(random.among({1, 1, 2, 3}));
    window.dilations.push_back(random.among({1, 1, 1, 2, 3}));
    window.padLow.push_back(random.among({0, 0, 1, 2, 3}));
    window.padHigh.push_back(random.among({0, 0, 1, 2, 3}));
  }
  return window;
}

Window Window::square(int64_t rank, int64_t size, int64_t stride, int64_t pad) {
  return {Extents(rank, size), Extents(rank, stride), Extents(rank, 1), Extents(rank, pad),
          Extents(rank, pad)};
}

int64_t Window::leastExtent(size_t axis) const {
  return std::max<int64_t>((sizes[axis] - 1) * dilations[axis] + 1 - padLow[axis] - padHigh[axis], 1);
}

Shape drawImageShape(Trial &trial, int64_t channels, const Window &window, int64_t slack) {
  Shape shape{trial.extentOrEmpty(1, trial.random.among({1, 3})), channels};
  for (size_t axis = 0; axis < window.sizes.size(); ++axis)
    shape.push_back(trial.extent(window.leastExtent(axis), window.leastExtent(axis) + slack));
  return shape;
}

Value addConv(Trial &trial, Value input, int64_t outputChannels, const Window &window, int64_t groups) {
  const ElementType type = tn::elementTypeOf(input);
  Shape shape{outputChannels, tn::shapeOf(input)[1].value() / groups};
  shape.append(toShape(window.sizes));
  const int64_t fanIn = product(shape).value() / outputChannels;
  const double limit = isFloat(type) ? std::sqrt(3 / static_cast<double>(fanIn)) : 100;
  const Value weights = trial.operand(type, shape, fillBetween(-limit, limit));
  const Value bias = trial.random.oneIn(3) ? Value() : trial.operand(type, {outputChannels});
  tn::Builder &builder = trial.builder;
  return builder.make<tn::ConvOp>(input, weights, bias, window.strides, window.dilations,
                                  builder.dims(toShape(window.padLow)), builder.dims(toShape(window.padHigh)),
                                  groups, 0);
}

int64_t sumLengthOf(Value conv) {
  return elementCount(conv.getDefiningOp<tn::ConvOp>().weightShape().drop_front()) + 1;
}

Value addPool(Trial &trial, Value input, tn::PoolKind kind, const Window &window) {
  const bool ceilMode = trial.random.oneIn(2);
  const bool countPadding = kind == tn::PoolKind::Average && trial.random.oneIn(2);
  tn::Builder &builder = trial.builder;
  return builder.make<tn::PoolOp>(kind, input, window.sizes, window.strides, window.dilations,
                                  builder.dims(toShape(window.padLow)), builder.dims(toShape(window.padHigh)),
                                  ceilMode, countPadding);
}

Value drawBroadcastOperand(Trial &trial, Value value, const Fill &fill) {
  Shape shape = tn::shapeOf(value);
  if (shape.empty() || trial.random.oneIn(6))
    return trial.operand(tn::elementTypeOf(value), {}, fill);
  const bool mixed = trial.random.oneIn(3);
  const int64_t last = std::ssize(shape) - 1;
  const int64_t kept = trial.random.oneIn(2) ? std::min<int64_t>(1, last) : trial.random.between(0, last);
  for (int64_t axis = 0; axis <= last; ++axis)
    if (mixed ? trial.random.oneIn(2) : axis != kept)
      shape[axis] = 1;
  return trial.operand(tn::elementTypeOf(value), shape, fill);
}

Value addEpilogue(Trial &trial, Value value) {
  // A narrow float's sum may round either way, which a later cancellation would magnify.
  if (isFloat(tn::elementTypeOf(value)) && byteSizeOf(tn::elementTypeOf(value)) < sizeof(float))
    return value;
  for (int64_t steps = trial.random.between(0, 3); steps > 0; --steps)
    value = addEpilogueStep(trial, value);
  return value;
}

} // namespace tenon::numerical
