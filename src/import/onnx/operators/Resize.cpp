// Resize and Upsample, one axis at a time: each new element is a weighted sum of a few gathered ones.
#include "import/onnx/operators/Interpolation.h"
#include "import/onnx/operators/ResizeGeometry.h"

namespace tenon::onnx {
namespace {

using tn::UnaryKind;

/// The defaults are the meaning before opset 11, which has no name for its rounding.
struct Method {
  std::string_view mode, transformation = "asymmetric", rounding;
  double cubicSlope = 0, extrapolation = 0;
  bool antialias = false, excludeOutside = false;
};

Expected<Method> readMethod(Node &node) {
  Method method;
  method.mode = TENON_TRY(readChoice(node, "mode", {"nearest", "linear", "cubic"}));
  method.transformation =
      TENON_TRY(readChoice(node, "coordinate_transformation_mode",
                           {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                            "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
  method.rounding = TENON_TRY(
      readChoice(node, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  method.cubicSlope = node.real("cubic_coeff_a", -0.75F);
  method.extrapolation = node.real("extrapolation_value", 0);
  method.excludeOutside = node.flag("exclude_outside");
  method.antialias = node.opset() >= 18 && node.flag("antialias");
  return method;
}

Result roundCoordinates(Emitter &emit, Value coordinates, const ResizedAxis &axis,
                        std::string_view rounding) {
  auto up = [&](double shift) { return emit.unary(UnaryKind::Ceil, emit.sub(coordinates, shift)); };
  auto down = [&](double shift) { return emit.unary(UnaryKind::Floor, emit.add(coordinates, shift)); };
  if (rounding.empty())
    return emit.select(emit.less(axis.numerator, axis.denominator), up(0), down(0));
  const double shift = rounding.starts_with("round") ? 0.5 : 0;
  return rounding == "ceil" || rounding == "round_prefer_floor" ? up(shift) : down(shift);
}

/// How often each element is repeated, if that is all that happens to the axis.
std::optional<int64_t> repeatCount(const ResizedAxis &axis, const Method &method) {
  const Dim factor = axis.to == axis.from ? 1 : floorDiv(axis.to, axis.from);
  if (!axis.exact || axis.start || !factor.isStatic() || axis.from * factor != axis.to)
    return std::nullopt;
  const std::string_view transformation = method.transformation;
  const bool fromEdge = transformation == "asymmetric" || transformation == "tf_half_pixel_for_nn";
  const bool fromCentre =
      !fromEdge && transformation != "align_corners" && transformation != "tf_crop_and_resize";
  const bool repeats = fromEdge ? method.rounding == "floor" || method.rounding.empty()
                                : fromCentre && method.rounding.starts_with("round");
  if (factor == 1 || (method.mode == "nearest" && repeats && factor != 0))
    return factor.value();
  return std::nullopt;
}

Result repeatElements(Emitter &emit, Value input, const Extents &counts) {
  Shape split, repeated, merged;
  for (auto [extent, count] : llvm::zip(shapeOf(input), counts)) {
    split.push_back(extent);
    repeated.push_back(extent);
    merged.push_back(extent * count);
    if (count != 1) {
      split.emplace_back(1);
      repeated.emplace_back(count);
    }
  }
  return emit.reshape(emit.broadcast(emit.reshape(input, split), repeated), merged);
}

/// Appends axes of extent 1, so that the last axis of `table` lines up with `axis` of `input`.
Result alongAxis(Emitter &emit, const Term &table, Value input, int64_t axis) {
  const Value value = TENON_TRY(emit.valueOf(table));
  Shape shape = shapeOf(value);
  shape.append(rankOf(input) - axis - 1, 1);
  return emit.reshape(value, shape);
}

Expected<Taps> filterTaps(Emitter &emit, Value coordinates, const ResizedAxis &axis, const Method &method) {
  Dim radius = method.mode == "cubic" ? 2 : 1;
  Value stretch = emit.scalar(ElementType::Float64, 1);
  if (method.antialias) {
    const Value widened = TENON_TRY(emit.max(emit.div(axis.denominator, axis.numerator), 1));
    stretch = TENON_TRY(emit.select(emit.less(0.0, emit.scalarOf(min(axis.from, axis.to))), widened, 1));
    const Value reach =
        TENON_TRY(emit.unary(UnaryKind::Ceil, emit.mul(stretch, static_cast<double>(radius.value()))));
    radius = TENON_TRY(emit.bindExtents(emit.reshape(emit.cast(reach, ElementType::Int64), {1}), 1,
                                        "the antialiasing filter is too wide"))[0];
  }
  const Value places = TENON_TRY(neighbours(emit, coordinates, radius));
  const Value offsets = TENON_TRY(emit.div(emit.sub(places, coordinates), stretch));
  Value weights = TENON_TRY(method.mode == "cubic" ? cubicWeight(emit, offsets, method.cubicSlope)
                                                   : linearWeight(emit, offsets));
  if (method.excludeOutside)
    weights = TENON_TRY(emit.select(isInside(emit, places, axis.from), weights, 0.0));
  if (method.excludeOutside || method.antialias)
    weights = TENON_TRY(emit.div(weights, emit.reduce(tn::ReduceKind::Sum, weights, {0})));
  return Taps{TENON_TRY(clampedIndex(emit, places, axis.from)), weights};
}

Result applyTaps(Emitter &emit, Value input, int64_t axis, const Taps &taps) {
  auto weighed = [&](const Term &indices, const Term &weights) {
    return weigh(emit, emit.gather(input, indices, axis),
                 alongAxis(emit, emit.cast(weights, elementTypeOf(input)), input, axis));
  };
  const Dim count = shapeOf(taps.indices)[0];
  Shape shape = shapeOf(input);
  shape[axis] = shapeOf(taps.indices)[1];
  if (!count.isStatic() || count.value() > 4)
    return emit.reshape(emit.reduce(tn::ReduceKind::Sum, weighed(taps.indices, taps.weights), {axis}), shape);
  // A few taps are faster as one element-wise kernel.
  Value sum;
  for (int64_t tap = 0; tap < count.value(); ++tap) {
    auto row = [&](Value table) { return emit.reshape(emit.slice(table, 0, tap, 1), {shape[axis]}); };
    const Value term = TENON_TRY(weighed(row(taps.indices), row(taps.weights)));
    sum = sum ? TENON_TRY(emit.add(sum, term)) : term;
  }
  return sum;
}

Result resampleAxis(Emitter &emit, Value input, Value coordinates, const ResizedAxis &axis,
                    const Method &method) {
  if (method.mode != "nearest")
    return applyTaps(emit, input, axis.axis, TENON_TRY(filterTaps(emit, coordinates, axis, method)));
  return emit.gather(
      input, clampedIndex(emit, roundCoordinates(emit, coordinates, axis, method.rounding), axis.from),
      axis.axis);
}

Result resample(Emitter &emit, Value input, ResizedAxes axes, const Method &method) {
  const ElementType type = elementTypeOf(input);
  // Gathering is slowest along the last axis, so that goes first, before the others grow.
  llvm::sort(axes, [](const ResizedAxis &a, const ResizedAxis &b) { return a.axis > b.axis; });
  Extents counts(rankOf(input), 1);
  Value result = input, inside;
  for (const ResizedAxis &axis : axes) {
    if (const std::optional<int64_t> count = repeatCount(axis, method)) {
      counts[axis.axis] = *count;
      continue;
    }
    TENON_CHECK(emit.requireAtLeast(axis.from, min(axis.to, 1), "an empty axis cannot grow"));
    const bool nearest = method.mode == "nearest";
    const Value coordinates = TENON_TRY(sourceCoordinates(emit, axis, method.transformation, nearest));
    if (!nearest)
      result = TENON_TRY(emit.cast(result, interpolationType(type)));
    result = TENON_TRY(resampleAxis(emit, result, coordinates, axis, method));
    if (axis.start) {
      const Value here = TENON_TRY(alongAxis(emit, isInside(emit, coordinates, axis.from), input, axis.axis));
      inside = inside ? TENON_TRY(emit.binary(tn::BinaryKind::And, inside, here)) : here;
    }
  }
  if (elementTypeOf(result) != type)
    result = TENON_TRY(toElement(emit, result, type));
  if (inside)
    result = TENON_TRY(emit.select(inside, result, emit.scalar(type, method.extrapolation)));
  return repeatElements(emit, result, counts);
}

/// Before opset 13 an input that does not apply is an empty tensor.
Value unlessEmpty(Value input) { return input && product(shapeOf(input)) != 0 ? input : Value(); }

Result resize(Emitter &emit, Node &node) {
  const Value x = node.input(0), roi = unlessEmpty(node.input(1));
  const Value scales = unlessEmpty(node.input(2)), sizes = unlessEmpty(node.input(3));
  const Method method = TENON_TRY(readMethod(node));
  Extents numbers = axisRange(0, rankOf(x));
  std::string_view policy = "stretch";
  if (node.opset() >= 18) {
    numbers = TENON_TRY(resolveAxes(node.integers("axes", numbers), rankOf(x)));
    policy =
        TENON_TRY(readChoice(node, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}));
  }
  if (!scales && !sizes)
    return badInput("needs either scales or sizes");
  if (scales && sizes)
    TENON_CHECK(emit.requireEqual(product(shapeOf(scales)), 0, "scales must be empty if sizes is given"));
  ResizedAxes axes = TENON_TRY(sizes ? resizeToSizes(emit, x, numbers, sizes, policy)
                                     : resizeByScales(emit, x, numbers, scales));
  if (roi && method.transformation == "tf_crop_and_resize")
    TENON_CHECK(setRegion(emit, axes, roi));
  return resample(emit, x, std::move(axes), method);
}

Result scaleAllAxes(Emitter &emit, Node &node, Value scales) {
  const Value x = node.input(0);
  const Method method{.mode = TENON_TRY(readChoice(node, "mode", {"nearest", "linear"}))};
  return resample(emit, x, TENON_TRY(resizeByScales(emit, x, axisRange(0, rankOf(x)), scales)), method);
}

Result resize10(Emitter &emit, Node &node) { return scaleAllAxes(emit, node, node.input(1)); }

Result upsampleBy(Emitter &emit, Node &node, Value scales) {
  TENON_CHECK(emit.requireAll(emit.compare(tn::CompareKind::Ge, scales, 1), "scales must be at least 1"));
  return scaleAllAxes(emit, node, scales);
}

Result upsample7(Emitter &emit, Node &node) {
  TENON_CHECK(node.require("scales"));
  const std::vector<double> scales = node.reals("scales");
  return upsampleBy(
      emit, node,
      TENON_TRY(emit.constant(Tensor::fromDoubles(ElementType::Float32, {std::ssize(scales)}, scales))));
}

Result upsample9(Emitter &emit, Node &node) { return upsampleBy(emit, node, node.input(1)); }

} // namespace

Converters resizeConverters() {
  return {
      {"Resize", 10, 2, resize10},
      {"Resize", 11, 1, resize},
      {"Upsample", 7, 1, upsample7},
      {"Upsample", 9, 2, upsample9},
  };
}

} // namespace tenon::onnx
