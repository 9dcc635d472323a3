// The three builds of the hardware.
#pragma once

#include "nvdla/format/Descriptors.h"

#include <string_view>

namespace tenon::nvdla {

struct Configuration {
  std::string_view name;
  uint32_t atomicC;                           ///< Input channels that one cycle multiplies.
  uint32_t atomicKInt8;                       ///< Kernels that one cycle serves. See `atomicK`.
  uint32_t atomBytes;                         ///< The unit of feature data in memory.
  uint32_t banks, entriesPerBank, entryBytes; ///< The convolution buffer.
  bool has16Bit;                              ///< int16 and fp16.
  bool hasYStage;                             ///< SDP's third stage and its table.
  bool hasBdma, hasRubik, hasWinograd, hasCompression, hasBatchMode, hasSram;

  constexpr uint32_t atomicK(Precision precision) const { return atomicKInt8 / bytesOf(precision); }
  constexpr uint32_t channelsPerAtom(Precision precision) const { return atomBytes / bytesOf(precision); }
  constexpr uint32_t bankBytes() const { return entriesPerBank * entryBytes; }
  constexpr bool supports(Precision precision) const { return precision == Precision::Int8 || has16Bit; }
};

// clang-format off
inline constexpr Configuration
    nvFull  = {"nv_full",  64, 32, 32, 16, 256, 128, true,  true,  true,  true,  true,  true,  true,  true},
    nvLarge = {"nv_large", 64, 32, 32, 16, 512, 64,  false, true,  false, false, false, false, false, true},
    nvSmall = {"nv_small", 8,  8,  8,  32, 512, 8,   false, false, false, false, false, false, false, false};
// clang-format on

inline constexpr std::array<const Configuration *, 3> configurations = {&nvFull, &nvLarge, &nvSmall};

/// Null for an unknown name.
constexpr const Configuration *findConfiguration(std::string_view name) {
  for (const Configuration *configuration : configurations)
    if (configuration->name == name)
      return configuration;
  return nullptr;
}

} // namespace tenon::nvdla
