#include "accuracy/tune/Search.h"

#include <set>

namespace tenon::tune {
namespace {

constexpr int maxTrialsPerClimb = 6;
/// Each check makes the held-out samples a little less unseen.
constexpr int maxHeldOutChecks = 3;
/// A smaller gain is within the noise of timing.
constexpr double leastSpeedup = 1.02;
/// This much less disturbance halves the noise in the margins.
constexpr double disturbanceStep = 4;

class Search {
public:
  Search(Laboratory &laboratory, double maxLoss)
      : laboratory(laboratory), subject(laboratory.subject()), maxLoss(maxLoss) {}

  Expected<SearchResult> run(const KnobSet &allowed, llvm::ArrayRef<Setting> given) {
    margins = TENON_TRY(laboratory.fp32Margins(Samples::Search));
    TENON_CHECK(tryOut(subject.fp32()).takeError());
    for (const Setting &setting : given)
      TENON_CHECK(tryOut(setting).takeError());
    const std::vector<Precision> bases = TENON_TRY(tryWholeModel(allowed.precisions));
    ladder = buildLadder(TENON_TRY(findChoices(laboratory, allowed, bases)));
    TENON_CHECK(tryNeighbours(TENON_TRY(climb())));
    TENON_CHECK(choose());
    findParetoSet();
    for (const size_t place : result.paretoSet)
      TENON_CHECK(checkHeldOut(result.trials[place]));
    return std::move(result);
  }

private:
  bool isAcceptable(const Damage &damage) const {
    return damage.cautiousLoss() <= maxLoss && damage.disturbance <= maxDisturbance;
  }

  Expected<Trial> tryOut(const Setting &setting, std::optional<Damage> predicted = std::nullopt) {
    for (const Trial &trial : result.trials)
      if (trial.setting == setting)
        return trial;
    const double speedup = TENON_TRY(laboratory.speedOf(setting)).speedup;
    const Damage damage = TENON_TRY(laboratory.damageOf(setting, Samples::Search));
    result.trials.push_back({setting, speedup, damage, predicted});
    return result.trials.back();
  }

  /// Returns the precisions with which skipping could beat these trials.
  Expected<std::vector<Precision>> tryWholeModel(llvm::ArrayRef<Precision> precisions) {
    Trial fastest = result.trials.front();
    Precision best = Precision::Fp32;
    for (const Precision precision : precisions) {
      Trial trial = TENON_TRY(tryOut(subject.everywhere({precision})));
      if (trial.speedup > std::max(fastest.speedup, leastSpeedup)) {
        fastest = std::move(trial);
        best = precision;
      }
    }
    if (best == Precision::Fp32 || isAcceptable(fastest.damage))
      return std::vector{best};
    return std::vector{best, Precision::Fp32};
  }

  Damage predict(size_t rung) const { return predictDamage(margins, correction * ladder[rung].disturbance); }

  /// Layers do not disturb independently, so each trial corrects the predictions that follow.
  Expected<Damage> tryRung(size_t rung) {
    const Damage damage = TENON_TRY(tryOut(ladder[rung].setting, predict(rung))).damage;
    if (ladder[rung].disturbance > 0 && damage.disturbance > 0)
      correction = damage.disturbance / ladder[rung].disturbance;
    return damage;
  }

  /// The rung to try next, strictly between one that is acceptable and one that is not.
  size_t guessBetween(size_t good, size_t bad) const {
    size_t guess = good + 1;
    while (guess + 1 < ladder.size() && guess < bad && isAcceptable(predict(guess + 1)))
      ++guess;
    // The prediction has proved too hopeful.
    return guess < bad ? guess : (good + bad) / 2;
  }

  /// Returns the highest rung that proved acceptable.
  Expected<size_t> climb() {
    size_t good = 0, bad = ladder.size();
    for (int trial = 0; trial < maxTrialsPerClimb && good + 1 < bad; ++trial) {
      const size_t rung = guessBetween(good, bad);
      (isAcceptable(TENON_TRY(tryRung(rung))) ? good : bad) = rung;
    }
    return good;
  }

