// What an artefact's metadata says of the steps of its schedule.
#pragma once

#include "support/Error.h"

#include <nlohmann/json.hpp>

namespace tenon::profile {

struct StepRecords {
  /// Of all the partitions, numbered through. Each has `nodes`, `operations`, `kernel`, `cost` and at least
  /// one buffer with a `type`, and may have `after`.
  nlohmann::ordered_json steps = nlohmann::ordered_json::array();
  /// The number of each partition's first, and then of all.
  std::vector<size_t> starts{0};
};

Expected<StepRecords> readStepRecords(std::string_view metadata, size_t partitionCount);

Error damagedStepRecords();

} // namespace tenon::profile
