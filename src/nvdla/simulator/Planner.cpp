#include "nvdla/simulator/Planner.h"

namespace tenon::nvdla {

Result<uint64_t> Planner::place(int slot, Footprint footprint, uint32_t alignment, Use use,
                                std::string_view role) {
  NVDLA_REQUIRE(slot >= 0 && static_cast<size_t>(slot) < task.addresses.size(),
                "the {} is at slot {}, but the task has {} slots", role, slot, task.addresses.size());
  const Address &address = loadable.addresses[task.addresses[slot]];
  const Memory &memory = loadable.memories[address.memory];
  footprint.start += address.offset;
  NVDLA_REQUIRE(footprint.start % alignment == 0,
                "the {} starts at byte {} of memory {}, and {} needs a multiple of {}", role, footprint.start,
                address.memory, configuration.name, alignment);
  NVDLA_REQUIRE((footprint.lines == 1 || footprint.lineStride % alignment == 0) &&
                    (footprint.surfaces == 1 || footprint.surfaceStride % alignment == 0),
                "the {} has the strides {} and {}, and {} needs multiples of {}", role, footprint.lineStride,
                footprint.surfaceStride, configuration.name, alignment);
  NVDLA_REQUIRE(footprint.end() <= memory.size, "the {} ends at byte {} of memory {}, which has {}", role,
                footprint.end(), address.memory, memory.size);
  if (use == Use::Write) {
    NVDLA_REQUIRE(!footprint.overlapsItself(),
                  "the {} overlaps itself: it has lines of {} bytes, and the strides {} and {} on {}", role,
                  footprint.lineBytes, footprint.lineStride, footprint.surfaceStride, configuration.name);
    NVDLA_REQUIRE(slot != 0, "the {} is at slot 0, which holds the network descriptor", role);
  }
  footprint.start += map.starts[address.memory];
  accesses.push_back({footprint, use, address.memory, role});
  return footprint.start;
}

Result<View> Planner::place(const Cube &cube, View view, uint32_t alignment, Use use, std::string_view role) {
  NVDLA_CHECK(checkKind(cube.kind, role));
  view.start += cube.offset;
  view.start = NVDLA_TRY(place(cube.slot, view.footprint(), alignment, use, role));
  return view;
}

View Planner::features(const Cube &cube, Precision precision) const {
  return {0,
          cube.width,
          cube.height,
          cube.channels,
          precision,
          configuration.channelsPerAtom(precision),
          bytesOf(precision),
          configuration.atomBytes,
          cube.lineStride,
          cube.surfaceStride};
}

Result<View> Planner::placeFeatures(const Cube &cube, Precision precision, Use use, std::string_view role) {
  NVDLA_CHECK(checkSize(cube, role));
  return place(cube, features(cube, precision), configuration.atomBytes, use, role);
}

View Planner::streamed(const Cube &cube, Precision precision) const {
  View view = features(cube, precision);
  view.start = map.size;
  view.lineStride = uint64_t{view.width} * view.pixelStride;
  view.surfaceStride = view.height * view.lineStride;
  return view;
}

Status Planner::checkSize(const Cube &cube, std::string_view role) const {
  for (const uint32_t side : {cube.channels, cube.height, cube.width})
    NVDLA_REQUIRE(side >= 1 && side <= largestSide, "the {} is {}x{}x{}, and each side has to be 1 to {}",
                  role, cube.channels, cube.height, cube.width, largestSide);
  return {};
}

Status Planner::checkKind(MemoryKind kind, std::string_view role) const {
  NVDLA_REQUIRE(kind == MemoryKind::Dram || kind == MemoryKind::Sram,
                "the {} has to be in memory, but has the kind {}", role, static_cast<int>(kind));
  NVDLA_REQUIRE(kind == MemoryKind::Dram || configuration.hasSram, "the {} is in SRAM, which {} lacks", role,
                configuration.name);
  return {};
}

Status Planner::checkPrecision(Precision precision) const {
  NVDLA_CHECK(checkRange("the precision", static_cast<int>(precision), 0, 2));
  NVDLA_REQUIRE(configuration.supports(precision), "it works in {}, and {} has only int8", nameOf(precision),
                configuration.name);
  return {};
}

Result<Lut> Planner::lut(int index) const {
  NVDLA_REQUIRE(index >= 0 && static_cast<size_t>(index) < luts.size(),
                "it needs a LUT, and names number {} of {}", index, luts.size());
  const Lut &table = luts[index];
  for (const LutTable priority : {table.hybridPriority, table.underflowPriority, table.overflowPriority})
    NVDLA_CHECK(checkRange("a priority of the LUT", static_cast<int>(priority), 0, 1));
  NVDLA_CHECK(checkRange("the LUT's method", static_cast<int>(table.leMethod), 0, 1));
  return table;
}

Status checkRange(std::string_view what, int64_t value, int64_t low, int64_t high) {
  NVDLA_REQUIRE(value >= low && value <= high, "{} is {}, outside {} to {}", what, value, low, high);
  return {};
}

Status checkConverter(std::string_view what, const Converter &converter, int offsetBits, int largestShift) {
  const int64_t limit = int64_t{1} << (offsetBits - 1);
  // The register takes the low bits, so a negative offset may be written either way.
  NVDLA_REQUIRE(converter.offset >= -limit && converter.offset < 2 * limit,
                "the offset {} of {} does not fit its {} bits", converter.offset, what, offsetBits);
  NVDLA_REQUIRE(converter.truncate <= largestShift, "{} shifts by {}, more than {}", what, converter.truncate,
                largestShift);
  return {};
}

} // namespace tenon::nvdla
