#include "profile/Profile.h"

#include "profile/Timing.h"

#include <nlohmann/json.hpp>

namespace tenon::profile {
namespace {

using Json = nlohmann::ordered_json;

/// Not an array if the artefact has no such record.
Json recordedSteps(const LoadedArtefact &artefact) {
  const Json metadata = Json::parse(artefact.description().metadata, nullptr, false);
  const Json::json_pointer where("/partitions/0/steps");
  return metadata.is_object() && metadata.contains(where) ? metadata[where] : Json();
}

std::vector<int64_t> symbolValues(const ArtefactDescription &description, llvm::ArrayRef<Tensor> inputs) {
  std::vector<int64_t> values(description.symbolNames.size());
  for (const auto [info, input] : llvm::zip(description.inputs, inputs))
    for (const auto [dim, extent] : llvm::zip(info.shape, input.shape()))
      if (const std::optional<int64_t> symbol = dim.asSymbol(); symbol && *symbol < std::ssize(values))
        values[*symbol] = extent;
  return values;
}

/// 0 if it depends on the data.
int64_t operationsOf(const Json &record, llvm::ArrayRef<int64_t> symbols) {
  const std::optional<Dim> cost = Dim::parse(record.at("cost").get<std::string>());
  return cost && cost->symbolCount() <= std::ssize(symbols) ? cost->evaluate(symbols) : 0;
}

Error timeSteps(LoadedArtefact &artefact, double seconds, std::vector<StepProfile> &steps) {
  std::vector<std::vector<double>> times(steps.size());
  Clock::time_point last;
  artefact.setObserver([&](int64_t step, void *const *) {
    times[step].push_back(milliseconds(Clock::now() - last));
    last = Clock::now();
  });
  size_t runs = 0;
  auto run = [&] {
    ++runs;
    last = Clock::now();
    return artefact.runBound();
  };
  Error error = timeRuns(run, seconds, minRuns).takeError();
  artefact.setObserver({});
  for (auto [step, own] : llvm::zip(steps, times)) {
    llvm::sort(own);
    step.medianMilliseconds = quantile(own, 0.5);
    step.calls = static_cast<int64_t>((own.size() + runs - 1) / runs);
  }
  return error;
}

} // namespace

Expected<std::vector<StepProfile>> measureSteps(LoadedArtefact &artefact, double seconds) {
  const Json records = recordedSteps(artefact);
  if (!records.is_array())
    return badInput("the artefact has no record of its kernels to profile");
  std::vector<StepProfile> steps;
  for (const Json &record : records)
    steps.push_back({.nodes = record.at("nodes"),
                     .operations = record.at("operations"),
                     .kernel = record.at("kernel"),
                     .resultType = record.at("buffers").back().at("type"),
                     .after = record.value("after", std::vector<int64_t>())});
  TENON_CHECK(timeSteps(artefact, seconds, steps));
  return steps;
}

Expected<Profile> measureProfile(LoadedArtefact &artefact, llvm::ArrayRef<Tensor> inputs, double seconds) {
  Profile profile;
  // Other work on the machine can only lower a peak, so the better of two is kept.
  profile.peak = TENON_TRY(measurePeak(artefact.threadCount()));
  profile.steps = TENON_TRY(measureSteps(artefact, seconds));
  const Peak again = TENON_TRY(measurePeak(artefact.threadCount()));
  profile.peak.gigaflops = std::max(profile.peak.gigaflops, again.gigaflops);

  const Json records = recordedSteps(artefact);
  const std::vector<int64_t> symbols = symbolValues(artefact.description(), inputs);
  for (auto [number, step] : llvm::enumerate(profile.steps))
    if (const int64_t operations = operationsOf(records[number], symbols);
        operations > 0 && step.medianMilliseconds > 0) {
      step.gigaflops = gigaflopsOf(static_cast<double>(operations), step.medianMilliseconds);
      step.shareOfPeak = *step.gigaflops / profile.peak.gigaflops;
    }
  return profile;
}

Json describeSteps(const Profile &profile, const LoadedArtefact &artefact) {
  auto orNull = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  Json records = recordedSteps(artefact);
  for (const auto [number, step] : llvm::enumerate(profile.steps))
    records[number].update({{"median_ms", step.medianMilliseconds},
                            {"calls", step.calls},
                            {"total_ms", step.totalMilliseconds()},
                            {"gflops", orNull(step.gigaflops)},
                            {"share_of_peak", orNull(step.shareOfPeak)}});
  return records;
}

} // namespace tenon::profile
