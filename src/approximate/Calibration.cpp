#include "approximate/TableFormats.h"
#include "support/Files.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/FileSystem.h>

#include <cmath>

namespace tenon {
namespace {

constexpr std::array formatNames{"tenon", "nvdla", "tensorrt", "hpvm"};

bool isJson(llvm::StringRef text) { return text.ltrim().starts_with("{"); }

Error checkEntries(const CalibrationTable &table) {
  if (table.entries.empty())
    return badInput("the calibration table has no entries");
  llvm::StringMap<Range> seen;
  for (const CalibrationEntry &entry : table.entries)
    if (seen.try_emplace(entry.name, entry.range).first->second != entry.range)
      return badInput("'{}' has two different scales", entry.name);
  return Error::success();
}

Expected<CalibrationTable> parseAny(std::string_view bytes) {
  const std::optional<std::string> text = table::decoded(bytes);
  if (!text)
    return badInput("this is not a calibration table, since it is not text");
  CalibrationTable parsed = TENON_TRY(isJson(*text) ? table::parseJson(*text) : table::parseLines(*text));
  TENON_CHECK(checkEntries(parsed));
  return parsed;
}

} // namespace

std::optional<std::string> table::decoded(llvm::StringRef bytes) {
  std::string text;
  const llvm::ArrayRef<char> units(bytes.data(), bytes.size());
  if (llvm::hasUTF16ByteOrderMark(units)) {
    const std::string aligned = bytes.str();
    if (!llvm::convertUTF16ToUTF8String({aligned.data(), aligned.size()}, text))
      return std::nullopt;
  } else {
    bytes.consume_front("\xef\xbb\xbf");
    text = bytes.str();
  }
  return text.find('\0') == std::string::npos ? std::optional(std::move(text)) : std::nullopt;
}

const char *nameOf(TableFormat format) { return formatNames[static_cast<size_t>(format)]; }

std::optional<TableFormat> tableFormatNamed(std::string_view name) {
  const auto *found = llvm::find(formatNames, name);
  if (found == formatNames.end())
    return std::nullopt;
  return static_cast<TableFormat>(found - formatNames.begin());
}

Expected<Range> table::rangeOfScale(double scale, const std::string &layer) {
  if (!(scale > 0) || !std::isfinite(scale))
    return badInput("the scale of '{}' is {}, but it must be finite and above 0", layer, scale);
  return rangeBetween(-Range::steps * scale, Range::steps * scale, layer);
}

Expected<Range> table::rangeBetween(double low, double high, const std::string &layer) {
  const Range range = Range().with({low, high});
  if (!(low <= high) || range == Range())
    return badInput("the range of '{}' is {} to {}, which gives no scale above 0", layer, low, high);
  // The CPU's scale can be half of the symmetric one.
  if (std::max(-range.low, range.high) > std::numeric_limits<float>::max() ||
      !std::isnormal(range.scale() / 4))
    return badInput("the scale of '{}' is {}, which is too large or too small for float32", layer,
                    std::max(-range.low, range.high) / Range::steps);
  return range;
}

bool isCalibrationTable(const std::string &path) {
  constexpr size_t sniffed = 8192;
  const llvm::StringRef name = path;
  if (name.ends_with_insensitive(".onnx") || name.ends_with_insensitive(".mlir") ||
      !llvm::sys::fs::is_regular_file(path))
    return false;
  const auto file = llvm::expectedToOptional(MappedFile::open(path));
  const std::optional<std::string> text =
      file ? table::decoded((*file)->contents().substr(0, sniffed)) : std::nullopt;
  if (!text)
    return false;
  if (!isJson(*text))
    return table::looksLikeLines(*text);
  return llvm::any_of(std::array{"\"scale\"", "\"max\"", "\"tenon-calibration\""},
                      [&](const char *word) { return text->find(word) != std::string::npos; });
}

Expected<CalibrationTable> readCalibration(const std::string &path) {
  return parseCalibration(TENON_TRY(MappedFile::open(path))->contents(), path);
}

Expected<CalibrationTable> parseCalibration(std::string_view text, const std::string &source) {
  Expected<CalibrationTable> parsed = parseAny(text);
  if (!parsed)
    return withContext(parsed.takeError(), source);
  parsed->source = source;
  return parsed;
}

Expected<std::string> formatCalibration(const CalibrationTable &table, TableFormat format) {
  if (format == TableFormat::Tenon)
    return table::formatTenon(table);
  if (format == TableFormat::Nvdla)
    return table::formatNvdla(table);
  return table::formatLines(table, format);
}

} // namespace tenon
