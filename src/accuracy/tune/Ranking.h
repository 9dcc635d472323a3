// Ranks the layers by the accuracy that int8 costs them.
#pragma once

#include "accuracy/tune/Laboratory.h"

namespace tenon::tune {

/// What it costs to make this layer alone int8.
struct LayerCost {
  std::string name, node;
  /// On the probe's samples, and as predicted from that for all the samples.
  Damage measured, predicted;
  /// Of the disturbance of all the layers.
  double share = 0;

  /// The points of top-1 that are expected to change, for better or worse.
  double pointsAtRisk() const { return 100 * (predicted.spoiled + predicted.mended) / predicted.samples; }
};

/// The costliest first.
Expected<std::vector<LayerCost>> rankLayers(Laboratory &laboratory);

/// For a model that has just been calibrated on `data`.
Expected<std::vector<LayerCost>> rankLayers(const std::string &model, const CompileOptions &compileOptions,
                                            int threads, const DataSet &data, const CalibrationTable &table,
                                            const LaboratoryOptions &options);

} // namespace tenon::tune
