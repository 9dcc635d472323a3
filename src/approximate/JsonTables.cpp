#include "approximate/TableFormats.h"

#include <llvm/ADT/MapVector.h>
#include <nlohmann/json.hpp>

#include <set>

namespace tenon::table {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char *formatName = "tenon-calibration";
constexpr int newestVersion = 1;
/// Neither format goes deeper.
constexpr int maxDepth = 4;

/// Python writes NaN and Infinity, which are not JSON, so a syntax error must say which layer it is in.
Expected<Json> parseTracked(std::string_view text) {
  std::string layer, key;
  std::optional<std::string> repeated;
  std::set<std::string> keys;
  auto track = [&](int depth, Json::parse_event_t event, Json &parsed) {
    if (event == Json::parse_event_t::key) {
      key = parsed.get<std::string>();
      if (depth == 1)
        layer = key;
      if (depth == 1 && !keys.insert(key).second)
        repeated = key;
    } else if (event == Json::parse_event_t::value && key == "name" && parsed.is_string()) {
      layer = parsed.get<std::string>();
    }
    return depth <= maxDepth;
  };
  Json json = Json::parse(text, track, /*allow_exceptions=*/false);
  if (!json.is_object())
    return badInput("the JSON is not valid{}; every scale must be a finite number",
                    layer.empty() ? "" : fmt::format(" in or just after '{}'", layer));
  if (repeated)
    return badInput("'{}' is listed twice", *repeated);
  return json;
}

Expected<double> numberIn(const Json &entry, const char *key, const std::string &layer) {
  if (!entry.is_object() || !entry.contains(key))
    return badInput("'{}' has no scale: it needs \"scale\", or \"min\" and \"max\"", layer);
  if (!entry[key].is_number())
    return badInput("the {} of '{}' is {}, which is not a number", key, layer, entry[key].dump());
  return entry[key].get<double>();
}

Expected<Range> rangeIn(const Json &entry, const std::string &layer) {
  if (entry.is_object() && entry.contains("scale"))
    return rangeOfScale(TENON_TRY(numberIn(entry, "scale", layer)), layer);
  const double low = TENON_TRY(numberIn(entry, "min", layer));
  return rangeBetween(low, TENON_TRY(numberIn(entry, "max", layer)), layer);
}

std::string textIn(const Json &object, const char *key) {
  return object.is_object() && object.contains(key) && object[key].is_string()
             ? object[key].get<std::string>()
             : "";
}

Expected<CalibrationTable> parseTenon(const Json &json) {
  if (textIn(json, "format") != formatName)
    return badInput("this is not a calibration table: its format is '{}'", textIn(json, "format"));
  if (!json.contains("version") || !json["version"].is_number() || json["version"] < 1)
    return badInput("the table has no version");
  if (json["version"] > newestVersion)
    return badInput("the table has version {}, and this Tenon reads up to version {}; use a newer Tenon",
                    json["version"].dump(), newestVersion);
  if (!json.contains("ranges") || !json["ranges"].is_array())
    return badInput("the table has no list of \"ranges\"");
  CalibrationTable table{.method = textIn(json, "method")};
  if (json.contains("samples") && json["samples"].is_number_integer())
    table.samples = json["samples"].get<int64_t>();
  for (const Json &record : json["ranges"]) {
    if (!record.is_object() || !record.contains("name") || !record["name"].is_string())
      return badInput("entry {} has no name", table.entries.size() + 1);
    CalibrationEntry entry{.name = textIn(record, "name"), .layer = textIn(record, "layer")};
    Expected<Range> range = rangeIn(record, entry.name);
    if (!range)
      return entry.layer.empty() ? range.takeError() : withContext(range.takeError(), "layer " + entry.layer);
    entry.range = *range;
    for (const Json &node : record.value("nodes", Json::array()))
      if (node.is_string())
        entry.nodes.push_back(node.get<std::string>());
    table.entries.push_back(std::move(entry));
  }
  return table;
}

std::string textOf(const Json &json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

} // namespace

Expected<CalibrationTable> parseJson(std::string_view text) {
  const Json json = TENON_TRY(parseTracked(text));
  if (!textIn(json, "format").empty())
    return parseTenon(json);
  CalibrationTable table{.format = TableFormat::Nvdla};
  for (const auto &item : json.items())
    table.entries.push_back({item.key(), TENON_TRY(rangeIn(item.value(), item.key()))});
  return table;
}

/// Each entry is on a line of its own, for editing and comparing.
std::string formatTenon(const CalibrationTable &table) {
  std::string text =
      fmt::format("{{\n  \"format\": \"{}\",\n  \"version\": {},\n", formatName, newestVersion);
  if (!table.method.empty())
    text += fmt::format("  \"method\": {},\n", textOf(table.method));
  if (table.samples > 0)
    text += fmt::format("  \"samples\": {},\n", table.samples);
  text += "  \"ranges\": [";
  for (const CalibrationEntry &entry : table.entries) {
    Json record{{"name", entry.name}};
    if (!entry.layer.empty())
      record["layer"] = entry.layer;
    if (!entry.nodes.empty())
      record["nodes"] = entry.nodes;
    record["min"] = entry.range.low;
    record["max"] = entry.range.high;
    text += (&entry == table.entries.data() ? "\n    " : ",\n    ") + textOf(record);
  }
  return text + "\n  ]\n}\n";
}

std::string formatNvdla(const CalibrationTable &table) {
  // Nodes of a model may share a name, and then they share a range.
  llvm::MapVector<llvm::StringRef, Range> byNode;
  for (const CalibrationEntry &entry : table.entries)
    for (const std::string &name :
         entry.nodes.empty() ? llvm::ArrayRef(entry.name) : llvm::ArrayRef(entry.nodes))
      byNode[name] = byNode[name].with(entry.range);
  Json json = Json::object();
  for (const auto &[name, range] : byNode)
    json[name.str()] = {{"scale", range.scale()}, {"min", range.low}, {"max", range.high}, {"offset", 0}};
  return textOf(json, 4) + "\n";
}

} // namespace tenon::table
