// A task as checked steps, one for each layer, in the order in which they run.
#pragma once

#include "nvdla/simulator/Conv.h"
#include "nvdla/simulator/Engines.h"

namespace tenon::nvdla {

/// CONV streams into SDP, and SDP may stream into PDP. Any other step has only `last`.
struct Step {
  std::optional<ConvStep> conv;
  std::optional<SdpStep> sdp;
  std::optional<std::variant<PdpStep, CdpStep, RubikStep, BdmaStep, EmuStep>> last;
  std::vector<Access> accesses;

  /// Null for BDMA.
  const View *result() const;
};

struct PlannedLayer {
  Layer layer;
  Step step;
};

/// These leave a layer's task and what the note says about it to the caller.
Result<std::vector<PlannedLayer>> planTask(Planner &planner, const DlaTask &task);
Result<std::vector<PlannedLayer>> planTask(Planner &planner, const EmuTask &task);

void run(const Step &step, const Machine &machine);

} // namespace tenon::nvdla
