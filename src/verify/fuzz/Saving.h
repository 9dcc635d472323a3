// Saves a finding, and reduces it.
#pragma once

#include "verify/fuzz/Workers.h"

namespace tenon::fuzz {

/// Draws the graph again, and writes a new folder under that of its group: `original` and `reduced` in ONNX's
/// test layout, and `finding.txt`. If it cannot be reduced, the message says why.
Expected<Finding> saveFinding(const Settings &settings, const Result &result);

} // namespace tenon::fuzz
