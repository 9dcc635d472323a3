// How accuracy is measured and predicted.
//
// A sample's margin is its label's score less the best other score, so the answer is right if the margin is
// positive. An approximation's disturbance is the mean square of the changes that it makes to the margins. A
// few dozen samples measure that well, where counting wrong answers would need thousands.
#pragma once

#include "accuracy/Evaluation.h"

namespace tenon::tune {

/// Whether the scores are probabilities, whose logarithms then serve as scores.
bool givesProbabilities(const Evaluation &evaluation);

/// Each is finite and not zero. A model that gives only class ids has margins of 1 and -1.
std::vector<double> marginsOf(const Evaluation &evaluation, llvm::ArrayRef<int64_t> labels,
                              bool probabilities);

/// An approximation against fp32, on the same samples. Losses are in points of top-1.
struct Damage {
  /// Samples: all, those that only fp32 gets right, and those that only the approximation does.
  double samples = 1, spoiled = 0, mended = 0;
  double disturbance = 0;

  double loss() const { return 100 * (spoiled - mended) / samples; }
  /// The loss and one standard error, which allows for the luck of the samples.
  double cautiousLoss() const;
};

/// `exact` may go on past the samples of `approximate`.
Damage damageBetween(llvm::ArrayRef<double> exact, llvm::ArrayRef<double> approximate);

/// The damage to expect if the margins get normal noise whose variance is `disturbance`.
Damage predictDamage(llvm::ArrayRef<double> margins, double disturbance);

/// A fraction.
double top1Of(llvm::ArrayRef<double> margins);

} // namespace tenon::tune
