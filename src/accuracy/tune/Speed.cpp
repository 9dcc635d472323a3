#include "accuracy/tune/Speed.h"

#include "approximate/Knobs.h"
#include "profile/Profile.h"
#include "profile/Timing.h"

namespace tenon::tune {
namespace {

constexpr int quickTurns = 10, carefulTurns = 50;
constexpr double secondsPerTurn = 0.02, secondsOfProfile = 0.2;

/// The time of a run of each. Other work on the machine only ever adds time, and adds more to a long run than
/// to a short one, so a median would flatter the faster program. One of the fastest runs does not.
Expected<std::vector<double>> timeInTurns(llvm::ArrayRef<LoadedArtefact *> artefacts,
                                          llvm::ArrayRef<Tensor> inputs, int turns) {
  std::vector<std::vector<double>> runs(artefacts.size());
  for (LoadedArtefact *artefact : artefacts)
    TENON_CHECK(artefact->bind(inputs));
  for (int turn = 0; turn < turns; ++turn)
    for (size_t place = 0; place < artefacts.size(); ++place) {
      auto run = [&] { return artefacts[place]->runBound(); };
      llvm::append_range(runs[place], TENON_TRY(profile::timeRuns(run, secondsPerTurn, profile::minRuns)));
    }
  constexpr double nearTheFastest = 0.02, oneNanosecond = 1e-6;
  std::vector<double> times;
  for (std::vector<double> &own : runs) {
    llvm::sort(own);
    times.push_back(std::max(profile::quantile(own, nearTheFastest), oneNanosecond));
  }
  return times;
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
  return TENON_TRY(timeInTurns({&artefact}, inputs, quickTurns)).front();
}

Expected<Speed> measureSpeed(LoadedArtefact &fp32, LoadedArtefact &candidate, llvm::ArrayRef<Tensor> inputs,
                             llvm::ArrayRef<TunableLayer> layers, Timing timing) {
  const std::vector<double> times = TENON_TRY(
      timeInTurns({&fp32, &candidate}, inputs, timing == Timing::Quick ? quickTurns : carefulTurns));
  Speed speed{&candidate == &fp32 ? 1 : times.front() / times.back(),
              TENON_TRY(sharesOfTime(candidate, layers))};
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
