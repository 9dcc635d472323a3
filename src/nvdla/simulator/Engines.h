// The engines that go from memory to memory: PDP, CDP, RUBIK, BDMA and the host's emulator.
#pragma once

#include "nvdla/simulator/Planner.h"
#include "nvdla/simulator/Workers.h"

namespace tenon::nvdla {

struct PdpStep {
  PdpDescriptor descriptor;
  View source, destination;
};

struct CdpStep {
  CdpDescriptor descriptor;
  View source, destination;
  Lut lut;
  /// In int8 without the sum of squares, the result for each byte.
  std::vector<uint8_t> results;
};

struct RubikStep {
  RubikDescriptor descriptor;
  View source, destination;
};

struct BdmaStep {
  /// Source and destination.
  std::vector<std::pair<Footprint, Footprint>> transfers;
};

struct EmuStep {
  EmuOperation operation;
  View source, destination;
};

Result<PdpStep> plan(Planner &planner, const PdpOperation &operation);
Result<CdpStep> plan(Planner &planner, const CdpOperation &operation);
Result<RubikStep> plan(Planner &planner, const RubikOperation &operation);
Result<BdmaStep> plan(Planner &planner, const BdmaOperation &operation);
Result<EmuStep> plan(Planner &planner, const EmuOperation &operation);

void run(const PdpStep &step, const Machine &machine);
void run(const CdpStep &step, const Machine &machine);
void run(const RubikStep &step, const Machine &machine);
void run(const BdmaStep &step, const Machine &machine);
void run(const EmuStep &step, const Machine &machine);

} // namespace tenon::nvdla