  /// Gives the Pareto set a safer point and a bolder one.
  Error tryNeighbours(size_t rung) {
    size_t safer = rung, bolder = std::min(rung + 1, ladder.size() - 1);
    while (safer > 0 && ladder[safer].disturbance > ladder[rung].disturbance / disturbanceStep)
      --safer;
    while (bolder + 1 < ladder.size() &&
           ladder[bolder + 1].disturbance <= ladder[rung].disturbance * disturbanceStep)
      ++bolder;
    TENON_CHECK(tryRung(safer).takeError());
    return tryRung(bolder).takeError();
  }

  /// Of those that pass and are about as fast as any, the least disturbed.
  size_t bestAcceptable() const {
    const std::vector<Trial> &trials = result.trials;
    auto passes = [&](const Trial &trial) { return !trial.rejected && isAcceptable(trial.damage); };
    double fastest = 1;
    for (const Trial &trial : llvm::make_filter_range(trials, passes))
      fastest = std::max(fastest, trial.speedup);
    std::optional<size_t> best;
    for (const auto [place, trial] : llvm::enumerate(trials))
      if ((place == 0 || passes(trial)) && trial.speedup * leastSpeedup >= fastest &&
          (!best || trial.damage.disturbance < trials[*best].damage.disturbance))
        best = place;
    return best.value_or(0);
  }

  /// The best of many quick timings is likely to have been lucky, so it is timed again.
  Expected<size_t> confirmedBest() {
    size_t best = bestAcceptable();
    for (; best != 0 && confirmed.insert(best).second; best = bestAcceptable()) {
      Trial &trial = result.trials[best];
      trial.speedup = TENON_TRY(laboratory.speedOf(trial.setting, Timing::Careful)).speedup;
    }
    return best;
  }

  Error checkHeldOut(Trial &trial) {
    trial.heldOut = TENON_TRY(laboratory.damageOf(trial.setting, Samples::HeldOut));
    return Error::success();
  }

  /// Leaves fp32 chosen if nothing else passes.
  Error choose() {
    for (int check = 0; check < maxHeldOutChecks; ++check) {
      if (check > 0)
        TENON_CHECK(climb().takeError());
      const size_t best = TENON_TRY(confirmedBest());
      Trial &trial = result.trials[best];
      TENON_CHECK(checkHeldOut(trial));
      if (trial.heldOut->loss() <= maxLoss) {
        result.chosen = best;
        break;
      }
      // The search's samples flattered it, and would flatter a similar setting too.
      trial.rejected = true;
      maxDisturbance = trial.damage.disturbance / disturbanceStep;
    }
    return Error::success();
  }

  void findParetoSet() {
    const std::vector<Trial> &trials = result.trials;
    auto isBeaten = [&](const Trial &trial) {
      return llvm::any_of(trials, [&](const Trial &other) {
        return !other.rejected && other.speedup > trial.speedup && other.damage.loss() <= trial.damage.loss();
      });
    };
    for (const auto [place, trial] : llvm::enumerate(trials))
      if (place == 0 || place == result.chosen ||
          (!trial.rejected && trial.speedup > leastSpeedup && !isBeaten(trial)))
        result.paretoSet.push_back(place);
    llvm::stable_sort(result.paretoSet,
                      [&](size_t a, size_t b) { return trials[a].speedup < trials[b].speedup; });
  }

  Laboratory &laboratory;
  const Subject &subject;
  double maxLoss;
  double maxDisturbance = std::numeric_limits<double>::infinity();
  std::vector<double> margins;
  std::vector<Rung> ladder;
  double correction = 1;
  SearchResult result;
  std::set<size_t> confirmed;
};

} // namespace

Expected<SearchResult> search(Laboratory &laboratory, const KnobSet &allowed, double maxLoss,
                              llvm::ArrayRef<Setting> given) {
  return Search(laboratory, maxLoss).run(allowed, given);
}

} // namespace tenon::tune
