// `tenon calibrate`, and how `tenon inspect` shows a table.
#pragma once

#include "Commands.h"
#include "approximate/Histogram.h"

namespace tenon::cli {

Expected<RangeMethod> methodOf(const CalibrateArguments &arguments);

/// Lists the entries in the table's order.
void printTable(const CalibrationTable &table, bool json);

} // namespace tenon::cli
