// Pooling over regions of interest. Each region has its own number of samples, so a loop takes them in turn.
//
// A region's samples have the shape [bins down, bins across, samples down, samples across].
#include "import/onnx/operators/Interpolation.h"
#include "import/onnx/operators/Window.h"

namespace tenon::onnx {
namespace {

using tn::BinaryKind;
using tn::ReduceKind;
using tn::UnaryKind;

/// One axis of one region.
struct Span {
  int64_t axis; ///< 0 for down, 1 for across.
  Value start, end;
  Dim bins, extent;
};

/// The pooled [bins down, bins across, C], in a shape of that size, from the number of an image and a region
/// in it.
using PoolRegion = llvm::function_ref<Result(Value image, const Span &down, const Span &across)>;

/// `boxes` is [regions, 4], with x before y.
Result poolRegions(Emitter &emit, Value x, Value boxes, Value images, llvm::ArrayRef<Dim> bins,
                   PoolRegion pool) {
  const Shape shape = shapeOf(x);
  TENON_CHECK(emit.requireAll(isInside(emit, images, shape[0]), "a region's batch index is out of range"));
  auto body = [&](Value region, llvm::ArrayRef<Value>) -> Expected<Emitter::Values> {
    const Value box = TENON_TRY(emit.gather(boxes, region, 0));
    llvm::SmallVector<Span, 2> spans;
    for (int64_t axis : {0, 1}) {
      const Value start = TENON_TRY(emit.reshape(emit.slice(box, 0, 1 - axis, 1), {}));
      const Value end = TENON_TRY(emit.reshape(emit.slice(box, 0, 3 - axis, 1), {}));
      spans.push_back({axis, start, end, bins[axis], shape[2 + axis]});
    }
    const Value image = TENON_TRY(emit.gather(images, region, 0));
    return Emitter::Values{
        TENON_TRY(emit.reshape(pool(image, spans[0], spans[1]), joined(bins, {shape[1]})))};
  };
  const Emitter::Values stacks = TENON_TRY(emit.loop(shapeOf(boxes)[0], false, {}, body));
  return emit.cast(emit.transpose(stacks.front(), {0, 3, 1, 2}), elementTypeOf(x));
}

/// 0, 1, ... along one of the four axes of the samples.
Result counting(Emitter &emit, const Dim &count, int64_t axis, ElementType type) {
  Shape shape(4, 1);
  shape[axis] = count;
  return emit.cast(emit.iota(shape, axis), type);
}

Expected<Dim> bindSampleCount(Emitter &emit, const Term &count) {
  return TENON_TRY(emit.bindExtents(emit.reshape(emit.max(emit.cast(count, ElementType::Int64), 0.0), {1}), 1,
                                    "a region is too large"))[0];
}

Error checkImagesAndRegions(Value x, Value regions) {
  TENON_CHECK(checkFloat(x));
  if (rankOf(x) != 4 || rankOf(regions) != 2 || elementTypeOf(regions) != elementTypeOf(x))
    return badInput("needs images with 4 axes and regions of their type with 2, not {} and {}",
                    tn::describe(x), tn::describe(regions));
  return Error::success();
}

/// Bilinear taps for `samples` points in each bin, or if that is 0 for one point to each element.
Expected<Taps> alignedTaps(Emitter &emit, const Span &span, Dim samples, bool halfPixel) {
  const ElementType type = elementTypeOf(span.start);
  Value length = TENON_TRY(emit.sub(span.end, span.start));
  if (!halfPixel)
    length = TENON_TRY(emit.max(length, 1));
  const Value bin = TENON_TRY(emit.div(length, emit.scalarOf(span.bins, type)));
  if (samples == 0)
    samples = TENON_TRY(bindSampleCount(emit, emit.unary(UnaryKind::Ceil, bin)));
  const Value binStarts =
      TENON_TRY(emit.add(span.start, emit.mul(counting(emit, span.bins, span.axis, type), bin)));
  const Value centres = TENON_TRY(emit.add(counting(emit, samples, span.axis + 2, type), 0.5));
  const Value points =
      TENON_TRY(emit.add(binStarts, emit.div(emit.mul(centres, bin), emit.scalarOf(samples, type))));
  // Up to one element outside the image, a point reads the edge.
  const Value near = TENON_TRY(isInside(emit, TENON_TRY(emit.add(points, 1)), span.extent + 2));
  const Value clamped = TENON_TRY(emit.min(emit.max(points, 0.0), emit.scalarOf(span.extent - 1, type)));
  const Value places = TENON_TRY(neighbours(emit, clamped, 1));
  return tapsInside(emit, places, emit.select(near, linearWeight(emit, emit.sub(places, clamped)), 0.0),
                    span.extent);
}

Result reduceSamples(Emitter &emit, Value terms, bool average) {
  const Shape shape = shapeOf(terms);
  const Value count = TENON_TRY(emit.scalarOf(shape[3] * shape[4], elementTypeOf(terms)));
  if (average)
    return emit.div(emit.reduce(ReduceKind::Sum, terms, {0, 3, 4}), emit.max(count, 1));
  // ONNX takes the largest of the weighted taps, not of the interpolated samples.
  return emit.select(emit.less(0.0, count), emit.reduce(ReduceKind::Max, terms, {0, 3, 4}), 0.0);
}

Result roiAlign(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  TENON_CHECK(checkImagesAndRegions(x, node.input(1)));
  if (elementTypeOf(node.input(2)) != ElementType::Int64)
    return badInput("batch_indices must be int64, not {}", tn::describe(node.input(2)));
  const bool average = TENON_TRY(readChoice(node, "mode", {"avg", "max"})) == "avg";
  const bool halfPixel =
      node.opset() >= 16 && TENON_TRY(readChoice(node, "coordinate_transformation_mode",
                                                 {"half_pixel", "output_half_pixel"})) == "half_pixel";
  const int64_t height = node.integer("output_height", 1), width = node.integer("output_width", 1);
  const int64_t samples = node.integer("sampling_ratio", 0);
  if (std::min(height, width) < 1 || samples < 0 || std::max({height, width, samples}) > INT32_MAX)
    return badInput(
        "output_height and output_width must be at least 1, sampling_ratio at least 0, and all below 2^31");

  const Value regions = TENON_TRY(emit.requireExtent(node.input(1), 1, 4, "a region needs 4 coordinates"));
  const Value images =
      TENON_TRY(emit.requireShape(node.input(2), {shapeOf(regions)[0]}, "each region needs a batch index"));
  const Value boxes = TENON_TRY(
      emit.sub(emit.mul(emit.widen(regions), node.real("spatial_scale", 1)), halfPixel ? 0.5 : 0.0));
  const Value rows = TENON_TRY(pixelRows(emit, emit.widen(x)));
  auto pool = [&](Value image, const Span &down, const Span &across) -> Result {
    Taps taps = TENON_TRY(exactTaps(emit, TENON_TRY(emit.raiseRank(image, 4)), elementTypeOf(rows)));
    for (const Span &span : {down, across})
      taps = TENON_TRY(
          combineTaps(emit, taps, TENON_TRY(alignedTaps(emit, span, samples, halfPixel)), span.extent));
    return reduceSamples(emit, TENON_TRY(weighRows(emit, rows, taps)), average);
  };
  return poolRegions(emit, x, boxes, images, {height, width}, pool);
}

struct BinElements {
  /// A bin with fewer elements than the largest repeats its last one.
  Value indices;
  Value filled;
};

Expected<BinElements> binElements(Emitter &emit, const Span &span) {
  const ElementType type = elementTypeOf(span.start);
  const Value bin = TENON_TRY(
      emit.div(emit.max(emit.add(emit.sub(span.end, span.start), 1), 1), emit.scalarOf(span.bins, type)));
  const Value number = TENON_TRY(counting(emit, span.bins, span.axis, type));
  auto edge = [&](UnaryKind rounding, const Term &count) {
    return clampedIndex(emit, emit.add(span.start, emit.unary(rounding, emit.mul(count, bin))),
                        span.extent + 1);
  };
  const Value first = TENON_TRY(edge(UnaryKind::Floor, number));
  const Value end = TENON_TRY(edge(UnaryKind::Ceil, emit.add(number, 1)));
  const Dim samples =
      TENON_TRY(bindSampleCount(emit, emit.reduce(ReduceKind::Max, emit.sub(end, first), {span.axis})));
  const Value places = TENON_TRY(emit.add(first, counting(emit, samples, span.axis + 2, ElementType::Int64)));
  const Value indices = TENON_TRY(clampedIndex(emit, emit.min(places, emit.sub(end, 1)), span.extent));
  return BinElements{indices, TENON_TRY(emit.less(first, end))};
}

Result roundHalfAway(Emitter &emit, const Term &x) {
  return emit.select(emit.less(x, 0.0), emit.unary(UnaryKind::Ceil, emit.sub(x, 0.5)),
                     emit.unary(UnaryKind::Floor, emit.add(x, 0.5)));
}

Result maxRoiPool(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  TENON_CHECK(checkImagesAndRegions(x, node.input(1)));
  TENON_CHECK(node.require("pooled_shape"));
  const Shape bins = toShape(TENON_TRY(readList(node, "pooled_shape", {1, 1}, 1)));
  const Value regions = TENON_TRY(emit.widen(
      TENON_TRY(emit.requireExtent(node.input(1), 1, 5, "a region needs a batch index and 4 coordinates"))));
  const Value images = TENON_TRY(
      emit.reshape(emit.cast(emit.slice(regions, 1, 0, 1), ElementType::Int64), {shapeOf(regions)[0]}));
  const Value boxes =
      TENON_TRY(roundHalfAway(emit, emit.mul(emit.slice(regions, 1, 1, 4), node.real("spatial_scale", 1))));
  const Value rows = TENON_TRY(pixelRows(emit, x));
  auto pool = [&](Value image, const Span &down, const Span &across) -> Result {
    const BinElements ys = TENON_TRY(binElements(emit, down)), xs = TENON_TRY(binElements(emit, across));
    const Value lines = TENON_TRY(emit.add(emit.mul(image, emit.scalarOf(down.extent)), ys.indices));
    const Value pixels = TENON_TRY(emit.add(emit.mul(lines, emit.scalarOf(across.extent)), xs.indices));
    const Value filled =
        TENON_TRY(emit.reshape(emit.binary(BinaryKind::And, ys.filled, xs.filled), joined(bins, {1, 1, 1})));
    return emit.select(filled, emit.reduce(ReduceKind::Max, emit.gather(rows, pixels, 0), {2, 3}), 0.0);
  };
  return poolRegions(emit, x, boxes, images, bins, pool);
}

} // namespace

Converters regionConverters() {
  return {
      {"MaxRoiPool", 1, 2, maxRoiPool},
      {"RoiAlign", 10, 3, roiAlign},
  };
}

} // namespace tenon::onnx
