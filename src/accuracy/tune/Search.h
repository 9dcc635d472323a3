// Looks for the fastest setting within a budget, and checks it on samples that the search did not see.
#pragma once

#include "accuracy/tune/Choices.h"

namespace tenon::tune {

/// A setting that was compiled and measured.
struct Trial {
  Setting setting;
  double speedup = 1;
  Damage damage;
  /// From the layers' own disturbances, if the setting was chosen by them.
  std::optional<Damage> predicted;
  std::optional<Damage> heldOut;
  /// It was chosen, and then lost too much on the held-out samples.
  bool rejected = false;
};

struct SearchResult {
  /// In the order in which they were made. The first is fp32.
  std::vector<Trial> trials;
  size_t chosen = 0;
  /// From the slowest: fp32, the chosen trial, and those that no other beats in both speed and loss.
  std::vector<size_t> paretoSet;
};

/// `maxLoss` is in points of top-1. `given` are tried beside the search's own settings.
Expected<SearchResult> search(Laboratory &laboratory, const KnobSet &allowed, double maxLoss,
                              llvm::ArrayRef<Setting> given);

} // namespace tenon::tune
