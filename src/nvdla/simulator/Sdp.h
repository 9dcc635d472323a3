// SDP, the engine for single values: three stages of arithmetic, a table and a converter.
#pragma once

#include "nvdla/simulator/Planner.h"
#include "nvdla/simulator/Workers.h"

namespace tenon::nvdla {

struct StageStep {
  SdpStage stage;
  bool usesAlu = false, usesMultiplier = false;
  /// Operands in memory. With both units in use, each element is a pair, the ALU's value first.
  std::optional<View> operands;
};

struct SdpStep {
  SdpDescriptor descriptor;
  std::optional<View> source; ///< Absent when CONV streams in.
  View destination;           ///< Of the first item of a batch.
  std::array<StageStep, 3> stages;
  std::optional<Lut> lut;
  uint32_t processedChannels = 0; ///< The filler in the last atom goes through SDP as well.

  bool isFloat() const { return descriptor.sourcePrecision == Precision::Fp16; }
};

/// The unit of SDP's work: eight channels, which always share an atom, of consecutive pixels.
struct Tile {
  static constexpr uint32_t lanes = 8, capacity = 48;

  uint32_t item, channel, firstPixel, pixels;
  /// By pixel, then lane. A step uses one of the two.
  std::array<int32_t, size_t{capacity} * lanes> integers;
  std::array<float, size_t{capacity} * lanes> floats;
};

Result<SdpStep> planSdp(Planner &planner, const SdpOperation &operation);

/// Takes a tile of input through the stages, and stores it.
void finishTile(const SdpStep &step, Tile &tile, const Machine &machine);

/// Runs a step whose source is in memory.
void run(const SdpStep &step, const Machine &machine);

} // namespace tenon::nvdla
