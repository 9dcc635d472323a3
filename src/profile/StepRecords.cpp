#include "profile/StepRecords.h"

#include <llvm/ADT/STLExtras.h>

namespace tenon::profile {
namespace {

using Json = nlohmann::ordered_json;

bool hasText(const Json &object, const char *key) { return object.contains(key) && object[key].is_string(); }

template <typename Test>
bool hasList(const Json &object, const char *key, Test suits) {
  return object.contains(key) && object[key].is_array() && llvm::all_of(object[key], suits);
}

bool isWhole(const Json &step, size_t stepCount) {
  const auto isText = [](const Json &entry) { return entry.is_string(); };
  const auto isStep = [&](const Json &entry) { return entry.is_number_unsigned() && entry < stepCount; };
  return hasList(step, "nodes", isText) && hasList(step, "operations", isText) && hasText(step, "kernel") &&
         hasText(step, "cost") &&
         hasList(step, "buffers", [](const Json &buffer) { return hasText(buffer, "type"); }) &&
         !step["buffers"].empty() && (!step.contains("after") || hasList(step, "after", isStep));
}

} // namespace

Error damagedStepRecords() {
  return badInput("the artefact's record of its kernels is damaged; compile the model again");
}

Expected<StepRecords> readStepRecords(std::string_view metadata, size_t partitionCount) {
  const Json all = Json::parse(metadata, nullptr, false);
  StepRecords records;
  for (size_t partition = 0; partition < partitionCount; ++partition) {
    const Json::json_pointer where(fmt::format("/partitions/{}/steps", partition));
    if (!all.is_object() || !all.contains(where) || !all[where].is_array())
      return badInput("the artefact has no record of its kernels to profile");
    for (Json step : all[where]) {
      if (!isWhole(step, all[where].size()))
        return damagedStepRecords();
      if (step.contains("after"))
        for (Json &earlier : step["after"])
          earlier = earlier.get<size_t>() + records.starts.back();
      records.steps.push_back(std::move(step));
    }
    records.starts.push_back(records.steps.size());
  }
  return records;
}

} // namespace tenon::profile
