// What a network is compiled for, and the limits that every configuration shares.
#pragma once

#include "nvdla/format/Configuration.h"

#include <algorithm>

namespace tenon::nvdla::compiler {

/// Of a cube's width, height and channels.
inline constexpr int64_t maxExtent = 8192;
inline constexpr int64_t maxKernel = 32, maxDilation = 32, maxStride = 8, maxPoolWindow = 8;
inline constexpr int64_t imageComponents = 4;
inline constexpr double maxHalf = 65504;

constexpr int64_t divideUp(int64_t value, int64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr int64_t roundUp(int64_t value, int64_t unit) { return divideUp(value, unit) * unit; }

struct Hardware {
  Configuration configuration;
  Precision precision = Precision::Int8;
  bool scalesPerFilter = true;

  bool isInt8() const { return precision == Precision::Int8; }
  int64_t elementBytes() const { return bytesOf(precision); }
  int64_t atomBytes() const { return configuration.atomBytes; }
  /// The channels in an atom. One channel can start a cube only if it starts an atom.
  int64_t lanes() const { return configuration.channelsPerAtom(precision); }
};

/// The bits of the nearest finite fp16 number.
inline int16_t halfBits(double value) {
  return std::bit_cast<int16_t>(static_cast<_Float16>(std::clamp(value, -maxHalf, maxHalf)));
}

} // namespace tenon::nvdla::compiler
