// `tenon calibrate`, and how `tenon inspect` shows a table.
#pragma once

#include "Commands.h"
#include "approximate/Calibration.h"

namespace tenon::cli {

/// Lists the entries in the table's order.
void printTable(const CalibrationTable &table, bool json);

} // namespace tenon::cli
