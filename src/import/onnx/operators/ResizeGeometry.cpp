#include "import/onnx/operators/ResizeGeometry.h"

#include "ir/Constants.h"

#include <cmath>
#include <numeric>

namespace tenon::onnx {
namespace {

constexpr ElementType real = ElementType::Float64;

Result elementOf(Emitter &emit, Value vector, size_t index) {
  return emit.cast(emit.reshape(emit.slice(vector, 0, static_cast<int64_t>(index), 1), {}), real);
}

/// Drops the digits that a float32 scale cannot have meant: 10 times 0.7f is 7, not just below it.
/// Numbers so large that they would lose their halves stay.
Result toScalePrecision(Emitter &emit, const Term &number) {
  return emit.select(emit.less(number, 0x1p22), emit.cast(emit.cast(number, ElementType::Float32), real),
                     number);
}

/// floor(extent * scale) as an expression, for a scale that is a short binary fraction.
std::optional<Dim> scaledExactly(const Dim &extent, std::optional<double> scale) {
  constexpr int64_t unit = 256;
  if (!scale || *scale > INT32_MAX || std::fmod(*scale * unit, 1) != 0)
    return std::nullopt;
  const auto units = static_cast<int64_t>(*scale * unit);
  const int64_t common = std::gcd(units, unit);
  return floorDiv(extent * (units / common), unit / common);
}

Expected<Dim> bindLength(Emitter &emit, const Term &length) {
  return TENON_TRY(emit.bindExtents(emit.reshape(emit.cast(length, ElementType::Int64), {1}), 1,
                                    "a resized extent must be below 2^48"))
      .front();
}

/// Gives all axes the smallest scale among them, or with `largest` the largest.
Error shareScale(Emitter &emit, ResizedAxes &axes, bool largest) {
  Value numerator = axes.front().numerator, denominator = axes.front().denominator;
  for (const ResizedAxis &axis : llvm::drop_begin(axes)) {
    const Value better =
        TENON_TRY(emit.compare(largest ? tn::CompareKind::Gt : tn::CompareKind::Lt,
                               emit.mul(axis.numerator, denominator), emit.mul(numerator, axis.denominator)));
    numerator = TENON_TRY(emit.select(better, axis.numerator, numerator));
    denominator = TENON_TRY(emit.select(better, axis.denominator, denominator));
  }
  for (ResizedAxis &axis : axes) {
    const Value length = TENON_TRY(emit.div(emit.mul(axis.denominator, numerator), denominator));
    axis.to = TENON_TRY(bindLength(emit, emit.add(length, 0.5)));
    axis.length = TENON_TRY(emit.scalarOf(axis.to, real));
    axis.numerator = numerator;
    axis.denominator = denominator;
    axis.exact = false;
  }
  return Error::success();
}

Result croppedCoordinates(Emitter &emit, const ResizedAxis &axis, Value index, Value several) {
  const Value start = axis.start ? axis.start : emit.scalar(real, 0);
  const Value end = axis.end ? axis.end : emit.scalar(real, 1);
  const Value last = TENON_TRY(emit.scalarOf(axis.from - 1, real));
  const Value step = TENON_TRY(emit.select(several, index, 0.5));
  const Value travelled = TENON_TRY(emit.div(emit.mul(emit.mul(step, emit.sub(end, start)), last),
                                             emit.scalarOf(max(axis.to - 1, 1), real)));
  return emit.add(emit.mul(start, last), travelled);
}

} // namespace

Expected<ResizedAxes> resizeByScales(Emitter &emit, Value input, Axes axes, Value scales) {
  TENON_CHECK(checkFloat(scales));
  scales = TENON_TRY(emit.requireShape(scales, {std::ssize(axes)}, "scales needs an entry for each axis"));
  TENON_CHECK(emit.requireAll(emit.less(0.0, scales), "scales must be positive"));
  ResizedAxes result;
  for (auto [index, number] : llvm::enumerate(axes)) {
    ResizedAxis axis{.axis = number, .from = shapeOf(input)[number], .rounded = true};
    axis.numerator = TENON_TRY(elementOf(emit, scales, index));
    axis.denominator = emit.scalar(real, 1);
    axis.length = TENON_TRY(toScalePrecision(emit, emit.mul(emit.scalarOf(axis.from, real), axis.numerator)));
    const std::optional<double> scale = tn::scalarValue(axis.numerator);
    const std::optional<Dim> extent = scaledExactly(axis.from, scale);
    axis.to = extent ? *extent : TENON_TRY(bindLength(emit, axis.length));
    axis.exact = extent && *scale == std::floor(*scale);
    result.push_back(axis);
  }
  return result;
}

Expected<ResizedAxes> resizeToSizes(Emitter &emit, Value input, Axes axes, Value sizes,
                                    std::string_view policy) {
  if (elementTypeOf(sizes) != ElementType::Int64)
    return badInput("sizes must be int64, not {}", tn::describe(sizes));
  const Shape extents = TENON_TRY(
      emit.bindExtents(emit.requireShape(sizes, {std::ssize(axes)}, "sizes needs an entry for each axis"),
                       std::ssize(axes), "sizes must not be negative"));
  ResizedAxes result;
  for (auto [number, extent] : llvm::zip(axes, extents)) {
    ResizedAxis axis{.axis = number, .from = shapeOf(input)[number], .to = extent, .exact = true};
    axis.numerator = axis.length = TENON_TRY(emit.scalarOf(axis.to, real));
    axis.denominator = TENON_TRY(emit.scalarOf(axis.from, real));
    result.push_back(axis);
  }
  if (policy != "stretch" && !result.empty())
    TENON_CHECK(shareScale(emit, result, policy == "not_smaller"));
  return result;
}

Error setRegion(Emitter &emit, ResizedAxes &axes, Value roi) {
  TENON_CHECK(checkFloat(roi));
  roi =
      TENON_TRY(emit.requireShape(roi, {2 * std::ssize(axes)}, "roi needs a start and an end for each axis"));
  for (auto [index, axis] : llvm::enumerate(axes)) {
    const Value start = TENON_TRY(elementOf(emit, roi, index));
    const Value end = TENON_TRY(elementOf(emit, roi, axes.size() + index));
    if (tn::scalarValue(start) != 0.0 || tn::scalarValue(end) != 1.0) {
      axis.start = start;
      axis.end = end;
    }
  }
  return Error::success();
}

Result sourceCoordinates(Emitter &emit, const ResizedAxis &axis, std::string_view transformation,
                         bool toIndex) {
  const Value index = TENON_TRY(emit.cast(emit.iota({axis.to}, 0), real));
  const Value several = TENON_TRY(emit.less(1, emit.scalarOf(axis.to, real)));
  if (transformation == "tf_crop_and_resize")
    return croppedCoordinates(emit, axis, index, several);
  if (transformation == "align_corners")
    return emit.div(emit.mul(index, emit.scalarOf(axis.from - 1, real)),
                    emit.select(several, emit.sub(axis.length, 1), 1));

  const Value place = transformation == "asymmetric" ? index : TENON_TRY(emit.add(index, 0.5));
  Value scaled = TENON_TRY(emit.div(emit.mul(place, axis.denominator), axis.numerator));
  if (toIndex && axis.rounded)
    scaled = TENON_TRY(toScalePrecision(emit, scaled));
  if (transformation == "asymmetric")
    return scaled;
  // The formula would also shift the axes that are not resized, such as the batch.
  if (transformation == "tf_half_pixel_for_nn")
    return emit.select(emit.compare(tn::CompareKind::Eq, axis.numerator, axis.denominator), index, scaled);
  const Value centred = TENON_TRY(emit.sub(scaled, 0.5));
  if (transformation == "pytorch_half_pixel")
    return emit.select(several, centred, 0.0);
  if (transformation == "half_pixel")
    return centred;
  const Value covered =
      TENON_TRY(emit.div(emit.mul(emit.scalarOf(axis.to, real), axis.denominator), axis.numerator));
  return emit.add(centred, emit.mul(emit.sub(emit.scalarOf(axis.from, real), covered), 0.5));
}

} // namespace tenon::onnx
