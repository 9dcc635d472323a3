// The readers and writers behind Calibration.h.
#pragma once

#include "approximate/Calibration.h"

namespace tenon::table {

/// As UTF-8 without a byte-order mark; nothing if the bytes are not text.
std::optional<std::string> decoded(llvm::StringRef bytes);

/// Each fails with a message that names the layer.
Expected<Range> rangeOfScale(double scale, const std::string &layer);
Expected<Range> rangeBetween(double low, double high, const std::string &layer);

/// Tenon's and NVDLA's.
Expected<CalibrationTable> parseJson(std::string_view text);
std::string formatTenon(const CalibrationTable &table);
std::string formatNvdla(const CalibrationTable &table);

/// TensorRT's and HPVM's, which have a name and a scale on each line.
bool looksLikeLines(std::string_view text);
Expected<CalibrationTable> parseLines(std::string_view text);
Expected<std::string> formatLines(const CalibrationTable &table, TableFormat format);

} // namespace tenon::table
