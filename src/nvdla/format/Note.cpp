#include "nvdla/format/Note.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace tenon::nvdla {
namespace {

using Json = nlohmann::json;

constexpr std::array<std::string_view, 6> typeNames = {"float32", "float16", "float64",
                                                       "int8",    "uint8",   "int16"};
constexpr std::array<size_t, 6> typeBytes = {4, 2, 8, 1, 1, 2};

Json toJson(const std::vector<Port> &ports) {
  Json list = Json::array();
  for (const Port &port : ports)
    list.push_back({{"name", port.name},
                    {"shape", port.shape},
                    {"type", nameOf(port.type)},
                    {"scale", port.scale},
                    {"zero_point", port.zeroPoint},
                    {"unsigned", port.storedUnsigned},
                    {"channels_last", port.channelsLast}});
  return list;
}

/// The library's destructor allocates unless a value is empty, and ends the process if that fails.
void dismantle(Json &value, int levels) {
  if (!value.is_structured() || levels == 0)
    return;
  for (Json &item : value)
    dismantle(item, levels - 1);
  value.clear();
}

struct Document {
  Json root;
  ~Document() {
    constexpr int levelsOfANote = 6;
    dismantle(root, levelsOfANote);
  }
};

using Test = bool (Json::*)() const noexcept;

Result<const Json *> field(const Json &object, const char *key, Test hasType) {
  const auto found = object.find(key);
  NVDLA_REQUIRE(found != object.end() && ((*found).*hasType)(), "'{}' is missing or has the wrong type", key);
  return &*found;
}

Result<double> scaleOf(const Json &object) {
  const auto scale = NVDLA_TRY(field(object, "scale", &Json::is_number))->get<double>();
  NVDLA_REQUIRE(std::isfinite(scale) && scale > 0, "the scale {} is not a positive number", scale);
  return scale;
}

Result<Port> readPort(const Json &object) {
  Port port;
  port.name = NVDLA_TRY(field(object, "name", &Json::is_string))->get<std::string>();
  double elements = 1;
  for (const Json &size : *NVDLA_TRY(field(object, "shape", &Json::is_array))) {
    elements *= size.is_number_unsigned() ? size.get<double>() : 0;
    NVDLA_REQUIRE(elements >= 1 && elements < 0x1p40, "{:?} has an impossible shape", port.name);
    port.shape.push_back(size.get<int64_t>());
  }
  const auto type = NVDLA_TRY(field(object, "type", &Json::is_string))->get<std::string>();
  const auto *found = std::find(typeNames.begin(), typeNames.end(), type);
  NVDLA_REQUIRE(found != typeNames.end(), "{:?} has the unknown type {:?}", port.name, type);
  port.type = static_cast<ValueType>(found - typeNames.begin());
  port.scale = NVDLA_TRY(scaleOf(object));
  const auto zeroPoint = NVDLA_TRY(field(object, "zero_point", &Json::is_number_integer))->get<double>();
  NVDLA_REQUIRE(std::abs(zeroPoint) <= INT32_MAX, "{:?} has the zero point {}", port.name, zeroPoint);
  port.zeroPoint = static_cast<int32_t>(zeroPoint);
  port.storedUnsigned = NVDLA_TRY(field(object, "unsigned", &Json::is_boolean))->get<bool>();
  port.channelsLast = NVDLA_TRY(field(object, "channels_last", &Json::is_boolean))->get<bool>();
  return port;
}

Result<OperationNote> readOperation(const Json &object) {
  OperationNote operation{.scale = NVDLA_TRY(scaleOf(object))};
  for (const Json &node : *NVDLA_TRY(field(object, "nodes", &Json::is_array))) {
    NVDLA_REQUIRE(node.is_string(), "a node's name is not a string");
    operation.nodes.push_back(node.get<std::string>());
  }
  return operation;
}

Result<Note> readFields(const Json &root) {
  Note note;
  note.configuration = NVDLA_TRY(field(root, "configuration", &Json::is_string))->get<std::string>();
  for (const Json &port : *NVDLA_TRY(field(root, "inputs", &Json::is_array)))
    note.inputs.push_back(NVDLA_TRY(readPort(port)));
  for (const Json &port : *NVDLA_TRY(field(root, "outputs", &Json::is_array)))
    note.outputs.push_back(NVDLA_TRY(readPort(port)));
  for (const Json &task : *NVDLA_TRY(field(root, "tasks", &Json::is_array))) {
    NVDLA_REQUIRE(task.is_array(), "a task is not a list");
    note.tasks.emplace_back();
    for (const Json &operation : task)
      note.tasks.back().push_back(NVDLA_TRY(readOperation(operation)));
  }
  return note;
}

} // namespace

std::string_view nameOf(ValueType type) { return typeNames[static_cast<size_t>(type)]; }
size_t bytesOf(ValueType type) { return typeBytes[static_cast<size_t>(type)]; }

size_t Port::elementCount() const {
  size_t count = 1;
  for (const int64_t size : shape)
    count *= static_cast<size_t>(size);
  return count;
}

void attachNote(Loadable &loadable, const Note &note) {
  Json tasks = Json::array();
  for (const std::vector<OperationNote> &task : note.tasks) {
    tasks.push_back(Json::array());
    for (const OperationNote &operation : task)
      tasks.back().push_back({{"nodes", operation.nodes}, {"scale", operation.scale}});
  }
  const Json root = {{"version", Note::version},
                     {"configuration", note.configuration},
                     {"inputs", toJson(note.inputs)},
                     {"outputs", toJson(note.outputs)},
                     {"tasks", tasks}};
  // A model's names need not be UTF-8.
  const std::string text = root.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::erase_if(loadable.blobs, [](const Blob &blob) { return blob.name == Note::blobName; });
  loadable.blobs.push_back({.name = std::string(Note::blobName), .data = {text.begin(), text.end()}});
}

Result<std::optional<Note>> readNote(const Loadable &loadable) {
  const Blob *blob = loadable.findBlob(Note::blobName);
  if (!blob)
    return std::optional<Note>();
  const Document document{.root = Json::parse(blob->data.begin(), blob->data.end(), nullptr, false)};
  const Json &root = document.root;
  const auto version = field(root, "version", &Json::is_number_unsigned);
  NVDLA_REQUIRE(version.ok(), "Tenon's note in the loadable is damaged: it is not JSON with a version");
  NVDLA_REQUIRE(
      (*version)->get<uint64_t>() <= Note::version,
      "the loadable's note has version {}, and this Tenon reads up to version {}; use a newer Tenon",
      (*version)->get<uint64_t>(), Note::version);
  Result<Note> note = readFields(root);
  NVDLA_REQUIRE(note.ok(), "Tenon's note in the loadable is damaged: {}", note.message());
  return std::optional(std::move(*note));
}

} // namespace tenon::nvdla
