// RUBIK and BDMA, which move data and change none of it.
#include "nvdla/simulator/Arithmetic.h"
#include "nvdla/simulator/Engines.h"

namespace tenon::nvdla {
namespace {

/// One plane for each channel. Lines move as whole atoms.
Result<View> placePlanes(Planner &planner, const Cube &cube, const Cube &size, Precision precision, Use use,
                         std::string_view role) {
  const uint32_t bytes = bytesOf(precision), atom = planner.configuration.atomBytes;
  const auto paddedWidth = static_cast<uint32_t>(roundUp(size.width, atom / bytes));
  View view{0, paddedWidth, size.height, size.channels,   precision,
            1, bytes,       bytes,       cube.lineStride, cube.planeStride};
  NVDLA_REQUIRE(cube.planeStride != 0, "the {} is planar, but has no plane stride", role);
  view = NVDLA_TRY(planner.place(cube, view, atom, use, role));
  view.width = size.width;
  return view;
}

/// The source's surfaces are the phases, row by row, each with all the surfaces of the destination.
void contract(const RubikStep &step, uint8_t *memory, uint32_t surface) {
  const View &from = step.source, &to = step.destination;
  const uint32_t strideX = step.descriptor.strideX, strideY = step.descriptor.strideY;
  for (uint32_t y = 0; y < to.height; ++y)
    for (uint32_t x = 0; x < to.width; ++x) {
      const uint32_t phase = y % strideY * strideX + x % strideX;
      std::memcpy(memory + to.at(surface * to.atomChannels, y, x),
                  memory +
                      from.at((phase * to.surfaces() + surface) * to.atomChannels, y / strideY, x / strideX),
                  to.pixelStride);
    }
}

void copyChannel(const RubikStep &step, uint8_t *memory, uint32_t channel) {
  const View &from = step.source, &to = step.destination;
  for (uint32_t y = 0; y < to.height; ++y)
    for (uint32_t x = 0; x < to.width; ++x)
      if (channel < from.channels)
        std::memcpy(memory + to.at(channel, y, x), memory + from.at(channel, y, x), to.elementStride);
      else
        std::memset(memory + to.at(channel, y, x), 0, to.elementStride);
}

} // namespace

Result<RubikStep> plan(Planner &planner, const RubikOperation &operation) {
  const RubikDescriptor &d = operation.descriptor;
  NVDLA_REQUIRE(planner.configuration.hasRubik, "{} does not have this engine", planner.configuration.name);
  NVDLA_CHECK(planner.checkPrecision(d.precision));
  NVDLA_CHECK(checkRange("the mode", static_cast<int>(d.mode), 0, 2));
  const Cube &source = operation.surface.source;
  Cube destination = operation.surface.destination;
  NVDLA_CHECK(planner.checkSize(source, "source"));
  RubikStep step{d};
  step.source = NVDLA_TRY(d.mode == RubikMode::Merge
                              ? placePlanes(planner, source, source, d.precision, Use::Read, "source")
                              : planner.placeFeatures(source, d.precision, Use::Read, "source"));
  // The destination's width and height follow from the source's.
  destination.width = source.width;
  destination.height = source.height;
  if (d.mode == RubikMode::Contract) {
    NVDLA_CHECK(checkRange("the stride in width", d.strideX, 1, 32));
    NVDLA_CHECK(checkRange("the stride in height", d.strideY, 1, 32));
    const uint64_t needed = ceilDiv(destination.channels, step.source.atomChannels) * d.strideX * d.strideY;
    NVDLA_REQUIRE(step.source.surfaces() == needed,
                  "{}x{} phases of {} channels take {} surfaces, but the source has {}", d.strideY, d.strideX,
                  destination.channels, needed, step.source.surfaces());
    destination.width = static_cast<uint16_t>(std::min(source.width * d.strideX, UINT16_MAX));
    destination.height = static_cast<uint16_t>(std::min(source.height * d.strideY, UINT16_MAX));
  } else {
    NVDLA_REQUIRE(source.channels == destination.channels,
                  "the source has {} channels and the destination {}", source.channels, destination.channels);
  }
  step.destination =
      NVDLA_TRY(d.mode == RubikMode::Split
                    ? placePlanes(planner, destination, source, d.precision, Use::Write, "destination")
                    : planner.placeFeatures(destination, d.precision, Use::Write, "destination"));
  return step;
}

void run(const RubikStep &step, const Machine &machine) {
  const bool contracts = step.descriptor.mode == RubikMode::Contract;
  const size_t count = contracts ? step.destination.surfaces() : step.destination.storedChannels();
  machine.workers.forEach(count, count * step.destination.pixels() * 32, [&](size_t index) {
    (contracts ? contract : copyChannel)(step, machine.memory, index);
  });
}

Result<BdmaStep> plan(Planner &planner, const BdmaOperation &operation) {
  const BdmaSurface &s = operation.surface;
  NVDLA_REQUIRE(planner.configuration.hasBdma, "{} does not have this engine", planner.configuration.name);
  NVDLA_CHECK(
      checkRange("the number of transfers", s.transferCount, 0, static_cast<int64_t>(s.transfers.size())));
  NVDLA_CHECK(planner.checkKind(static_cast<MemoryKind>(s.sourceKind), "source"));
  NVDLA_CHECK(planner.checkKind(static_cast<MemoryKind>(s.destinationKind), "destination"));
  BdmaStep step;
  for (const BdmaTransfer &t : std::span(s.transfers).first(s.transferCount)) {
    NVDLA_CHECK(checkRange("the number of lines", t.lines, 1, 8192));
    NVDLA_CHECK(checkRange("the number of surfaces", t.surfaces, 1, 8192));
    NVDLA_CHECK(checkRange("the size of a line", t.lineSize, 32, int64_t{32} * 8192));
    NVDLA_REQUIRE(t.lineSize % 32 == 0, "a line has {} bytes, and BDMA moves multiples of 32", t.lineSize);
    Footprint from{0, t.lineSize, t.lines, t.sourceLineStride, t.surfaces, t.sourceSurfaceStride};
    Footprint to{0, t.lineSize, t.lines, t.destinationLineStride, t.surfaces, t.destinationSurfaceStride};
    for (const Footprint &f : {from, to})
      NVDLA_REQUIRE(f.lineStride >= f.lineBytes && f.surfaceStride >= f.lineStride * f.lines,
                    "the strides {} and {} are too small for {} lines of {} bytes", f.lineStride,
                    f.surfaceStride, f.lines, f.lineBytes);
    from.start = NVDLA_TRY(planner.place(t.sourceSlot, from, 32, Use::Read, "source"));
    to.start = NVDLA_TRY(planner.place(t.destinationSlot, to, 32, Use::Write, "destination"));
    step.transfers.emplace_back(from, to);
  }
  return step;
}

void run(const BdmaStep &step, const Machine &machine) {
  for (const auto &[from, to] : step.transfers)
    for (uint64_t surface = 0; surface < from.surfaces; ++surface)
      for (uint64_t line = 0; line < from.lines; ++line)
        std::memmove(machine.memory + to.start + surface * to.surfaceStride + line * to.lineStride,
                     machine.memory + from.start + surface * from.surfaceStride + line * from.lineStride,
                     from.lineBytes);
}

} // namespace tenon::nvdla
