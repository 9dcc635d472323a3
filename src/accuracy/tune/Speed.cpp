#include "accuracy/tune/Speed.h"

#include "approximate/Knobs.h"
#include "profile/Profile.h"
#include "profile/Timing.h"

namespace tenon::tune {
namespace {

constexpr int turns = 11;
constexpr double secondsPerTurn = 0.02, secondsOfProfile = 0.2;

Expected<double> timeOneTurn(LoadedArtefact &artefact) {
  const std::vector<double> times =
      TENON_TRY(profile::timeRuns([&] { return artefact.runBound(); }, secondsPerTurn, profile::minRuns));
  constexpr double oneNanosecond = 1e-6;
  return std::max(profile::quantile(times, 0.5), oneNanosecond);
}

Expected<double> medianOfTurns(llvm::function_ref<Expected<double>()> turn) {
  std::vector<double> values(turns);
  for (double &value : values)
    value = TENON_TRY(turn());
  llvm::sort(values);
  return profile::quantile(values, 0.5);
}

/// Each layer's share of the artefact's own time. A step that is part of several layers is split evenly.
Expected<std::vector<double>> sharesOfTime(LoadedArtefact &artefact, llvm::ArrayRef<TunableLayer> layers) {
  const std::vector<profile::StepProfile> steps =
      TENON_TRY(profile::measureSteps(artefact, secondsOfProfile));
  double total = std::numeric_limits<double>::min();
  for (const profile::StepProfile &step : steps)
    total += step.totalMilliseconds();
  std::vector<double> shares(layers.size());
  for (const profile::StepProfile &step : steps) {
    std::vector<size_t> owners;
    for (const auto [place, layer] : llvm::enumerate(layers))
      if (llvm::is_contained(step.nodes, layer.node))
        owners.push_back(place);
    for (const size_t owner : owners)
      shares[owner] += step.totalMilliseconds() / total / static_cast<double>(owners.size());
  }
  return shares;
}

/// HPVM's factors. It has none for bf16 and int8, so those follow the width of the type likewise.
double modelledGain(const Knobs &knobs) {
  constexpr double ofSixteenBits = 1.5, ofEightBits = 3;
  double gain = 1;
  if (knobs.precision != Precision::Fp32)
    gain = knobs.precision == Precision::Int8 ? ofEightBits : ofSixteenBits;
  if (const std::optional<Skipping> skipping = skippingNumbered(knobs.skipping))
    gain *= static_cast<double>(skipping->period) / static_cast<double>(skipping->period - 1);
  return gain;
}

} // namespace

Expected<double> measureMilliseconds(LoadedArtefact &artefact, llvm::ArrayRef<Tensor> inputs) {
  TENON_CHECK(artefact.bind(inputs));
  return medianOfTurns([&] { return timeOneTurn(artefact); });
}

Expected<Speed> measureSpeed(LoadedArtefact &fp32, LoadedArtefact &candidate, llvm::ArrayRef<Tensor> inputs,
                             llvm::ArrayRef<TunableLayer> layers) {
  TENON_CHECK(fp32.bind(inputs));
  TENON_CHECK(candidate.bind(inputs));
  auto ratio = [&]() -> Expected<double> {
    const double exact = TENON_TRY(timeOneTurn(fp32));
    return exact / TENON_TRY(timeOneTurn(candidate));
  };
  Speed speed;
  if (&candidate != &fp32)
    speed.speedup = TENON_TRY(medianOfTurns(ratio));
  speed.layerTimes = TENON_TRY(sharesOfTime(candidate, layers));
  for (double &time : speed.layerTimes)
    time /= speed.speedup;
  return speed;
}

Speed modelSpeed(const Setting &setting, llvm::ArrayRef<TunableLayer> layers) {
  double exact = 0, approximate = 0;
  Speed speed;
  for (const auto [knobs, layer] : llvm::zip(setting, layers)) {
    const double operations = std::max(layer.operations, 1.0);
    exact += operations;
    approximate += speed.layerTimes.emplace_back(operations / modelledGain(knobs));
  }
  for (double &time : speed.layerTimes)
    time /= exact;
  speed.speedup = exact / approximate;
  return speed;
}

} // namespace tenon::tune
