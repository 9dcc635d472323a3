// Conv and ConvTranspose. tn.conv needs weights of a static shape, so others go through patches.
#include "import/onnx/operators/Convolution.h"

namespace tenon::onnx {
namespace {

/// Checks the ranks and the groups, and gives the weights the window that kernel_shape states.
Expected<Convolution> readOperands(Emitter &emit, Node &node, Value input, Value weights) {
  TENON_CHECK(checkRankAtLeast(input, 3));
  if (rankOf(weights) != rankOf(input))
    return badInput("the weights {} and the input {} differ in rank", tn::describe(weights),
                    tn::describe(input));
  if (node.has("kernel_shape")) {
    const Shape sizes = TENON_TRY(readKernelShape(node, rankOf(input) - 2));
    weights = TENON_TRY(
        emit.requireShape(weights, withSpatialShape(weights, sizes), "kernel_shape must match the weights"));
  }
  for (const Dim &size : spatialShape(weights))
    TENON_CHECK(emit.requireAtLeast(size, 1, "the window must not be empty"));
  const int64_t groups = node.integer("group", 1);
  const Dim rows = shapeOf(weights)[0];
  if (groups < 1 || groups > INT32_MAX || (rows.isStatic() && rows.value() % groups != 0))
    return badInput("the weights {} cannot form {} groups", tn::describe(weights), groups);
  weights = TENON_TRY(emit.requireExtent(weights, 0, floorDiv(rows, groups) * groups,
                                         "the weights must divide evenly into the groups"));
  return Convolution{.input = input, .weights = weights, .groups = groups};
}

Error requireChannels(Emitter &emit, Convolution &convolution, Value bias, const Dim &in, const Dim &out) {
  convolution.input =
      TENON_TRY(emit.requireExtent(convolution.input, 1, in, "the input's channels must match the weights"));
  if (bias)
    convolution.bias =
        TENON_TRY(emit.requireShape(bias, {out}, "the bias needs an entry for each output channel"));
  return Error::success();
}

bool suitsConvOp(Value weights) {
  const Dim count = product(shapeOf(weights));
  return count.isStatic() && count != 0;
}

Result makeConvOp(Emitter &emit, const Convolution &convolution) {
  const auto &[input, weights, bias, groups, window] = convolution;
  return emit.make<tn::ConvOp>(input, weights, bias, window.strides, window.dilations,
                               emit.dims(window.padLow), emit.dims(window.padHigh), groups,
                               /*output_block=*/0);
}

Result addBias(Emitter &emit, Value sums, Value bias) {
  if (!bias)
    return sums;
  return emit.add(sums, emit.reshape(bias, joined(shapeOf(bias), Shape(rankOf(sums) - 2, 1))));
}

Result conv(Emitter &emit, Node &node) {
  TENON_CHECK(checkFloat(node.input(0)));
  return convolve(emit, node, node.input(0), node.input(1), node.input(2));
}

/// The spatial shape of a transposed convolution's result. Sets `padLow` to what is cut off before it.
Expected<Shape> readTransposedShape(Emitter &emit, Node &node, llvm::ArrayRef<Dim> extents, Window &window) {
  const Extents zeros(window.rank(), 0), extra = TENON_TRY(readList(node, "output_padding", zeros, 0));
  const AutoPad mode = TENON_TRY(readAutoPad(node));
  const bool same = mode == AutoPad::SameUpper || mode == AutoPad::SameLower;
  const bool given = node.has("output_shape");
  const Extents wanted = TENON_TRY(readList(node, "output_shape", zeros, 0));
  if (mode != AutoPad::None && !given && window.padded(extents) != Shape(extents))
    return badInput("pads contradicts auto_pad");
  Shape result;
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    const Dim whole = (extent - 1) * window.strides[axis] + window.span(axis) + extra[axis];
    if (given || same) {
      result.push_back(given ? Dim(wanted[axis]) : extent * window.strides[axis]);
      const Dim cut = max(whole - result.back(), 0);
      window.padLow[axis] = floorDiv(mode == AutoPad::SameUpper ? cut : cut + 1, 2);
    } else {
      result.push_back(whole - window.padLow[axis] - window.padHigh[axis]);
    }
    TENON_CHECK(
        emit.requireAtLeast(min(extent, result.back()), 1,
                            fmt::format("axis {} of the input and the result must not be empty", axis + 2)));
  }
  return result;
}

/// Replaces a spatial axis of the weights by [phase, tap]: the taps, last first, that reach the outputs
/// whose index is `phase` modulo the stride. Zeros fill the gaps.
Result splitIntoPhases(Emitter &emit, Value weights, int64_t axis, int64_t stride, int64_t dilation) {
  const Shape none(rankOf(weights), 0);
  const Dim size = shapeOf(weights)[axis];
  const Shape table{stride, ceilDiv((size - 1) * dilation + 1, stride)};
  const Value tap = TENON_TRY(emit.sub(emit.scalarOf(table[1] - 1), emit.iota(table, 1)));
  const Value offset = TENON_TRY(emit.add(emit.mul(tap, emit.scalarOf(stride)), emit.iota(table, 0)));
  const Value entry = TENON_TRY(emit.div(offset, emit.scalarOf(dilation)));
  const Value exact =
      TENON_TRY(emit.compare(tn::CompareKind::Eq, emit.mul(entry, emit.scalarOf(dilation)), offset));
  const Value zeroEntry = TENON_TRY(emit.scalarOf(size));
  Shape high = none;
  high[axis] = 1;
  return emit.gather(emit.make<tn::PadOp>(tn::PadKind::Constant, weights,
                                          emit.scalar(elementTypeOf(weights), 0), emit.dims(none),
                                          emit.dims(high)),
                     emit.select(exact, emit.min(entry, zeroEntry), zeroEntry), axis);
}

/// From [C, O / groups, window...] to [O * phases, C / groups, taps...].
Result polyphaseWeights(Emitter &emit, const Convolution &transposed) {
  const Window &window = transposed.window;
  const Shape shape = shapeOf(transposed.weights);
  const Dim inPerGroup = floorDiv(shape[0], transposed.groups);
  Value weights = TENON_TRY(
      emit.reshape(transposed.weights, joined({transposed.groups, inPerGroup, shape[1]}, window.sizes)));
  Extents order{0, 2}, tapAxes{1};
  Shape taps;
  for (auto [axis, stride] : llvm::enumerate(window.strides)) {
    const auto at = static_cast<int64_t>(3 + 2 * axis);
    weights = TENON_TRY(splitIntoPhases(emit, weights, at, stride, stride == 1 ? 1 : window.dilations[axis]));
    order.push_back(at);
    tapAxes.push_back(at + 1);
    taps.push_back(shapeOf(weights)[at + 1]);
  }
  order.append(tapAxes);
  const Dim channels = shape[1] * transposed.groups * product(toShape(window.strides));
  return emit.reshape(emit.transpose(weights, order), joined({channels, inPerGroup}, taps));
}

/// From [N, channels * phases, steps...] to [N, channels, steps * strides...].
Result interleavePhases(Emitter &emit, Value phases, const Dim &channels, const Extents &strides) {
  const Shape front{shapeOf(phases)[0], channels}, steps = spatialShape(phases);
  const int64_t rank = std::ssize(steps);
  Extents order{0, 1};
  Shape merged = front;
  for (int64_t axis = 0; axis < rank; ++axis) {
    order.append({2 + rank + axis, 2 + axis});
    merged.push_back(steps[axis] * strides[axis]);
  }
  const Shape split = joined(joined(front, toShape(strides)), steps);
  return emit.reshape(emit.transpose(emit.reshape(phases, split), order), merged);
}

/// One convolution of stride 1 computes every phase of the stride, each as output channels of its own.
Result transposeByPhases(Emitter &emit, const Convolution &transposed, llvm::ArrayRef<Dim> extents) {
  const Window &window = transposed.window;
  const Dim channels = shapeOf(transposed.weights)[1] * transposed.groups;
  const Dim phases = product(toShape(window.strides));
  Convolution direct = transposed;
  direct.weights = TENON_TRY(polyphaseWeights(emit, transposed));
  direct.window.sizes = spatialShape(direct.weights);
  if (transposed.bias)
    direct.bias = TENON_TRY(
        emit.reshape(emit.broadcast(emit.reshape(transposed.bias, {channels, 1}), {channels, phases}),
                     {channels * phases}));
  Shape starts;
  for (auto [axis, stride] : llvm::enumerate(window.strides)) {
    direct.window.strides[axis] = 1;
    direct.window.dilations[axis] = stride == 1 ? window.dilations[axis] : 1;
    const Dim reach = direct.window.span(axis) - 1, cut = window.padLow[axis];
    const Dim firstStep = min(floorDiv(cut, stride), reach), endStep = ceilDiv(cut + extents[axis], stride);
    direct.window.padLow[axis] = reach - firstStep;
    direct.window.padHigh[axis] = max(endStep - shapeOf(transposed.input)[axis + 2], 0);
    starts.push_back(cut - firstStep * stride);
  }
  const Value steps = TENON_TRY(makeConvOp(emit, direct));
  return crop(emit, TENON_TRY(interleavePhases(emit, steps, channels, window.strides)), starts, extents);
}

Result transposeByPatches(Emitter &emit, const Convolution &transposed, llvm::ArrayRef<Dim> extents) {
  const auto &[input, weights, bias, groups, window] = transposed;
  const Shape positions = spatialShape(input);
  const Dim batch = shapeOf(input)[0], count = product(positions), taps = product(window.sizes);
  const Dim inPerGroup = floorDiv(shapeOf(weights)[0], groups), outPerGroup = shapeOf(weights)[1];
  const Value lhs = TENON_TRY(
      emit.transpose(emit.reshape(weights, {1, groups, inPerGroup, outPerGroup * taps}), {0, 1, 3, 2}));
  const Value rhs = TENON_TRY(emit.reshape(input, {batch, groups, inPerGroup, count}));
  const Value patches = TENON_TRY(
      emit.reshape(emit.make<tn::MatMulOp>(lhs, rhs, false), {batch, outPerGroup * groups, taps, count}));
  Shape canvas;
  for (size_t axis = 0; axis < window.rank(); ++axis)
    canvas.push_back(max((positions[axis] - 1) * window.strides[axis] + window.span(axis),
                         window.padLow[axis] + extents[axis]));
  const Value sums = TENON_TRY(sumPatches(emit, patches, window, positions, canvas));
  return addBias(emit, TENON_TRY(crop(emit, sums, window.padLow, extents)), bias);
}

/// Whether the zeros that fill the phases stay few. Large strides and dilations make them most of the work.
/// With few phases it is enough that each is about as cheap as a plain convolution, since accelerators have
/// no other form.
bool suitsPhases(const Convolution &transposed) {
  constexpr int64_t maxGrowth = 4, fewPhases = 64;
  const Window &window = transposed.window;
  if (!suitsConvOp(transposed.weights))
    return false;
  Dim taps = 1;
  for (auto [axis, stride] : llvm::enumerate(window.strides))
    taps = taps * (stride == 1 ? window.sizes[axis] : ceilDiv(window.span(axis), stride) * stride);
  const int64_t phases = product(toShape(window.strides)).value();
  return taps.value() / (phases <= fewPhases ? phases : 1) / maxGrowth <= product(window.sizes).value();
}

Result convTranspose(Emitter &emit, Node &node) {
  TENON_CHECK(checkFloat(node.input(0)));
  Convolution transposed = TENON_TRY(readOperands(emit, node, node.input(0), node.input(1)));
  const Shape shape = shapeOf(transposed.weights);
  TENON_CHECK(requireChannels(emit, transposed, node.input(2), shape[0], shape[1] * transposed.groups));
  transposed.window = TENON_TRY(readExplicitWindow(node, spatialShape(transposed.weights)));
  const Shape extents =
      TENON_TRY(readTransposedShape(emit, node, spatialShape(transposed.input), transposed.window));
  return suitsPhases(transposed) ? transposeByPhases(emit, transposed, extents)
                                 : transposeByPatches(emit, transposed, extents);
}

} // namespace

