// A whole tuning run: splits the data, calibrates, searches, and ranks the layers.
#pragma once

#include "accuracy/tune/Ranking.h"
#include "accuracy/tune/Search.h"
#include "approximate/Histogram.h"

namespace tenon::tune {

struct TunerOptions {
  /// In points of top-1.
  double maxLoss = 1;
  double heldOutShare = 0.5;
  uint64_t seed = 0;
  int threads = 0;
  KnobSet knobs;
  RangeMethod rangeMethod;
  LaboratoryOptions laboratory;
  /// Where the measurements are kept until the run has ended.
  std::string progressPath;
  /// Told at once what the user should know, such as that an earlier run is being resumed.
  std::function<void(const std::string &)> onNote;
};

struct TunerResult {
  SearchResult search;
  /// Its points are the search's Pareto set.
  Tuning tuning;
  std::vector<HpvmNode> hpvmNodes;
  /// Empty unless int8 is allowed.
  std::vector<LayerCost> ranking;
  /// To be discarded once the results are stored.
  Journal journal;
};

/// `compileOptions` may name a calibration table to use, and a tuning file whose points are tried too.
Expected<TunerResult> tuneModel(const std::string &model, CompileOptions compileOptions, const DataSet &data,
                                const TunerOptions &options);

} // namespace tenon::tune
