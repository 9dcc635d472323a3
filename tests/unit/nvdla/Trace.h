// Maps one of NVIDIA's register traces to the descriptors from which the firmware would write those
// registers.
#pragma once

#include "unit/nvdla/Sketch.h"

#include <filesystem>

namespace tenon::nvdla {

struct Trace {
  Sketch sketch;
  bool usesYStage = false;
  /// The bytes to check.
  size_t memory = 0, offset = 0, size = 0;
  /// What they should be: a trace records either.
  uint32_t crc = 0;
  std::vector<uint8_t> expected;
};

Trace readTrace(const std::filesystem::path &folder, const Configuration &hardware);

uint32_t crc32Of(std::span<const uint8_t> bytes);

} // namespace tenon::nvdla
