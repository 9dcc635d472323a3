// The lines that are kept form period - 1 evenly spaced sets, and each set is one convolution with a longer
// stride. Every line of the result is then the mean of two of theirs, which are the same line if it is kept.

#include "approximate/PartialConv.h"

namespace tenon {
namespace {

using namespace tn;
using mlir::Value;

/// Among the spatial axes. Negative if there is no such axis.
int64_t spatialAxisOf(ConvOp conv, const Skipping &skipping) {
  return std::ssize(conv.window()) - (skipping.kind == Skipping::Rows ? 2 : 1);
}

/// The lines of the result from `first` on, `period` apart.
PartialConv linesFrom(ConvOp conv, int64_t axis, int64_t first, int64_t period, int64_t count) {
  PartialConv part(conv);
  Reach &reach = part.reaches[axis];
  reach.start = reach.start + first * reach.stride;
  reach.stride *= period;
  reach.length = (count - 1) * reach.stride + (conv.window()[axis] - 1) * reach.dilation + 1;
  return part;
}

} // namespace

std::optional<std::string> whyNotPerforated(ConvOp conv, const Skipping &skipping) {
  const int64_t axis = spatialAxisOf(conv, skipping);
  if (axis < 0)
    return "a convolution along one axis has columns, but no rows";
  const char *lines = skipping.kind == Skipping::Rows ? "rows" : "columns";
  const Dim extent = shapeOf(conv.getResult())[axis + 2];
  if (!extent.isStatic())
    return fmt::format("perforation needs a fixed number of {}; give the input's shape with --shape", lines);
  if (extent.value() < 2)
    return fmt::format("perforation needs at least 2 {}", lines);
  return std::nullopt;
}

Value perforate(Builder &builder, ConvOp conv, const Skipping &skipping, Precision precision) {
  const int64_t axis = spatialAxisOf(conv, skipping);
  const int64_t extent = shapeOf(conv.getResult())[axis + 2].value();
  llvm::SmallVector<Value> sets;
  Extents placeOf(extent);
  int64_t computed = 0;
  for (int64_t first = 0; first < std::min(skipping.period, extent); ++first) {
    if (skipping.skips(first))
      continue;
    const int64_t before = computed;
    for (int64_t line = first; line < extent; line += skipping.period)
      placeOf[line] = computed++;
    sets.push_back(
        linesFrom(conv, axis, first, skipping.period, computed - before).build(builder, precision));
  }
  const Value kept = sets.size() == 1 ? sets.front() : builder.make<ConcatOp>(sets, axis + 2);

  auto neighbours = [&](int64_t side) {
    Extents places = placeOf;
    for (int64_t line = skipping.offset; line < extent; line += skipping.period)
      places[line] = placeOf[line + side >= 0 && line + side < extent ? line + side : line - side];
    const Value indices = builder.constant(Tensor::fromIntegers(ElementType::Int64, {extent}, places));
    return builder.make<GatherOp>(kept, indices, axis + 2);
  };
  const Value earlier = neighbours(-1);
  const Value sum = builder.binary(BinaryKind::Add, earlier, neighbours(1));
  return builder.binary(BinaryKind::Mul, sum, builder.scalar(ElementType::Float32, 0.5));
}

} // namespace tenon
