// What the simulator expects of the hardware, for `bench`.
#pragma once

#include "driver/Executable.h"
#include "report/Report.h"

#include <nlohmann/json_fwd.hpp>

namespace tenon::cli {

struct Estimates {
  struct Layer {
    std::vector<std::string> nodes;
    std::string engines;
    uint64_t cycles = 0, bytesRead = 0, bytesWritten = 0, multiplyAdds = 0;
  };

  std::string configuration;
  std::vector<Layer> layers;
  Layer total;
};

/// Nothing unless some of the model runs on the simulator.
Expected<std::optional<Estimates>> estimatesOf(Executable &executable);

nlohmann::ordered_json toJson(const Estimates &estimates, bool byLayer);
std::string describe(const Estimates &estimates, bool byLayer);
void addTo(report::Report &report, const Estimates &estimates);

} // namespace tenon::cli
