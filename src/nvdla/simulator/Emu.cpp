// The two operations that NVIDIA's runtime does on the host, with its rounding.
#include "nvdla/simulator/Arithmetic.h"
#include "nvdla/simulator/Engines.h"

namespace tenon::nvdla {
namespace {

/// The host rounds ties away from zero, and overflows to infinity.
uint16_t toHalfOnHost(float value) {
  if (std::fabs(value) >= 65520)
    return toHalfKeepingInfinity(std::copysign(INFINITY, value));
  // A float with its last bit set is never a tie, and lies on the same side of every other one.
  return toHalf(std::bit_cast<float>(std::bit_cast<uint32_t>(value) | 1));
}

void store(const EmuStep &step, uint8_t *to, float value) {
  if (step.destination.precision == Precision::Fp16)
    return storeAs(to, toHalfOnHost(value));
  const float scaled = value / step.operation.outputScale;
  storeAs(to, static_cast<int8_t>(std::isnan(scaled) ? 0 : clampTo(scaled, -128.0F, 127.0F)));
}

float load(const EmuStep &step, const uint8_t *from) {
  const float stored = loadElement(from, step.source.precision);
  return step.source.precision == Precision::Fp16 ? stored : stored * step.operation.inputScale;
}

void power(const EmuStep &step, uint8_t *memory) {
  const EmuOperation &op = step.operation;
  for (uint32_t c = 0; c < step.source.channels; ++c)
    for (uint32_t y = 0; y < step.source.height; ++y)
      for (uint32_t x = 0; x < step.source.width; ++x)
        store(step, memory + step.destination.at(c, y, x),
              std::pow(op.shift + op.scale * load(step, memory + step.source.at(c, y, x)), op.power));
}

/// In int8 both the input and the result pass through fp16.
void softmax(const EmuStep &step, uint8_t *memory) {
  const uint32_t count = step.source.channels;
  const auto input = [&](uint32_t c) {
    return fromHalf(toHalfOnHost(load(step, memory + step.source.at(c, 0, 0))));
  };
  float largest = -INFINITY, sum = 0;
  for (uint32_t c = 0; c < count; ++c)
    largest = std::max(largest, input(c));
  for (uint32_t c = 0; c < count; ++c)
    sum += std::exp(input(c) - largest);
  for (uint32_t c = 0; c < count; ++c)
    store(step, memory + step.destination.at(c, 0, 0),
          fromHalf(toHalfOnHost(std::exp(input(c) - largest) / sum)));
}

Result<View> placeBuffer(Planner &planner, const EmuOperation &op, const EmuBuffer &buffer, Use use,
                         std::string_view role) {
  const Precision precision = buffer.format == EmuFormat::Fp16 ? Precision::Fp16 : Precision::Int8;
  const uint32_t bytes = bytesOf(precision), atom = buffer.format == EmuFormat::Int8X8 ? 8 : 32;
  const EmuBuffer &size = op.source;
  // Softmax takes the first elements as a vector, whatever the shape and the strides are.
  View view =
      op.kind == EmuKind::Softmax
          ? View{buffer.offset, 1, 1, size.channels, precision, size.channels, bytes, size.channels * bytes}
          : View{buffer.offset, size.width, size.height, size.channels,     precision,
                 atom / bytes,  bytes,      atom,        buffer.lineStride, buffer.surfaceStride};
  view.start = NVDLA_TRY(planner.place(buffer.slot, view.footprint(), 1, use, role));
  return view;
}

} // namespace

Result<EmuStep> plan(Planner &planner, const EmuOperation &operation) {
  const EmuBuffer &source = operation.source, &destination = operation.destination;
  NVDLA_REQUIRE(operation.kind <= EmuKind::Softmax,
                "the operation {} is unknown; NVIDIA's runtime would skip it",
                static_cast<int>(operation.kind));
  NVDLA_REQUIRE(source.format == destination.format, "the source has the format {} and the destination {}",
                static_cast<int>(source.format), static_cast<int>(destination.format));
  NVDLA_REQUIRE(source.format <= EmuFormat::Fp16 && source.format != EmuFormat::Int16,
                "the format {} is neither int8 nor fp16", static_cast<int>(source.format));
  NVDLA_REQUIRE(source.width > 0 && source.height > 0 && source.channels > 0, "the source is empty");
  NVDLA_REQUIRE(source.channels == destination.channels, "the source has {} channels and the destination {}",
                source.channels, destination.channels);
  return EmuStep{operation, NVDLA_TRY(placeBuffer(planner, operation, source, Use::Read, "source")),
                 NVDLA_TRY(placeBuffer(planner, operation, destination, Use::Write, "destination"))};
}

void run(const EmuStep &step, const Machine &machine) {
  (step.operation.kind == EmuKind::Power ? power : softmax)(step, machine.memory);
}

} // namespace tenon::nvdla
