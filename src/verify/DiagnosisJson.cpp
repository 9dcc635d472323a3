#include "verify/DiagnosisJson.h"

#include <nlohmann/json.hpp>

namespace tenon {
namespace {

using Json = nlohmann::ordered_json;

Json toJson(const std::string &name, const compare::Comparison &result) {
  Json object{{"name", name},
              {"passed", result.passed},
              {"compared", result.compared},
              {"mismatches", result.mismatches},
              {"max_absolute_error", result.maxAbsoluteError},
              {"max_relative_error", result.maxRelativeError},
              {"rms_relative_error", result.rmsRelativeError},
              {"summary", result.describe()}};
  if (result.worst)
    object["worst"] = {{"position", result.worst->position},
                       {"actual", result.worst->actual},
                       {"expected", result.worst->expected},
                       {"allowed", result.worst->allowed}};
  return object;
}

Json toJson(const StepCheck &step) {
  return {{"nodes", step.nodes},
          {"operations", step.operations},
          {"generator", step.generator},
          {"result_type", step.resultType},
          {"after", step.after},
          {"passed", step.passed},
          {"share_of_bound", step.shareOfBound},
          {"max_absolute_error", step.maxAbsoluteError},
          {"accumulated_error", step.accumulatedError},
          {"seconds", step.seconds},
          {"runs", step.runs}};
}

} // namespace

Json toJson(const Cause &cause) {
  return {{"part", nameOf(cause.part)},
          {"kind", nameOf(cause.kind)},
          {"name", cause.name},
          {"nodes", cause.nodes},
          {"step", cause.step ? Json(*cause.step) : Json()},
          {"tensor", cause.tensor.empty() ? Json() : toJson(cause.tensor, cause.comparison)},
          {"explanation", cause.explanation}};
}

Json toJson(const Diagnosis &diagnosis) {
  Json outputs = Json::array(), passes = Json::array(), steps = Json::array();
  for (size_t number = 0; number < diagnosis.outputs.size(); ++number)
    outputs.push_back(toJson(diagnosis.outputNames[number], diagnosis.outputs[number]));
  for (size_t number = 0; number < diagnosis.fromExact.size(); ++number) {
    const compare::Comparison &distance = diagnosis.fromExact[number];
    outputs[number]["from_exact"] = {{"max_absolute_error", distance.maxAbsoluteError},
                                     {"max_relative_error", distance.maxRelativeError},
                                     {"rms_relative_error", distance.rmsRelativeError}};
  }
  for (const PassCheck &pass : diagnosis.passes)
    passes.push_back(
        {{"name", pass.name}, {"passed", pass.passed}, {"rms_relative_error", pass.rmsRelativeError}});
  for (const StepCheck &step : diagnosis.steps)
    steps.push_back(toJson(step));
  return {{"passed", diagnosis.passed},
          {"reason", diagnosis.reason},
          {"outputs", outputs},
          {"cause", diagnosis.cause ? toJson(*diagnosis.cause) : Json()},
          {"notes", diagnosis.notes},
          {"passes", passes},
          {"steps", steps}};
}

} // namespace tenon
