#include "approximate/PartialConv.h"

#include "transforms/Rewriting.h"

namespace tenon {
namespace {

using namespace tn;
using mlir::Value;

/// A reach as a slice of the input and the padding around it.
struct Cut {
  Dim first, size, padLow, padHigh;
};

Cut cutFor(const Reach &reach, const Dim &extent, int64_t window) {
  const Dim first = min(max(reach.start, 0), extent);
  const Dim padLow = min(max(reach.start * -1, 0), reach.length);
  const Dim size = min(extent - first, reach.length - padLow);
  const Dim padHigh = reach.length - padLow - size;
  // Lines at the end that are too few for another window need no slice.
  const Dim span = (window - 1) * reach.dilation + 1;
  if (floorDiv(padLow + extent - first + padHigh - span, reach.stride) ==
      floorDiv(reach.length - span, reach.stride))
    return {first, extent - first, padLow, padHigh};
  return {first, size, padLow, padHigh};
}

Value partOf(Builder &builder, Value input, const Shape &starts, const Shape &sizes,
             const Extents &channels) {
  if (sizes != shapeOf(input))
    input = builder.make<SliceOp>(input, builder.dims(starts), builder.dims(sizes), Extents(sizes.size(), 1));
  if (channels.empty())
    return input;
  const Tensor indices = Tensor::fromIntegers(ElementType::Int64, {std::ssize(channels)}, channels);
  return builder.make<GatherOp>(input, builder.constant(indices), 1);
}

} // namespace

Value roundedTo(Builder &builder, Value value, Precision precision) {
  if (precision != Precision::Bf16 && precision != Precision::Fp16)
    return value;
  const ElementType narrow = precision == Precision::Bf16 ? ElementType::BFloat16 : ElementType::Float16;
  const Value rounded = builder.cast(builder.cast(value, narrow), ElementType::Float32);
  if (!isConstant(value))
    return rounded;
  const Value folded = transforms::foldNow(builder, rounded);
  if (folded != rounded)
    transforms::eraseIfDead(rounded.getDefiningOp());
  return folded;
}

PartialConv::PartialConv(ConvOp conv)
    : input(conv.getInput()), weights(conv.getWeights()), bias(conv.getBias()), groups(conv.groupCount()) {
  const Shape shape = shapeOf(input);
  for (size_t axis = 0; axis < conv.window().size(); ++axis) {
    const Dim low = conv.getPadLow().getValues()[axis], high = conv.getPadHigh().getValues()[axis];
    reaches.push_back(
        {low * -1, low + shape[axis + 2] + high, conv.getStrides()[axis], conv.getDilations()[axis]});
  }
}

Value PartialConv::build(Builder &builder, Precision precision) const {
  Shape sizes = shapeOf(input);
  Shape starts(sizes.size(), 0), padLow, padHigh;
  Extents strides, dilations;
  for (const auto [axis, reach] : llvm::enumerate(reaches)) {
    const Cut cut = cutFor(reach, sizes[axis + 2], shapeOf(weights)[axis + 2].value());
    starts[axis + 2] = cut.first;
    sizes[axis + 2] = cut.size;
    padLow.push_back(cut.padLow);
    padHigh.push_back(cut.padHigh);
    strides.push_back(reach.stride);
    dilations.push_back(reach.dilation);
  }
  const Value part = roundedTo(builder, partOf(builder, input, starts, sizes, channels), precision);
  return builder.make<ConvOp>(part, roundedTo(builder, weights, precision), bias, strides, dilations,
                              builder.dims(padLow), builder.dims(padHigh), groups);
}

} // namespace tenon
