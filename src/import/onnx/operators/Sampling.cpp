// Operators that read an image at computed points: GridSample, its AffineGrid, and DeformConv.
#include "import/onnx/operators/Convolution.h"
#include "import/onnx/operators/Interpolation.h"

namespace tenon::onnx {
namespace {

struct GridMethod {
  std::string_view mode, padding;
  bool alignCorners;
};

Expected<GridMethod> readGridMethod(Node &node) {
  std::string_view mode =
      TENON_TRY(node.opset() < 20 ? readChoice(node, "mode", {"bilinear", "nearest", "bicubic"})
                                  : readChoice(node, "mode", {"linear", "nearest", "cubic"}));
  if (mode.starts_with("bi"))
    mode.remove_prefix(2);
  const std::string_view padding =
      TENON_TRY(readChoice(node, "padding_mode", {"zeros", "border", "reflection"}));
  return GridMethod{mode, padding, node.flag("align_corners")};
}

/// From [-1, 1] to a coordinate.
Result denormalize(Emitter &emit, const Term &place, const Dim &extent, bool alignCorners) {
  const Value shifted = TENON_TRY(emit.add(place, 1));
  const ElementType type = elementTypeOf(shifted);
  if (alignCorners)
    return emit.mul(emit.mul(shifted, 0.5), emit.scalarOf(extent - 1, type));
  return emit.mul(emit.sub(emit.mul(shifted, emit.scalarOf(extent, type)), 1), 0.5);
}

/// Mirrors whole coordinates about the centres of the outermost elements, or else about their outer edges.
Result reflect(Emitter &emit, Value coordinates, const Dim &extent, bool aboutCentres) {
  const Dim gap = aboutCentres ? 0 : 1, period = (extent - 1 + gap) * 2;
  const Value index = TENON_TRY(emit.cast(coordinates, ElementType::Int64));
  const Value positive = TENON_TRY(emit.max(index, emit.sub(emit.scalarOf(gap * -1), index)));
  const Value phase = TENON_TRY(emit.binary(tn::BinaryKind::Rem, positive, emit.scalarOf(period)));
  return emit.min(phase, emit.sub(emit.scalarOf(period - gap), phase));
}

Expected<Taps> gridTaps(Emitter &emit, Value points, const Dim &extent, const GridMethod &method) {
  const ElementType type = elementTypeOf(points);
  if (method.padding == "border" && method.mode != "cubic")
    points = TENON_TRY(emit.min(emit.max(points, 0.0), emit.scalarOf(extent - 1, type)));
  Value places, weights;
  if (method.mode == "nearest") {
    places = TENON_TRY(emit.reshape(emit.unary(tn::UnaryKind::Round, points), joined({1}, shapeOf(points))));
    weights = TENON_TRY(emit.raiseRank(emit.scalar(type, 1), rankOf(places)));
  } else {
    const bool cubic = method.mode == "cubic";
    places = TENON_TRY(neighbours(emit, points, cubic ? 2 : 1));
    const Value offsets = TENON_TRY(emit.sub(places, points));
    weights = TENON_TRY(cubic ? cubicWeight(emit, offsets, -0.75) : linearWeight(emit, offsets));
  }
  if (method.padding == "zeros")
    return tapsInside(emit, places, weights, extent);
  if (method.padding == "reflection")
    places = TENON_TRY(reflect(emit, places, extent, method.alignCorners));
  return Taps{TENON_TRY(clampedIndex(emit, places, extent)), weights};
}

/// Samples [N, C, spatial...] at [N, P] points, which `coordinates` gives for each axis. Gives [N, C, P].
Result sample(Emitter &emit, Value images, llvm::ArrayRef<Value> coordinates, const GridMethod &method) {
  const Shape shape = shapeOf(images);
  const ElementType type = elementTypeOf(images);
  Taps taps =
      TENON_TRY(exactTaps(emit, TENON_TRY(emit.iota({shape[0], 1}, 0)), elementTypeOf(coordinates[0])));
  for (auto [points, extent] : llvm::zip(coordinates, spatialShape(images)))
    taps = TENON_TRY(combineTaps(emit, taps, TENON_TRY(gridTaps(emit, points, extent, method)), extent));
  Value pixels;
  if (method.mode == "nearest") {
    const Value kept =
        TENON_TRY(emit.reshape(emit.less(0.0, taps.weights), joined(shapeOf(taps.weights), {1})));
    pixels = TENON_TRY(emit.select(kept, emit.gather(pixelRows(emit, images), taps.indices, 0), 0.0));
  } else {
    const Value rows = TENON_TRY(pixelRows(emit, emit.cast(images, interpolationType(type))));
    pixels =
        TENON_TRY(toElement(emit, emit.reduce(tn::ReduceKind::Sum, weighRows(emit, rows, taps), {0}), type));
  }
  return emit.transpose(emit.reshape(pixels, joined(shapeOf(coordinates[0]), {shape[1]})), {0, 2, 1});
}

Result gridSample(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  Value grid = node.input(1);
  TENON_CHECK(checkRankAtLeast(x, 3));
  TENON_CHECK(checkFloat(grid));
  if (rankOf(grid) != rankOf(x))
    return badInput("the grid {} and the input {} differ in rank", tn::describe(grid), tn::describe(x));
  const GridMethod method = TENON_TRY(readGridMethod(node));
  const Shape extents = spatialShape(x), places(llvm::ArrayRef(shapeOf(grid)).drop_front().drop_back());
  const Dim batch = shapeOf(x)[0];
  const int64_t rank = std::ssize(extents);
  grid = TENON_TRY(
      emit.requireShape(grid, joined(joined({batch}, places), {rank}),
                        "the grid needs the input's batch, and a coordinate for each spatial axis"));
  grid = TENON_TRY(emit.widen(grid));
  Emitter::Values coordinates;
  for (int64_t axis = 0; axis < rank; ++axis) {
    // The grid lists the last axis first.
    const Value place =
        TENON_TRY(emit.reshape(emit.slice(grid, rank + 1, rank - 1 - axis, 1), {batch, product(places)}));
    coordinates.push_back(TENON_TRY(denormalize(emit, place, extents[axis], method.alignCorners)));
  }
  return emit.reshape(sample(emit, x, coordinates, method), withSpatialShape(x, places));
}

/// The number of spatial axes, from whichever shape is known.
Expected<int64_t> affineRank(Node &node) {
  const Shape theta = shapeOf(node.input(0));
  const Dim declared = node.declaredRank() ? Dim(*node.declaredRank() - 2) : theta[1];
  for (const Dim &rank : {theta[1], theta[2] - 1, product(shapeOf(node.input(1))) - 2, declared}) {
    if (rank == 2 || rank == 3)
      return rank.value();
    if (rank.isStatic())
      return badInput("needs 2 or 3 spatial axes, not {}", rank.value());
  }
  return badInput("the length of size decides a rank, so it must be known; fix it with --shape");
}

Result affineGrid(Emitter &emit, Node &node) {
  Value theta = node.input(0);
  TENON_CHECK(checkFloat(theta));
  TENON_CHECK(checkRankAtLeast(theta, 3));
  const bool alignCorners = node.flag("align_corners");
  const int64_t rank = TENON_TRY(affineRank(node));
  const Shape size = TENON_TRY(
      emit.bindExtents(emit.requireShape(node.input(1), {rank + 2}, "size needs an entry for each axis"),
                       rank + 2, "size must not be negative"));
  theta =
      TENON_TRY(emit.requireShape(theta, {size[0], rank, rank + 1}, "theta needs a matrix for each image"));
  const Value matrices = TENON_TRY(emit.widen(theta));
  const ElementType type = elementTypeOf(matrices);
  auto column = [&](int64_t index) {
    return emit.reshape(emit.slice(matrices, 2, index, 1), joined(joined({size[0]}, Shape(rank, 1)), {rank}));
  };
  Value grid = TENON_TRY(column(rank));
  for (int64_t index = 0; index < rank; ++index) {
    const Dim &extent = size[rank + 1 - index];
    const Value steps = TENON_TRY(emit.iota(joined({extent}, Shape(index + 1, 1)), 0));
    const Value place =
        TENON_TRY(emit.div(emit.cast(emit.sub(emit.mul(steps, 2), emit.scalarOf(extent - 1)), type),
                           emit.scalarOf(alignCorners ? max(extent - 1, 1) : extent, type)));
    grid = TENON_TRY(emit.add(grid, emit.mul(column(index), place)));
  }
  return emit.cast(grid, elementTypeOf(theta));
}

/// For each axis, [N * groups, K * P]: where each element of each patch lies after its offset.
Expected<Emitter::Values> deformedCoordinates(Emitter &emit, const Convolution &convolution, Value offsets,
                                              int64_t groups) {
  const Window &window = convolution.window;
  const Shape positions = window.positions(spatialShape(convolution.input));
  const Dim batch = shapeOf(convolution.input)[0], taps = product(window.sizes), count = product(positions);
  const int64_t rank = std::ssize(positions);
  offsets = TENON_TRY(emit.requireShape(offsets, joined({batch, taps * groups * rank}, positions),
                                        "each window position needs an offset for each group, tap and axis"));
  offsets = TENON_TRY(emit.reshape(emit.widen(offsets), {batch * groups, taps, rank, count}));
  Emitter::Values coordinates;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Value regular = TENON_TRY(
        emit.sub(patchCoordinates(emit, window, positions, axis), emit.scalarOf(window.padLow[axis])));
    coordinates.push_back(
        TENON_TRY(emit.add(emit.reshape(emit.slice(offsets, 2, axis, 1), {batch * groups, taps * count}),
                           emit.cast(emit.reshape(regular, {taps * count}), elementTypeOf(offsets)))));
  }
  return coordinates;
}

Result deformConv(Emitter &emit, Node &node) {
  TENON_CHECK(checkFloat(node.input(0)));
  TENON_CHECK(checkFloat(node.input(2)));
  const Convolution convolution =
      TENON_TRY(readConvolution(emit, node, node.input(0), node.input(1), node.input(3)));
  const Shape shape = shapeOf(convolution.input), extents = spatialShape(convolution.input);
  const int64_t groups = node.integer("offset_group", 1);
  if (groups < 1 || groups > INT32_MAX)
    return badInput("offset_group is {}, but must be positive and below 2^31", groups);
  const Dim perGroup = floorDiv(shape[1], groups);
  TENON_CHECK(emit.requireEqual(perGroup * groups, shape[1], "offset_group must divide the channels"));
  const auto coordinates = TENON_TRY(deformedCoordinates(emit, convolution, node.input(2), groups));
  const Value images =
      TENON_TRY(emit.reshape(convolution.input, joined({shape[0] * groups, perGroup}, extents)));
  Value patches = TENON_TRY(sample(emit, images, coordinates, {"linear", "zeros", false}));
  if (const Value mask = node.input(4)) {
    const Shape needed =
        joined({shape[0], product(convolution.window.sizes) * groups}, convolution.window.positions(extents));
    const Value factors = TENON_TRY(
        emit.requireShape(mask, needed, "each window position needs a mask for each group and tap"));
    patches =
        TENON_TRY(emit.mul(patches, emit.reshape(factors, {shape[0] * groups, 1, shapeOf(patches)[2]})));
  }
  return multiplyPatches(emit, convolution, patches);
}

} // namespace

Converters samplingConverters() {
  return {
      {"AffineGrid", 20, 2, affineGrid},
      {"DeformConv", 19, 3, deformConv},
      {"GridSample", 16, 2, gridSample},
  };
}

} // namespace tenon::onnx
