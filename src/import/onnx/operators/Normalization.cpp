// Normalisation layers.
#include "import/onnx/operators/Layers.h"

#include "io/TensorProto.h"

namespace tenon::onnx {
namespace {

using enum tn::ReduceKind;
using enum tn::UnaryKind;

bool isTraining(Node &node) {
  if (node.opset() >= 14)
    return node.flag("training_mode");
  if (node.opset() < 7)
    return !node.flag("is_test");
  // These opsets ask for training by having more outputs.
  return llvm::any_of(llvm::seq<size_t>(1, 5), [&](size_t index) { return node.hasOutput(index); });
}

/// A type that holds the input and all the parameters, which may have other float types.
Expected<ElementType> batchNormalizationType(Node &node) {
  ElementType type = elementTypeOf(node.input(0));
  for (size_t index = 0; index < 5; ++index) {
    TENON_CHECK(checkFloat(node.input(index)));
    if (const ElementType other = elementTypeOf(node.input(index));
        other != type && type != ElementType::Float64)
      type = other == ElementType::Float64 ? other : ElementType::Float32;
  }
  return type;
}

/// The batch's mean and variance for each channel. They also update the running ones, which are outputs.
Expected<std::array<Value, 2>> batchStatistics(Emitter &emit, Node &node, Value x) {
  Extents axes = axisRange(0, rankOf(x));
  axes.erase(axes.begin() + 1);
  const Standardized batch = TENON_TRY(standardize(emit, x, axes, 0, /*centre=*/true));
  const double momentum = node.real("momentum", 0.9F);
  std::array statistics{batch.mean, batch.variance};
  for (size_t index = 0; index < 2; ++index) {
    const Value running = node.input(3 + index);
    const Term current = emit.reshape(statistics[index], shapeOf(running));
    const Term kept = emit.mul(emit.cast(running, elementTypeOf(batch.mean)), momentum);
    TENON_CHECK(setOutputAs(emit, node, 1 + index, emit.add(kept, emit.mul(current, 1 - momentum)),
                            elementTypeOf(running)));
    if (node.opset() < 14)
      TENON_CHECK(setOutputAs(emit, node, 3 + index, current, elementTypeOf(running)));
    statistics[index] = TENON_TRY(emit.cast(emit.reshape(current, {shapeOf(x)[1]}), elementTypeOf(x)));
  }
  return statistics;
}

Result batchNormalization(Emitter &emit, Node &node) {
  const Value input = node.input(0);
  TENON_CHECK(checkRankAtLeast(input, 1));
  const Shape shape = shapeOf(input);
  // A vector is one channel, and without `spatial` each element of a sample is a channel.
  const bool flatten = (node.opset() < 9 && !node.flag("spatial", true)) || shape.size() == 1;
  Shape layout = flatten ? Shape{shape[0], product(llvm::ArrayRef(shape).drop_front())} : shape;
  if (!layout[1].isStatic())
    layout[1] = product(shapeOf(node.input(1)));
  Value x = TENON_TRY(flatten ? emit.reshape(input, layout)
                              : emit.requireShape(input, layout, "the channels must match the scale"));
  const ElementType type = TENON_TRY(batchNormalizationType(node));
  llvm::SmallVector<Value> vectors;
  for (size_t index = 1; index < 5; ++index) {
    const Value vector = TENON_TRY(emit.cast(node.input(index), type));
    vectors.push_back(TENON_TRY(
        flatten ? emit.reshape(vector, {layout[1]})
                : emit.requireShape(vector, {layout[1]}, "each parameter needs an entry for each channel")));
  }
  x = TENON_TRY(emit.cast(x, type));
  std::array statistics{vectors[2], vectors[3]};
  if (isTraining(node)) {
    x = TENON_TRY(emit.widen(x));
    for (Value &vector : vectors)
      vector = TENON_TRY(emit.widen(vector));
    statistics = TENON_TRY(batchStatistics(emit, node, x));
  }
  node.ignore("momentum");
  const llvm::APFloat epsilon(node.real("epsilon", 1e-5F));
  const Term normalized =
      emit.make<tn::BatchNormOp>(x, vectors[0], vectors[1], statistics[0], statistics[1], epsilon);
  return emit.reshape(emit.cast(normalized, elementTypeOf(input)), flatten ? shape : layout);
}

/// The type of the statistics. The arithmetic is never narrower than the input's or than float32.
Expected<ElementType> stashType(Node &node) {
  const ElementType type = TENON_TRY(elementTypeFromOnnx(node.integer("stash_type", 1)));
  if (!isFloat(type))
    return badInput("stash_type must be a float type, not {}", nameOf(type));
  return type;
}

Result stashed(Emitter &emit, Value x, ElementType stash) {
  TENON_CHECK(checkFloat(x));
  return stash == ElementType::Float64 ? emit.cast(x, stash) : x;
}

/// Without `Centre` it is RMS normalisation, which has no bias and no mean to give.
template <bool Centre>
Result layerNormalization(Emitter &emit, Node &node) {
  const ElementType stash = TENON_TRY(stashType(node));
  const Value x = TENON_TRY(stashed(emit, node.input(0), stash)), scale = node.input(1);
  TENON_CHECK(checkFloat(scale));
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", -1), rankOf(x)));
  const Standardized layer =
      TENON_TRY(standardize(emit, x, axisRange(axis, rankOf(x)), node.real("epsilon", 1e-5F), Centre));
  if (Centre)
    TENON_CHECK(setOutputAs(emit, node, 1, layer.mean, stash));
  TENON_CHECK(setOutputAs(emit, node, Centre ? 2 : 1, layer.inverseDeviation, stash));
  return emit.cast(scaleAndShift(emit, layer.values, scale, Centre ? node.input(2) : Value()),
                   elementTypeOf(scale));
}

/// Standardises each group of channels of each sample. The scale and the bias have an entry for each
/// channel, or else for each group.
Result normalizeGroups(Emitter &emit, Node &node, Value x, const Dim &groups, const Dim &size,
                       bool byChannel) {
  const Shape shape = shapeOf(x);
  const Value grouped =
      TENON_TRY(emit.reshape(x, {shape[0], groups, size, product(llvm::ArrayRef(shape).drop_front(2))}));
  const Standardized group =
      TENON_TRY(standardize(emit, grouped, {2, 3}, node.real("epsilon", 1e-5F), /*centre=*/true));
  std::array parameters{node.input(1), node.input(2)};
  const Dim entries = byChannel ? size : 1;
  for (Value &parameter : parameters)
    parameter = TENON_TRY(
        emit.reshape(emit.requireShape(parameter, {groups * entries},
                                       fmt::format("the scale and the bias need an entry for each {}",
                                                   byChannel ? "channel" : "group")),
                     {groups, entries, 1}));
  const Term result = scaleAndShift(emit, group.values, parameters[0], parameters[1]);
  return emit.reshape(emit.cast(result, elementTypeOf(node.input(0))), shape);
}

Result instanceNormalization(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  TENON_CHECK(checkRankAtLeast(x, 2));
  return normalizeGroups(emit, node, x, shapeOf(x)[1], 1, /*byChannel=*/true);
}

Result groupNormalization(Emitter &emit, Node &node) {
  const bool byChannel = node.opset() >= 21;
  const ElementType stash = byChannel ? TENON_TRY(stashType(node)) : ElementType::Float32;
  const Value x = TENON_TRY(stashed(emit, node.input(0), stash));
  TENON_CHECK(checkRankAtLeast(x, 2));
  TENON_CHECK(node.require("num_groups"));
  const int64_t groups = node.integer("num_groups", 1);
  if (groups < 1 || groups > INT32_MAX)
    return badInput("num_groups is {}, but must be positive and below 2^31", groups);
  const Dim channels = shapeOf(x)[1], size = floorDiv(channels, groups);
  TENON_CHECK(emit.requireEqual(size * groups, channels, "num_groups must divide the channels"));
  return normalizeGroups(emit, node, x, groups, size, byChannel);
}

Result lpNormalization(Emitter &emit, Node &node) {
  TENON_CHECK(checkFloat(node.input(0)));
  const Value x = TENON_TRY(emit.widen(node.input(0)));
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", -1), rankOf(x)));
  const int64_t order = node.integer("p", 2);
  if (order != 1 && order != 2)
    return badInput("p is {}, but must be 1 or 2", order);
  // Dividing by the largest element first keeps the sum from overflowing or vanishing.
  const Term peak = emit.reduce(Max, emit.unary(Abs, x), axis);
  const Term scaled = emit.div(x, peak);
  const Term norm = order == 1 ? emit.reduce(Sum, emit.unary(Abs, scaled), axis)
                               : emit.unary(Sqrt, emit.reduce(Sum, emit.mul(scaled, scaled), axis));
  return emit.cast(emit.select(emit.compare(tn::CompareKind::Eq, peak, 0.0), 0.0, emit.div(scaled, norm)),
                   elementTypeOf(node.input(0)));
}

Result meanVarianceNormalization(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  Extents axes = TENON_TRY(resolveAxes(node.integers("axes", {0, 2, 3}), rankOf(x)));
  llvm::sort(axes);
  if (axes.empty())
    axes = axisRange(0, rankOf(x));
  const Standardized moments = TENON_TRY(standardize(emit, x, axes, 0, /*centre=*/true));
  // The specification adds its epsilon to the deviation, not to the variance.
  const Term deviation = emit.add(emit.unary(Sqrt, moments.variance), 1e-9);
  return emit.cast(emit.div(emit.sub(emit.widen(x), moments.mean), deviation), elementTypeOf(x));
}

/// The mean of squares over neighbouring channels is an average pool with the channels as a spatial axis.
Result localResponseNormalization(Emitter &emit, Node &node) {
  TENON_CHECK(checkRankAtLeast(node.input(0), 2));
  TENON_CHECK(node.require("size"));
  const int64_t size = node.integer("size", 1);
  if (size < 1 || size > INT32_MAX)
    return badInput("size is {}, but must be positive and below 2^31", size);
  const Value x = TENON_TRY(emit.widen(node.input(0)));
  const Shape shape = shapeOf(x);
  const Value squares = TENON_TRY(
      emit.reshape(emit.mul(x, x), {shape[0], 1, shape[1], product(llvm::ArrayRef(shape).drop_front(2))}));
  const Extents ones{1, 1};
  const Term mean = emit.make<tn::PoolOp>(tn::PoolKind::Average, squares, Extents{size, 1}, ones, ones,
                                          emit.dims({(size - 1) / 2, 0}), emit.dims({size / 2, 0}),
                                          /*ceil_mode=*/false, /*count_padding=*/true);
  const Term scale =
      emit.add(emit.mul(emit.reshape(mean, shape), node.real("alpha", 1e-4F)), node.real("bias", 1));
  return emit.cast(emit.div(x, emit.binary(tn::BinaryKind::Pow, scale, node.real("beta", 0.75F))),
                   elementTypeOf(node.input(0)));
}

} // namespace

Expected<Standardized> standardize(Emitter &emit, Value x, Axes axes, double epsilon, bool centre) {
  TENON_CHECK(checkFloat(x));
  x = TENON_TRY(emit.widen(x));
  Standardized result;
  // The mean of squares less the squared mean would cancel when the mean is large.
  if (centre) {
    result.mean = TENON_TRY(emit.reduce(Mean, x, axes));
    x = TENON_TRY(emit.sub(x, result.mean));
  }
  result.variance = TENON_TRY(emit.reduce(Mean, emit.mul(x, x), axes));
  result.inverseDeviation = TENON_TRY(emit.div(1.0, emit.unary(Sqrt, emit.add(result.variance, epsilon))));
  result.values = TENON_TRY(emit.mul(x, result.inverseDeviation));
  return result;
}

Result scaleAndShift(Emitter &emit, Value x, Value scale, Value bias) {
  auto spread = [&](Value parameter) -> Result {
    TENON_CHECK(checkFloat(parameter));
    const Value converted = TENON_TRY(emit.cast(parameter, elementTypeOf(x)));
    return emit.align(converted, shapeOf(x));
  };
  const Value scaled = TENON_TRY(emit.mul(x, spread(scale)));
  return bias ? emit.add(scaled, spread(bias)) : scaled;
}

Converters normalizationConverters() {
  return {
      {"BatchNormalization", 6, 5, batchNormalization},
      {"GroupNormalization", 18, 3, groupNormalization},
      {"InstanceNormalization", 6, 3, instanceNormalization},
      {"LRN", 1, 1, localResponseNormalization},
      {"LpNormalization", 1, 1, lpNormalization},
      {"MeanVarianceNormalization", 9, 1, meanVarianceNormalization},
      {"RMSNormalization", 23, 2, layerNormalization<false>},
      // ONNX Runtime writes these two in the default domain, whatever the opset.
      {"LayerNormalization", 1, 2, layerNormalization<true>},
      {"SimplifiedLayerNormalization", 1, 2, layerNormalization<false>},
  };
}

} // namespace tenon::onnx
