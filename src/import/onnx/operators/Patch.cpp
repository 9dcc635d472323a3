// Operators that put the elements of windows back into an image.
#include "import/onnx/operators/Window.h"
#include "ir/Size.h"

namespace tenon::onnx {
namespace {

/// The number of spatial axes, from whatever tells it.
Expected<int64_t> imageRank(Node &node) {
  for (size_t input : {1, 2})
    if (const Dim length = product(shapeOf(node.input(input))); length.isStatic())
      return length.value();
  if (node.has("strides") || node.has("dilations"))
    return std::ssize(node.integers(node.has("strides") ? "strides" : "dilations"));
  if (node.has("pads"))
    return std::ssize(node.integers("pads")) / 2;
  if (const std::optional<int64_t> rank = node.declaredRank())
    return *rank - 2;
  return badInput("the length of image_shape decides a rank, so it must be known; fix it with --shape");
}

Expected<Shape> readExtents(Emitter &emit, Value list, int64_t count, std::string_view name) {
  return emit.bindExtents(
      emit.requireShape(list, {count}, fmt::format("{} needs an entry for each axis", name)), count,
      fmt::format("{} must not be negative", name));
}

Result col2Im(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  TENON_CHECK(checkRankAtLeast(x, 3));
  const int64_t rank = TENON_TRY(imageRank(node));
  if (rank < 1 || rank > 32)
    return badInput("needs from 1 to 32 spatial axes, not {}", rank);
  const Shape image = TENON_TRY(readExtents(emit, node.input(1), rank, "image_shape"));
  const Shape block = TENON_TRY(readExtents(emit, node.input(2), rank, "block_shape"));
  for (const Dim &size : block)
    TENON_CHECK(emit.requireAtLeast(size, 1, "a block must not be empty"));
  const Window window = TENON_TRY(readExplicitWindow(node, block));
  TENON_CHECK(requireFit(emit, window, image));
  const Shape positions = window.positions(image);
  TENON_CHECK(tn::checkTractable(joined(positions, block)));
  const Dim batch = shapeOf(x)[0], taps = product(block), channels = floorDiv(shapeOf(x)[1], taps);
  const Value columns = TENON_TRY(emit.requireShape(x, {batch, channels * taps, product(positions)},
                                                    "the input needs whole blocks, one for each position"));
  const Value patches = TENON_TRY(emit.reshape(columns, {batch, channels, taps, product(positions)}));
  return crop(emit, TENON_TRY(sumPatches(emit, patches, window, positions, window.padded(image))),
              window.padLow, image);
}

/// As in ONNX's conformance cases, the indices refer to the inferred shape, which output_shape only extends.
Result extendTo(Emitter &emit, Value image, Value outputShape) {
  const Shape wanted = TENON_TRY(readExtents(emit, outputShape, rankOf(image), "output_shape"));
  Shape extra;
  for (auto [extent, target] : llvm::zip(shapeOf(image), wanted)) {
    TENON_CHECK(emit.requireAtLeast(target, extent, "output_shape must hold every window"));
    extra.push_back(target - extent);
  }
  return emit.make<tn::PadOp>(tn::PadKind::Constant, image, emit.scalar(elementTypeOf(image), 0),
                              emit.dims(Shape(extra.size(), 0)), emit.dims(extra));
}

Result maxUnpool(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  TENON_CHECK(checkRankAtLeast(x, 3));
  const Window window = TENON_TRY(readExplicitWindow(node, TENON_TRY(readKernelShape(node, rankOf(x) - 2))));
  Shape shape = shapeOf(x);
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    Dim &extent = shape[axis + 2];
    extent =
        (extent - 1) * window.strides[axis] + window.span(axis) - window.padLow[axis] - window.padHigh[axis];
    TENON_CHECK(emit.requireAtLeast(extent, 0, "the pads must not exceed the result"));
  }
  TENON_CHECK(tn::checkTractable(shape));
  const Dim count = product(shapeOf(x));
  const Value indices = TENON_TRY(
      emit.reshape(emit.requireShape(node.input(1), shapeOf(x), "each element needs an index"), {count}));
  const Value zeros = TENON_TRY(emit.broadcast(emit.scalar(elementTypeOf(x), 0), {product(shape)}));
  const Value values = TENON_TRY(emit.reshape(x, {count}));
  const Value image = TENON_TRY(
      emit.reshape(emit.make<tn::ScatterOp>(tn::ScatterKind::Replace, zeros, indices, values), shape));
  return node.hasInput(2) ? extendTo(emit, image, node.input(2)) : image;
}

} // namespace

Converters patchConverters() {
  return {
      {"Col2Im", 18, 3, col2Im},
      {"MaxUnpool", 9, 2, maxUnpool},
  };
}

} // namespace tenon::onnx
