#include "approximate/TableFormats.h"

#include <llvm/ADT/StringExtras.h>

#include <bit>

namespace tenon::table {
namespace {

using llvm::StringRef;

/// In order of preference.
constexpr StringRef separators = ":;\t=|, ";
constexpr size_t hexDigits = 8;

struct Line {
  size_t number;
  StringRef text;
};

struct Fields {
  StringRef name, value;
};

/// Without comments and empty rows.
std::vector<Line> linesOf(StringRef text) {
  std::vector<Line> lines;
  size_t number = 0;
  for (const StringRef line : llvm::split(text, text.contains('\n') ? '\n' : '\r')) {
    ++number;
    if (!line.trim(" \t\r,;\"\x1a").empty() && !line.ltrim().starts_with("#"))
      lines.push_back({number, line.trim().rtrim(" \t,;")});
  }
  return lines;
}

StringRef unquoted(StringRef field) {
  field = field.trim();
  const bool quoted =
      field.size() >= 2 && field.front() == field.back() && StringRef("\"'").contains(field.front());
  return quoted ? field.drop_front().drop_back() : field;
}

/// A name may hold the separator, and a number may not.
Fields fieldsOf(StringRef line, char separator) {
  const auto [name, value] = line.rsplit(separator);
  return {unquoted(name), unquoted(value)};
}

/// A scale is never in the thousands, so a comma is a decimal one.
std::optional<double> decimalIn(StringRef field) {
  std::string text = field.str();
  std::ranges::replace(text, ',', '.');
  double number = 0;
  return !text.empty() && llvm::to_float(text, number) ? std::optional(number) : std::nullopt;
}

std::optional<double> bitsIn(StringRef field) {
  uint32_t bits = 0;
  return field.getAsInteger(16, bits) ? std::nullopt : std::optional<double>(std::bit_cast<float>(bits));
}

bool isBits(StringRef field) { return field.size() == hexDigits && bitsIn(field); }

int64_t countEntries(llvm::ArrayRef<Line> lines, char separator) {
  return llvm::count_if(lines, [&](const Line &line) {
    const StringRef value = fieldsOf(line.text, separator).value;
    return isBits(value) || decimalIn(value);
  });
}

/// The first that most lines have, or else the commonest. A few bad lines must not change the choice.
char separatorOf(llvm::ArrayRef<Line> lines) {
  const char commonest = *std::ranges::max_element(
      separators, {}, [&](char separator) { return countEntries(lines, separator); });
  const int64_t most = countEntries(lines, commonest);
  const auto *found =
      llvm::find_if(separators, [&](char separator) { return 2 * countEntries(lines, separator) > most; });
  return found == separators.end() ? commonest : *found;
}

bool isTensorRtHeader(const Line &line) { return unquoted(line.text).starts_with_insensitive("TRT-"); }

bool holdsBits(llvm::ArrayRef<Line> lines, char separator) {
  const int64_t count =
      llvm::count_if(lines, [&](const Line &line) { return isBits(fieldsOf(line.text, separator).value); });
  return 2 * count > countEntries(lines, separator) || llvm::any_of(lines, [&](const Line &line) {
           return isTensorRtHeader(line) && !line.text.contains(separator);
         });
}

/// Such as "input" or "conv1", which no title or header is.
bool isCountedName(StringRef name) {
  const StringRef kind = name.rtrim("0123456789");
  return name == "input" || (kind != name && !kind.empty() && llvm::all_of(kind, llvm::isLower));
}

} // namespace

bool looksLikeLines(std::string_view text) {
  const std::vector<Line> lines = linesOf(text);
  return 2 * countEntries(lines, separatorOf(lines)) > std::ssize(lines) ||
         llvm::any_of(lines, [](const Line &line) {
           return isTensorRtHeader(line) || line.text.starts_with("input:");
         });
}

Expected<CalibrationTable> parseLines(std::string_view text) {
  const std::vector<Line> lines = linesOf(text);
  const char separator = separatorOf(lines);
  const bool bits = holdsBits(lines, separator);
  CalibrationTable table{.format = bits ? TableFormat::TensorRt : TableFormat::Hpvm};
  for (const Line &line : lines) {
    const auto [name, value] = fieldsOf(line.text, separator);
    const std::optional<double> scale = bits ? bitsIn(value) : decimalIn(value);
    if (table.entries.empty() && !isCountedName(name) &&
        (!scale || (bits && value.size() < hexDigits - 1 && *scale != 0)))
      continue;
    const std::string place = fmt::format("line {}", line.number);
    if (name.empty())
      return badInput("{}: a scale has no name", place);
    if (value.empty())
      return badInput("{}: '{}' has no scale", place, name.str());
    if (!scale)
      return badInput("{}: the scale of '{}' is '{}', which is not {}", place, name.str(), value.str(),
                      bits ? "a float32's bits in hexadecimal" : "a number");
    Expected<Range> range = rangeOfScale(*scale, name.str());
    if (!range)
      return withContext(range.takeError(), place);
    table.entries.push_back({name.str(), *range});
  }
  if (table.entries.empty())
    return badInput("this is not a calibration table: it is not JSON, and has no lines like 'conv1: 0.05'");
  return table;
}

Expected<std::string> formatLines(const CalibrationTable &table, TableFormat format) {
  const bool bits = format == TableFormat::TensorRt;
  // TensorRT checks that the header names its own kind of calibrator.
  std::string text = !bits                      ? ""
                     : table.method == "minmax" ? "TRT-8601-MinMaxCalibration\n"
                                                : "TRT-8601-EntropyCalibration2\n";
  for (const CalibrationEntry &entry : table.entries) {
    const std::string &name = bits || entry.layer.empty() ? entry.name : entry.layer;
    if (name.empty() || unquoted(name) != name || name.starts_with('#') ||
        name.find_first_of("\n\r") != std::string::npos)
      return badInput("the name '{}' cannot stand on a line of a {} table; choose a JSON format", name,
                      nameOf(format));
    const float scale = entry.range.scale();
    text += bits ? fmt::format("{}: {:08x}\n", name, std::bit_cast<uint32_t>(scale))
                 : fmt::format("{}: {}\n", name, scale);
  }
  return text;
}

} // namespace tenon::table
