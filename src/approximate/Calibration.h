// Calibration tables: the range of values in each layer's result, in the four formats that people keep them
// in.
#pragma once

#include "support/Error.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace tenon {

/// It includes 0, and is not empty.
struct Range {
  double low = 0, high = 0;

  /// The steps on either side of 0 in a table that holds only scales.
  static constexpr double steps = 127;
  static Range ofScale(double scale) { return {-steps * scale, steps * scale}; }
  /// For symmetric int8: real = scale * q.
  float scale() const { return static_cast<float>(std::max(-low, high) / steps); }
  Range with(const Range &other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
  bool operator==(const Range &) const = default;
};

enum class TableFormat { Tenon, Nvdla, TensorRt, Hpvm };

/// "tenon", "nvdla", "tensorrt" or "hpvm".
const char *nameOf(TableFormat format);
std::optional<TableFormat> tableFormatNamed(std::string_view name);

struct CalibrationEntry {
  /// As the file has it: a tensor's, a node's or HPVM's name. A table made from a model has the tensor's.
  std::string name;
  Range range;
  /// The other names, where they are known: `Layer::name` and `Layer::nodes`.
  std::string layer;
  std::vector<std::string> nodes;
};

struct CalibrationTable {
  /// In the file's order.
  std::vector<CalibrationEntry> entries;
  TableFormat format = TableFormat::Tenon;
  /// How the ranges were found, and from how many samples, if that is known.
  std::string method;
  int64_t samples = 0;
  /// Stands for the table in messages.
  std::string source = "the calibration table";
};

/// Whether the file starts as one of the formats does.
bool isCalibrationTable(const std::string &path);
/// The contents decide the format. A range that is empty or not finite is an error that names its entry.
Expected<CalibrationTable> readCalibration(const std::string &path);
Expected<CalibrationTable> parseCalibration(std::string_view text, const std::string &source);

/// Each format gets the kind of name that it expects, where the entries have it.
Expected<std::string> formatCalibration(const CalibrationTable &table, TableFormat format);

} // namespace tenon