Expected<Convolution> readConvolution(Emitter &emit, Node &node, Value input, Value weights, Value bias) {
  Convolution convolution = TENON_TRY(readOperands(emit, node, input, weights));
  const Shape shape = shapeOf(convolution.weights);
  TENON_CHECK(requireChannels(emit, convolution, bias, shape[1] * convolution.groups, shape[0]));
  convolution.window =
      TENON_TRY(readWindow(emit, node, spatialShape(input), spatialShape(convolution.weights)));
  return convolution;
}

Result multiplyPatches(Emitter &emit, const Convolution &convolution, Value patches) {
  const auto &[input, weights, bias, groups, window] = convolution;
  const Shape positions = window.positions(spatialShape(input));
  const Dim batch = shapeOf(input)[0], channels = shapeOf(weights)[0];
  const Dim depth = shapeOf(weights)[1] * product(window.sizes);
  const Value lhs = TENON_TRY(emit.reshape(weights, {1, groups, floorDiv(channels, groups), depth}));
  const Value rhs = TENON_TRY(emit.reshape(patches, {batch, groups, depth, product(positions)}));
  const Value sums =
      TENON_TRY(emit.reshape(emit.make<tn::MatMulOp>(lhs, rhs, false), joined({batch, channels}, positions)));
  return addBias(emit, sums, bias);
}

Result convolve(Emitter &emit, Node &node, Value input, Value weights, Value bias) {
  const Convolution convolution = TENON_TRY(readConvolution(emit, node, input, weights, bias));
  if (suitsConvOp(convolution.weights))
    return makeConvOp(emit, convolution);
  return multiplyPatches(emit, convolution,
                         TENON_TRY(gatherPatches(emit, convolution.input, convolution.window)));
}

Converters convolutionConverters() {
  return {
      {"Conv", 1, 2, conv},
      {"ConvTranspose", 1, 2, convTranspose},
  };
}

} // namespace tenon::onnx
