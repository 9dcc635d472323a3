#include "import/onnx/operators/Fourier.h"

#include <numbers>

namespace tenon::onnx {
namespace {

using tn::BinaryKind;

/// Shorter transforms are faster as one product.
constexpr int64_t minSplitLength = 256;
constexpr int64_t maxRadix = 32;

/// [rows, parts, columns, 2]: the real matrices that multiply by exp(-2 pi i * row * column / length), or
/// with `inverse` by its conjugate. Angles are reduced as integers, so none loses precision.
Result rotations(Emitter &emit, const Dim &rows, const Dim &parts, const Dim &columns, const Dim &length,
                 bool inverse) {
  // Angles count in units of a turn / (4 * length). Every entry is the cosine of one.
  const Shape shape{rows, parts, columns, 2};
  const Value quarter = TENON_TRY(emit.scalarOf(length)), turn = TENON_TRY(emit.scalarOf(length * 4));
  const Value step =
      TENON_TRY(emit.binary(BinaryKind::Rem, emit.mul(emit.iota(shape, 0), emit.iota(shape, 2)), quarter));
  const Value shift = TENON_TRY(emit.mul(emit.sub(emit.iota(shape, 1), emit.iota(shape, 3)), quarter));
  const Value angle = TENON_TRY(
      emit.binary(BinaryKind::Rem,
                  emit.unary(tn::UnaryKind::Abs, emit.add(emit.mul(step, inverse ? 4 : -4), shift)), turn));
  // As the sine of the complement, a right angle gives exactly zero.
  const Value complements =
      TENON_TRY(emit.cast(emit.sub(quarter, emit.iota({length * 2 + 1}, 0)), ElementType::Float64));
  const Value quarters = TENON_TRY(emit.div(complements, emit.cast(quarter, ElementType::Float64)));
  return emit.gather(emit.unary(tn::UnaryKind::Sin, emit.mul(quarters, std::numbers::pi / 2)),
                     emit.min(angle, emit.sub(turn, angle)), 0);
}

Result transformDirectly(Emitter &emit, Value signals, const Dim &length, const Dim &bins, bool inverse) {
  const Shape shape = shapeOf(signals);
  const Dim depth = shape[1] * shape[2];
  const Value lhs = TENON_TRY(emit.reshape(signals, {shape[0], depth}));
  const Value rhs =
      TENON_TRY(emit.reshape(rotations(emit, shape[1], shape[2], bins, length, inverse), {depth, bins * 2}));
  return emit.reshape(emit.make<tn::MatMulOp>(lhs, rhs, false), {shape[0], bins, 2});
}

/// The factor to split off: the largest up to `maxRadix`, or else the smallest. 1 if there is none.
int64_t radixOf(const Dim &length) {
  if (!length.isStatic() || length.value() < minSplitLength)
    return 1;
  const int64_t n = length.value();
  for (int64_t radix = maxRadix; radix > 1; --radix)
    if (n % radix == 0)
      return radix;
  for (int64_t radix = maxRadix + 1; radix * radix <= n; ++radix)
    if (n % radix == 0)
      return radix;
  return 1;
}

/// A Cooley-Tukey step: transforms of `radix` samples that lie `rest` apart, then of `rest` of their results.
Result transformInTwoStages(Emitter &emit, Value signals, int64_t radix, int64_t rest, bool inverse) {
  const Dim count = shapeOf(signals)[0], parts = shapeOf(signals)[2], length = radix * rest;
  const Value padded =
      TENON_TRY(emit.make<tn::PadOp>(tn::PadKind::Constant, signals, emit.scalar(ElementType::Float64, 0),
                                     emit.dims({0, 0, 0}), emit.dims({0, length - shapeOf(signals)[1], 0})));
  const Value combs =
      TENON_TRY(emit.reshape(emit.transpose(emit.reshape(padded, {count, radix, rest, parts}), {0, 2, 1, 3}),
                             {count * rest, radix, parts}));
  const Value first = TENON_TRY(emit.transpose(
      emit.reshape(transformDirectly(emit, combs, radix, radix, inverse), {count, rest, radix, 2}),
      {0, 2, 1, 3}));
  const Value twiddles = TENON_TRY(rotations(emit, radix, 2, rest, length, inverse));
  auto turned = [&](int64_t part) {
    return emit.mul(emit.slice(first, 3, part, 1),
                    emit.reshape(emit.slice(twiddles, 1, part, 1), {radix, rest, 2}));
  };
  const Value rows = TENON_TRY(emit.reshape(emit.add(turned(0), turned(1)), {count * radix, rest, 2}));
  const Value second =
      TENON_TRY(emit.reshape(fourierTransform(emit, rows, rest, rest, inverse), {count, radix, rest, 2}));
  return emit.reshape(emit.transpose(second, {0, 2, 1, 3}), {count, length, 2});
}

} // namespace

Result fourierTransform(Emitter &emit, Value signals, const Dim &length, const Dim &bins, bool inverse) {
  // This keeps the products of indices from overflowing.
  TENON_CHECK(emit.requireAtLeast(INT32_MAX, length, "a transform's length must be below 2^31"));
  const int64_t radix = radixOf(length);
  if (radix == 1)
    return transformDirectly(emit, signals, length, bins, inverse);
  return emit.slice(TENON_TRY(transformInTwoStages(emit, signals, radix, length.value() / radix, inverse)), 1,
                    0, bins);
}

} // namespace tenon::onnx
