#include "accuracy/tune/Margins.h"

#include <llvm/ADT/Sequence.h>

#include <cmath>
#include <numeric>

namespace tenon::tune {
namespace {

/// An infinite margin, or a NaN, counts as the widest.
constexpr double narrowestMargin = 1e-30, widestMargin = 1e30;

std::span<const float> scoresOf(const Evaluation &evaluation, int64_t sample) {
  return evaluation.scores->elements<float>().subspan(sample * evaluation.classCount, evaluation.classCount);
}

double gapAt(std::span<const float> scores, int64_t label, bool probabilities) {
  if (label < 0 || label >= std::ssize(scores))
    return widestMargin;
  float other = -std::numeric_limits<float>::infinity();
  for (const auto [place, score] : llvm::enumerate(scores))
    if (std::cmp_not_equal(place, label))
      other = std::max(other, score);
  auto scale = [&](float score) -> double {
    return probabilities ? std::log(std::max(score, std::numeric_limits<float>::min())) : score;
  };
  const double gap = std::abs(scale(scores[label]) - scale(other));
  return std::isnan(gap) ? widestMargin : std::clamp(gap, narrowestMargin, widestMargin);
}

} // namespace

bool givesProbabilities(const Evaluation &evaluation) {
  constexpr double slack = 0.02;
  return evaluation.scores && llvm::all_of(llvm::seq(evaluation.size()), [&](int64_t sample) {
           const std::span<const float> scores = scoresOf(evaluation, sample);
           return std::ranges::min(scores) >= 0 &&
                  std::abs(std::accumulate(scores.begin(), scores.end(), 0.0) - 1) < slack;
         });
}

std::vector<double> marginsOf(const Evaluation &evaluation, llvm::ArrayRef<int64_t> labels,
                              bool probabilities) {
  const bool hasScores = evaluation.scores && evaluation.classCount > 1;
  std::vector<double> margins;
  margins.reserve(evaluation.size());
  for (int64_t sample = 0; sample < evaluation.size(); ++sample) {
    const int64_t answer = evaluation.predictions[sample];
    const double gap = hasScores ? gapAt(scoresOf(evaluation, sample), labels[sample], probabilities) : 1;
    // The answer decides the sign, so that ties count as they do in `tenon eval`.
    margins.push_back(answer == labels[sample] && answer != Evaluation::noClass ? gap : -gap);
  }
  return margins;
}

double Damage::cautiousLoss() const {
  // The 1 keeps a few samples that all agree from proving a small loss.
  return loss() + 100 * std::sqrt(spoiled + mended + 1) / samples;
}

Damage damageBetween(llvm::ArrayRef<double> exact, llvm::ArrayRef<double> approximate) {
  Damage damage{.samples = static_cast<double>(approximate.size())};
  for (const auto [after, before] : llvm::zip_first(approximate, exact)) {
    damage.spoiled += before > 0 && after < 0 ? 1 : 0;
    damage.mended += before < 0 && after > 0 ? 1 : 0;
    damage.disturbance += (after - before) * (after - before) / damage.samples;
  }
  return damage;
}

Damage predictDamage(llvm::ArrayRef<double> margins, double disturbance) {
  Damage damage{.samples = static_cast<double>(margins.size()), .disturbance = disturbance};
  if (disturbance > 0)
    for (const double margin : margins)
      (margin > 0 ? damage.spoiled : damage.mended) +=
          std::erfc(std::abs(margin) / std::sqrt(2 * disturbance)) / 2;
  return damage;
}

double top1Of(llvm::ArrayRef<double> margins) {
  const auto right = llvm::count_if(margins, [](double margin) { return margin > 0; });
  return static_cast<double>(right) / static_cast<double>(margins.size());
}

} // namespace tenon::tune
