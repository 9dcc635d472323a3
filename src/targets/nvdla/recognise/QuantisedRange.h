#pragma once

#include "approximate/Calibration.h"

#include <mlir/IR/Value.h>

namespace tenon::nvdla {

/// The range that the graph's own quantisation gives a value, which may have been rearranged since.
std::optional<Range> quantisedRange(mlir::Value value);

} // namespace tenon::nvdla
