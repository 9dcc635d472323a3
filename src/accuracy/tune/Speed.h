// How fast a setting is: as measured, or by HPVM's cost model.
#pragma once

#include "accuracy/tune/Subject.h"

namespace tenon::tune {

struct Speed {
  double speedup = 1;
  /// For each layer, its time as a share of the whole model's time in fp32.
  std::vector<double> layerTimes;
};

enum class Timing : std::uint8_t { Quick, Careful };

/// Of one run that nothing interrupts.
Expected<double> measureMilliseconds(LoadedArtefact &artefact, llvm::ArrayRef<Tensor> inputs);

/// Runs the two in turns, so that a change in the machine's load or clock affects both.
Expected<Speed> measureSpeed(LoadedArtefact &fp32, LoadedArtefact &candidate, llvm::ArrayRef<Tensor> inputs,
                             llvm::ArrayRef<TunableLayer> layers, Timing timing);

/// From the layers' arithmetic alone.
Speed modelSpeed(const Setting &setting, llvm::ArrayRef<TunableLayer> layers);

} // namespace tenon::tune
