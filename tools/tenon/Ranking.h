// The ranking of layers by the accuracy that int8 costs them, as `calibrate` and `tune` show it.
#pragma once

#include "Output.h"
#include "accuracy/tune/Ranking.h"
#include "report/Report.h"

namespace tenon::cli {

/// Its handler shows each activity on a terminal in place of the one before, and an empty one clears the
/// line.
tune::LaboratoryOptions laboratoryOptionsOf(const Arguments &arguments);

/// Ranks by the table that `calibrate` has made from the data, and writes the page for `--report`.
Expected<std::vector<tune::LayerCost>> rankCalibrated(const Arguments &arguments,
                                                      const CalibrationTable &table);

/// A table of the first `most` layers.
std::string formatRanking(llvm::ArrayRef<tune::LayerCost> ranking, size_t most);
nlohmann::ordered_json describeRanking(llvm::ArrayRef<tune::LayerCost> ranking);
std::vector<report::RankedLayer> reportRanking(llvm::ArrayRef<tune::LayerCost> ranking);

} // namespace tenon::cli
