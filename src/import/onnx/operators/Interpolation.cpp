#include "import/onnx/operators/Interpolation.h"

#include "import/onnx/operators/Window.h"

#include <fmt/ranges.h>

namespace tenon::onnx {
namespace {

using tn::CompareKind;

Result withUnitAxis(Emitter &emit, Value input, int64_t axis) {
  Shape shape = shapeOf(input);
  shape.insert(shape.begin() + axis, 1);
  return emit.reshape(input, shape);
}

/// Merges the first two axes.
Result mergeTaps(Emitter &emit, const Term &pairs) {
  const Value value = TENON_TRY(emit.valueOf(pairs));
  const Shape shape = shapeOf(value);
  return emit.reshape(value, joined({shape[0] * shape[1]}, spatialShape(value)));
}

} // namespace

Expected<std::string_view> readChoice(Node &node, Name attribute, llvm::ArrayRef<std::string_view> choices) {
  const std::string_view choice = node.text(attribute, choices.front());
  if (!llvm::is_contained(choices, choice))
    return badInput("{} is '{}', but must be one of {}", attribute, choice, fmt::join(choices, ", "));
  return choice;
}

ElementType interpolationType(ElementType type) {
  return type == ElementType::Float32 || byteSizeOf(type) < 4 ? ElementType::Float32 : ElementType::Float64;
}

Result toElement(Emitter &emit, const Term &value, ElementType type) {
  return isFloat(type) ? emit.cast(value, type) : emit.cast(emit.unary(tn::UnaryKind::Round, value), type);
}

Result neighbours(Emitter &emit, Value points, const Dim &radius) {
  const Value steps = TENON_TRY(
      emit.sub(emit.iota(joined({radius * 2}, Shape(rankOf(points), 1)), 0), emit.scalarOf(radius - 1)));
  return emit.add(emit.unary(tn::UnaryKind::Floor, points), emit.cast(steps, elementTypeOf(points)));
}

Result linearWeight(Emitter &emit, const Term &offset) {
  return emit.max(emit.sub(1, emit.unary(tn::UnaryKind::Abs, offset)), 0.0);
}

// In factors, so that the weights at distances 1 and 2 are exactly zero.
Result cubicWeight(Emitter &emit, const Term &offset, double a) {
  const Value distance = TENON_TRY(emit.min(emit.unary(tn::UnaryKind::Abs, offset), 2));
  const Value near = TENON_TRY(emit.sub(emit.mul(emit.sub(emit.mul(distance, a + 2), 1), distance), 1));
  const Value rest = TENON_TRY(emit.sub(distance, 2));
  return emit.mul(emit.sub(distance, 1),
                  emit.select(emit.less(distance, 1), near, emit.mul(emit.mul(rest, rest), a)));
}

Result isInside(Emitter &emit, Value coordinate, const Dim &extent) {
  return emit.binary(
      tn::BinaryKind::And, emit.compare(CompareKind::Ge, coordinate, 0.0),
      emit.compare(CompareKind::Le, coordinate, emit.scalarOf(extent - 1, elementTypeOf(coordinate))));
}

Result clampedIndex(Emitter &emit, const Term &coordinate, const Dim &extent) {
  return emit.max(emit.min(emit.cast(coordinate, ElementType::Int64), emit.scalarOf(extent - 1)), 0.0);
}

Result weigh(Emitter &emit, const Term &values, const Term &weights) {
  return emit.select(emit.compare(CompareKind::Eq, weights, 0.0), 0.0, emit.mul(values, weights));
}

Expected<Taps> exactTaps(Emitter &emit, Value indices, ElementType weightType) {
  const Value tap = TENON_TRY(withUnitAxis(emit, indices, 0));
  return Taps{tap, TENON_TRY(emit.raiseRank(emit.scalar(weightType, 1), rankOf(tap)))};
}

Expected<Taps> tapsInside(Emitter &emit, Value coordinates, const Term &weights, const Dim &extent) {
  const Value indices = TENON_TRY(clampedIndex(emit, coordinates, extent));
  return Taps{indices, TENON_TRY(emit.select(isInside(emit, coordinates, extent), weights, 0.0))};
}

Expected<Taps> combineTaps(Emitter &emit, const Taps &outer, const Taps &inner, const Dim &innerExtent) {
  const Value rowStarts =
      TENON_TRY(emit.mul(withUnitAxis(emit, outer.indices, 1), emit.scalarOf(innerExtent)));
  const Value indices = TENON_TRY(mergeTaps(emit, emit.add(rowStarts, inner.indices)));
  return Taps{indices,
              TENON_TRY(mergeTaps(emit, emit.mul(withUnitAxis(emit, outer.weights, 1), inner.weights)))};
}

Result pixelRows(Emitter &emit, const Term &images) {
  const Value x = TENON_TRY(emit.valueOf(images));
  const Shape shape = shapeOf(x);
  const Dim area = product(spatialShape(x));
  return emit.reshape(emit.transpose(emit.reshape(x, {shape[0], shape[1], area}), {0, 2, 1}),
                      {shape[0] * area, shape[1]});
}

Result weighRows(Emitter &emit, Value rows, const Taps &taps) {
  return weigh(emit, emit.gather(rows, taps.indices, 0),
               emit.cast(withUnitAxis(emit, taps.weights, rankOf(taps.weights)), elementTypeOf(rows)));
}

} // namespace tenon::onnx
