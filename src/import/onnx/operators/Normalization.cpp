// Normalisation layers.
#include "import/onnx/Converter.h"

namespace tenon::onnx {
namespace {

Error checkInference(Node &node) {
  node.ignore("momentum");
  bool training = node.opset() >= 14 && node.flag("training_mode");
  // Earlier opsets ask for training by having more outputs.
  for (size_t index = 1; node.opset() < 14 && index < node.outputCount(); ++index)
    training |= node.hasOutput(index);
  return training ? badInput("training mode is not supported; export the model for inference")
                  : Error::success();
}

Result batchNormalization(Emitter &emit, Node &node) {
  TENON_CHECK(checkInference(node));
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

  // The parameters may have other float types than the input.
  ElementType type = elementTypeOf(input);
  for (size_t index = 0; index < 5; ++index) {
    TENON_CHECK(checkFloat(node.input(index)));
    if (const ElementType other = elementTypeOf(node.input(index));
        other != type && type != ElementType::Float64)
      type = other == ElementType::Float64 ? other : ElementType::Float32;
  }
  llvm::SmallVector<Value> vectors;
  for (size_t index = 1; index < 5; ++index) {
    const Value vector = TENON_TRY(emit.cast(node.input(index), type));
    vectors.push_back(TENON_TRY(
        flatten ? emit.reshape(vector, {layout[1]})
                : emit.requireShape(vector, {layout[1]}, "each parameter needs an entry for each channel")));
  }
  x = TENON_TRY(emit.cast(x, type));
  const llvm::APFloat epsilon(node.real("epsilon", 1e-5F));
  const Term normalized =
      emit.make<tn::BatchNormOp>(x, vectors[0], vectors[1], vectors[2], vectors[3], epsilon);
  return emit.reshape(emit.cast(normalized, elementTypeOf(input)), flatten ? shape : layout);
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

Converters normalizationConverters() {
  return {
      {"BatchNormalization", 7, 5, batchNormalization},
      {"LRN", 1, 1, localResponseNormalization},
  };
}

} // namespace tenon::onnx
