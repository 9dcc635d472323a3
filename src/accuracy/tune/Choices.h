// Finds what each knob does to each layer's time and to the accuracy, with as few compilations as it can.
//
// One compilation with a knob on every layer gives that knob's time for all of them. Only where a knob saves
// time is its disturbance measured, and the disturbances of a precision and a skipping are taken to add up.
#pragma once

#include "accuracy/tune/Laboratory.h"

namespace tenon::tune {

/// The knobs that the search may set.
struct KnobSet {
  /// Beside fp32.
  std::vector<Precision> precisions;
  bool perforation = false, sampling = false;
};

/// For each layer: fp32, and then the knobs that make it faster. Skipping is tried with each of `bases`.
Expected<std::vector<std::vector<Choice>>> findChoices(Laboratory &laboratory, const KnobSet &allowed,
                                                       llvm::ArrayRef<Precision> bases);

} // namespace tenon::tune
