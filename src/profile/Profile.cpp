#include "profile/Profile.h"

#include "profile/GpuTiming.h"
#include "profile/StepRecords.h"
#include "profile/Timing.h"

#include <llvm/ADT/Sequence.h>

namespace tenon::profile {
namespace {

using Json = nlohmann::ordered_json;

Expected<StepRecords> recordsOf(const LoadedArtefact &artefact) {
  return readStepRecords(artefact.description().metadata, artefact.description().partitions.size());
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

/// The time of each call of each step, over several runs.
class StepTimes {
public:
  StepTimes(LoadedArtefact &artefact, llvm::ArrayRef<size_t> starts)
      : artefact(artefact), starts(starts), times(starts.back() + 1), engines(starts.back() + 1) {}

  Error measure(double seconds, std::vector<StepProfile> &steps) {
    size_t runs = 0;
    auto run = [&] {
      ++runs;
      return runOnce();
    };
    TENON_CHECK(timeRuns(run, seconds, minRuns).takeError());
    if (!times.back().empty())
      return damagedStepRecords();
    for (auto [step, own, engine] : llvm::zip(steps, times, engines)) {
      llvm::sort(own);
      step.medianMilliseconds = quantile(own, 0.5);
      step.calls = static_cast<int64_t>((own.size() + runs - 1) / runs);
      step.kernel += engine.empty() ? "" : fmt::format(" [{}]", engine);
    }
    return Error::success();
  }

private:
  /// Steps that the record lacks share a place after all the others.
  size_t placeOf(size_t partition, int64_t step) const {
    const size_t place = starts[partition] + step;
    return place < starts[partition + 1] ? place : starts.back();
  }

  Error runOnce() {
    auto onGpu = [&](size_t partition) { return isOnGpu(artefact, partition); };
    const auto partitions = llvm::seq(starts.size() - 1);
    Clock::time_point last;
    if (!llvm::all_of(partitions, onGpu))
      artefact.setObserver([&](int64_t step, void *const *) {
        if (const size_t partition = artefact.observedPartition(); !onGpu(partition))
          times[placeOf(partition, step)].push_back(milliseconds(Clock::now() - last));
        last = Clock::now();
      });
    last = Clock::now();
    Error error = artefact.runBound();
    artefact.setObserver({});
    TENON_CHECK(std::move(error));
    for (const size_t partition : llvm::make_filter_range(partitions, onGpu))
      TENON_CHECK(timeGpuSteps(artefact, partition, [&](int64_t step, double taken, std::string_view engine) {
        times[placeOf(partition, step)].push_back(taken);
        engines[placeOf(partition, step)] = engine;
      }));
    return Error::success();
  }

  LoadedArtefact &artefact;
  llvm::ArrayRef<size_t> starts;
  std::vector<std::vector<double>> times;
  std::vector<std::string> engines;
};

} // namespace

Expected<std::vector<StepProfile>> measureSteps(LoadedArtefact &artefact, double seconds) {
  const auto [records, starts] = TENON_TRY(recordsOf(artefact));
  std::vector<StepProfile> steps;
  for (const Json &record : records)
    steps.push_back({.nodes = record.at("nodes"),
                     .operations = record.at("operations"),
                     .kernel = record.at("kernel"),
                     .resultType = record.at("buffers").back().at("type"),
                     .after = record.value("after", std::vector<int64_t>())});
  TENON_CHECK(StepTimes(artefact, starts).measure(seconds, steps));
  return steps;
}

Expected<Profile> measureProfile(LoadedArtefact &artefact, llvm::ArrayRef<Tensor> inputs, double seconds) {
  Profile profile;
  const bool hasPeak = !TENON_TRY(gpuToTime(artefact));
  auto peak = [&] { return hasPeak ? measurePeak(artefact.threadCount()) : Peak(); };
  // Other work on the machine can only lower a peak, so the better of two is kept.
  profile.peak = TENON_TRY(peak());
  profile.steps = TENON_TRY(measureSteps(artefact, seconds));
  const Peak again = TENON_TRY(peak());
  profile.peak.gigaflops = std::max(profile.peak.gigaflops, again.gigaflops);

  const Json records = TENON_TRY(recordsOf(artefact)).steps;
  const std::vector<int64_t> symbols = symbolValues(artefact.description(), inputs);
  for (auto [number, step] : llvm::enumerate(profile.steps))
    if (const int64_t operations = operationsOf(records[number], symbols);
        operations > 0 && step.medianMilliseconds > 0) {
      step.gigaflops = gigaflopsOf(static_cast<double>(operations), step.medianMilliseconds);
      if (hasPeak)
        step.shareOfPeak = *step.gigaflops / profile.peak.gigaflops;
    }
  return profile;
}

Json describeSteps(const Profile &profile, const LoadedArtefact &artefact) {
  auto orNull = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  // They were read when the profile was measured.
  Json records = llvm::cantFail(recordsOf(artefact)).steps;
  for (const auto [number, step] : llvm::enumerate(profile.steps))
    records[number].update({{"kernel", step.kernel},
                            {"median_ms", step.medianMilliseconds},
                            {"calls", step.calls},
                            {"total_ms", step.totalMilliseconds()},
                            {"gflops", orNull(step.gigaflops)},
                            {"share_of_peak", orNull(step.shareOfPeak)}});
  return records;
}

} // namespace tenon::profile
