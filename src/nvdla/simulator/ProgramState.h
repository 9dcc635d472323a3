#pragma once

#include "nvdla/simulator/Ports.h"
#include "nvdla/simulator/Steps.h"

namespace tenon::nvdla {

struct Program::State {
  Loadable loadable;
  SimulatorOptions options; ///< With the configuration filled in.
  std::optional<Note> note;
  MemoryMap map;
  std::vector<Binding> inputBindings, outputBindings;
  std::vector<Port> inputs, outputs;
  std::vector<Layer> layers;
  std::vector<Step> steps; ///< One for each layer.
  /// What a device needs beside the loadable's memories.
  uint64_t streamBytes = 0, bufferBytes = 0, weightBytes = 0;

  Status planTasks();
  Status sizeScratch();
};

} // namespace tenon::nvdla
