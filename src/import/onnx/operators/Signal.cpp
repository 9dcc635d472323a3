// Spectra, and the windows and filter banks that go with them.
#include "import/onnx/operators/Fourier.h"
#include "io/TensorProto.h"

#include <numbers>

namespace tenon::onnx {
namespace {

using tn::CompareKind;
using tn::UnaryKind;

constexpr ElementType real = ElementType::Float64;

Expected<Dim> readCount(Emitter &emit, Value input, std::string_view name, int64_t least) {
  if (!isSignedInteger(elementTypeOf(input)))
    return badInput("{} must be an integer, not {}", name, tn::describe(input));
  const std::string rule = fmt::format("{} must be at least {}", name, least);
  const Dim count = TENON_TRY(emit.bindExtents(emit.reshape(input, {1}), 1, rule))[0];
  TENON_CHECK(emit.requireAtLeast(count, least, rule));
  return count;
}

Error checkSignal(Emitter &emit, Value signal) {
  TENON_CHECK(checkFloat(signal));
  TENON_CHECK(checkRankAtLeast(signal, 2));
  constexpr std::string_view rule = "the last axis must hold a real part and at most an imaginary one";
  TENON_CHECK(emit.requireAtLeast(shapeOf(signal).back(), 1, rule));
  return emit.requireAtLeast(2, shapeOf(signal).back(), rule);
}

Dim oneSidedBins(const Dim &length) { return floorDiv(length, 2) + 1; }

/// The real signals whose spectra begin with these, times `length`.
Result invertOneSided(Emitter &emit, Value spectra, const Dim &length) {
  // A bin also stands for its mirror image, unless it is its own.
  const Value twice = TENON_TRY(emit.mul(emit.iota({shapeOf(spectra)[1], 1}, 0), 2));
  const Value paired =
      TENON_TRY(emit.less(0.0, emit.binary(tn::BinaryKind::Rem, twice, emit.scalarOf(length))));
  const Value folded = TENON_TRY(emit.select(paired, emit.mul(spectra, 2), spectra));
  return emit.slice(TENON_TRY(fourierTransform(emit, folded, length, length, true)), 2, 0, 1);
}

struct Transform {
  std::optional<Dim> length;
  bool inverse, oneSided;
};

/// Transforms along the axis before the last.
Result transformRows(Emitter &emit, Value x, const Transform &transform) {
  Shape shape = shapeOf(x);
  const Dim parts = shape.pop_back_val(), samples = shape.pop_back_val();
  const bool toReal = transform.inverse && transform.oneSided;
  const Dim length = transform.length.value_or(toReal ? (samples - 1) * 2 : samples);
  TENON_CHECK(emit.requireAtLeast(length, 1, "the transform's length must be positive"));
  const Value all = TENON_TRY(emit.cast(emit.reshape(x, {product(shape), samples, parts}), real));
  const Value used = TENON_TRY(emit.slice(all, 1, 0, min(samples, toReal ? oneSidedBins(length) : length)));
  const Dim bins = transform.oneSided ? oneSidedBins(length) : length;
  Value result = TENON_TRY(toReal ? invertOneSided(emit, used, length)
                                  : fourierTransform(emit, used, length, bins, transform.inverse));
  if (transform.inverse)
    result = TENON_TRY(emit.div(result, emit.scalarOf(length, real)));
  shape.append({shapeOf(result)[1], shapeOf(result)[2]});
  return emit.reshape(emit.cast(result, elementTypeOf(x)), shape);
}

Result transformAxis(Emitter &emit, Value x, int64_t axis, const Transform &transform) {
  const int64_t rank = rankOf(x);
  axis = TENON_TRY(resolveAxis(axis, rank));
  if (axis == rank - 1)
    return badInput("the last axis holds the parts of complex numbers, and cannot be transformed");
  Extents swapped = axisRange(0, rank);
  std::swap(swapped[axis], swapped[rank - 2]);
  return emit.transpose(transformRows(emit, TENON_TRY(emit.transpose(x, swapped)), transform), swapped);
}

/// Chooses in each run among the axes from `first` on.
Result transformChosenAxis(Emitter &emit, Value x, Value axis, int64_t first, const Transform &transform) {
  if (first == rankOf(x) - 2)
    return transformAxis(emit, x, first, transform);
  auto alone = [](Result value) -> Expected<Emitter::Values> {
    return Emitter::Values{TENON_TRY(std::move(value))};
  };
  return TENON_TRY(emit.branch(
      emit.compare(CompareKind::Eq, axis, static_cast<double>(first)),
      [&] { return alone(transformAxis(emit, x, first, transform)); },
      [&] { return alone(transformChosenAxis(emit, x, axis, first + 1, transform)); }))[0];
}

Result dft(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  TENON_CHECK(checkSignal(emit, x));
  Transform transform{.inverse = node.flag("inverse"), .oneSided = node.flag("onesided")};
  if (node.hasInput(1))
    transform.length = TENON_TRY(readCount(emit, node.input(1), "dft_length", 1));
  if (node.opset() < 20 || !node.hasInput(2))
    return transformAxis(emit, x, node.opset() < 20 ? node.integer("axis", 1) : -2, transform);
  if (elementTypeOf(node.input(2)) != ElementType::Int64)
    return badInput("axis must be int64, not {}", tn::describe(node.input(2)));
  const Value given = TENON_TRY(emit.reshape(node.input(2), {}));
  if (const std::optional<Shape> known = emit.elementsOf(given); known && known->front().isStatic())
    return transformAxis(emit, x, known->front().value(), transform);
  const auto rank = static_cast<double>(rankOf(x));
  const Value axis = TENON_TRY(emit.select(emit.less(given, 0.0), emit.add(given, rank), given));
  TENON_CHECK(
      emit.requireAll(emit.binary(tn::BinaryKind::And, emit.less(-1, axis), emit.less(axis, rank - 1)),
                      "axis must be one of the input's axes, and not the last"));
  return transformChosenAxis(emit, x, axis, 0, transform);
}

Result stft(Emitter &emit, Node &node) {
  const Value signal = node.input(0), window = node.input(2);
  TENON_CHECK(checkSignal(emit, signal));
  if (rankOf(signal) != 3)
    return badInput("the signal needs 3 axes, but is {}", tn::describe(signal));
  const Dim samples = shapeOf(signal)[1], step = TENON_TRY(readCount(emit, node.input(1), "frame_step", 1));
  Dim length = window ? product(shapeOf(window)) : samples;
  if (node.hasInput(3))
    length = TENON_TRY(readCount(emit, node.input(3), "frame_length", 1));
  TENON_CHECK(emit.requireAtLeast(samples, length, "the signal must hold one frame"));
  const Shape grid{floorDiv(samples - length, step) + 1, length};
  const Value places =
      TENON_TRY(emit.add(emit.mul(emit.iota(grid, 0), emit.scalarOf(step)), emit.iota(grid, 1)));
  Value frames = TENON_TRY(emit.cast(emit.gather(signal, places, 1), real));
  if (window) {
    const Value factors =
        TENON_TRY(emit.requireShape(window, {length}, "the window must be as long as a frame"));
    frames = TENON_TRY(emit.mul(frames, emit.cast(emit.reshape(factors, {length, 1}), real)));
  }
  return emit.cast(transformRows(emit, frames, {.inverse = false, .oneSided = node.flag("onesided", true)}),
                   elementTypeOf(signal));
}

Result castToOutputType(Emitter &emit, Node &node, const Term &value) {
  return emit.cast(value, TENON_TRY(elementTypeFromOnnx(node.integer("output_datatype", 1))));
}

/// The sum over k of coefficients[k] * cos(k * x), as x goes once round the circle.
Result cosineWindow(Emitter &emit, Node &node, llvm::ArrayRef<double> coefficients) {
  const Dim size = TENON_TRY(readCount(emit, node.input(0), "size", 0));
  const Value period = TENON_TRY(emit.scalarOf(node.flag("periodic", true) ? size : size - 1, real));
  const Value turns = TENON_TRY(emit.div(emit.cast(emit.iota({size}, 0), real), period));
  Value sum = emit.scalar(real, coefficients.front());
  for (size_t k = 1; k < coefficients.size(); ++k) {
    const Value angle = TENON_TRY(emit.mul(turns, 2 * std::numbers::pi * static_cast<double>(k)));
    sum = TENON_TRY(emit.add(sum, emit.mul(emit.unary(UnaryKind::Cos, angle), coefficients[k])));
  }
  return castToOutputType(emit, node, sum);
}

Result hannWindow(Emitter &emit, Node &node) { return cosineWindow(emit, node, {0.5, -0.5}); }
Result hammingWindow(Emitter &emit, Node &node) { return cosineWindow(emit, node, {25.0 / 46, -21.0 / 46}); }
Result blackmanWindow(Emitter &emit, Node &node) { return cosineWindow(emit, node, {0.42, -0.5, 0.08}); }

/// The bins of `count` frequencies that are evenly spaced in mels, from the lower edge to a step below the
/// upper.
Result melCorners(Emitter &emit, Node &node, const Dim &count, const Dim &length) {
  constexpr double knee = 700; // Mels are proportional to log(1 + hertz / knee).
  const Dim rate = TENON_TRY(readCount(emit, node.input(2), "sample_rate", 1));
  const Value lower = TENON_TRY(emit.cast(emit.reshape(node.input(3), {}), real));
  const Value upper = TENON_TRY(emit.cast(emit.reshape(node.input(4), {}), real));
  TENON_CHECK(emit.requireAll(emit.compare(CompareKind::Ge, emit.min(lower, emit.sub(upper, lower)), 0.0),
                              "the edges must ascend from 0 or more"));
  const Value base = TENON_TRY(emit.add(lower, knee));
  const Value range = TENON_TRY(emit.unary(UnaryKind::Log, emit.div(emit.add(upper, knee), base)));
  const Value fraction =
      TENON_TRY(emit.div(emit.cast(emit.iota({count}, 0), real), emit.scalarOf(count, real)));
  const Value hertz =
      TENON_TRY(emit.sub(emit.mul(base, emit.unary(UnaryKind::Exp, emit.mul(range, fraction))), knee));
  return emit.unary(UnaryKind::Floor,
                    emit.div(emit.mul(hertz, emit.scalarOf(length + 1, real)), emit.scalarOf(rate, real)));
}

Result melWeightMatrix(Emitter &emit, Node &node) {
  const Dim bands = TENON_TRY(readCount(emit, node.input(0), "num_mel_bins", 0));
  const Dim length = TENON_TRY(readCount(emit, node.input(1), "dft_length", 0));
  const Value corners = TENON_TRY(melCorners(emit, node, bands + 2, length));
  const Value bin = TENON_TRY(emit.cast(emit.iota({oneSidedBins(length), 1}, 0), real));
  const Value peak = TENON_TRY(emit.slice(corners, 0, 1, bands));
  const Value foot = TENON_TRY(
      emit.select(emit.less(bin, peak), emit.slice(corners, 0, 0, bands), emit.slice(corners, 0, 2, bands)));
  auto distance = [&](Value to) { return emit.unary(UnaryKind::Abs, emit.sub(peak, to)); };
  const Value width = TENON_TRY(emit.max(distance(foot), 1));
  return castToOutputType(emit, node, emit.div(emit.max(emit.sub(width, distance(bin)), 0.0), width));
}

} // namespace

Converters signalConverters() {
  return {
      {"BlackmanWindow", 17, 1, blackmanWindow},   {"DFT", 17, 1, dft},
      {"HammingWindow", 17, 1, hammingWindow},     {"HannWindow", 17, 1, hannWindow},
      {"MelWeightMatrix", 17, 5, melWeightMatrix}, {"STFT", 17, 2, stft},
  };
}

} // namespace tenon::onnx
