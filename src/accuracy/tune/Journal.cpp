#include "accuracy/tune/Journal.h"

#include "support/Files.h"
#include "support/Versions.h"

#include <llvm/Support/FileSystem.h>
#include <nlohmann/json.hpp>

namespace tenon::tune {
namespace {

using Json = nlohmann::json;

constexpr const char *formatName = "tenon-tuning-progress";

} // namespace

Expected<Journal> Journal::open(const std::string &path, const Context &context) {
  Journal journal;
  journal.path = path;
  journal.context = context;
  if (llvm::sys::fs::exists(path))
    TENON_CHECK(journal.load());
  TENON_CHECK(journal.save());
  return journal;
}

Error Journal::load() {
  const auto file = TENON_TRY(MappedFile::open(path));
  Json all = Json::parse(file->contents(), nullptr, false);
  const bool isOwn = all.is_object() && all["format"] == formatName && all["version"].is_number_unsigned();
  if (isOwn)
    TENON_CHECK(checkVersion(path + ", the progress of a tuning run,", all["version"].get<uint64_t>(),
                             formatVersion, "use a newer Tenon, or name another file with --progress"));
  if (!isOwn || !all["context"].is_object() || !all["measurements"].is_object())
    return badInput("{} is not the progress of a tuning run; move it, or name another file with --progress",
                    path);
  for (const auto &[part, value] : context)
    if (all["context"][part] != value)
      changed.push_back(part);
  if (!changed.empty())
    return Error::success();
  for (const auto &[key, value] : all["measurements"].items())
    if (value.is_string())
      texts[key] = value.get<std::string>();
    else if (value.is_array() && llvm::all_of(value, [](const Json &entry) { return entry.is_number(); }))
      lists[key] = value.get<std::vector<double>>();
  resumed = texts.size() + lists.size();
  return Error::success();
}

Error Journal::save() const {
  if (path.empty())
    return Error::success();
  Json measurements(lists);
  measurements.update(Json(texts));
  const Json all{{"format", formatName},
                 {"version", formatVersion},
                 {"context", context},
                 {"measurements", measurements}};
  return writeFile(path, all.dump(-1, ' ', false, Json::error_handler_t::replace));
}

Expected<std::vector<double>> Journal::numbers(const std::string &key, size_t count,
                                               llvm::function_ref<Expected<std::vector<double>>()> measure) {
  if (const auto found = lists.find(key); found != lists.end() && found->second.size() == count)
    return found->second;
  std::vector<double> measured = TENON_TRY(measure());
  lists[key] = measured;
  TENON_CHECK(save());
  return measured;
}

Expected<std::string> Journal::text(const std::string &key,
                                    llvm::function_ref<Expected<std::string>()> measure) {
  if (const auto found = texts.find(key); found != texts.end())
    return found->second;
  std::string measured = TENON_TRY(measure());
  texts[key] = measured;
  TENON_CHECK(save());
  return measured;
}

Error Journal::discard() {
  if (const std::error_code problem = path.empty() ? std::error_code() : llvm::sys::fs::remove(path))
    return badInput("cannot remove {}: {}", path, problem.message());
  path.clear();
  return Error::success();
}

} // namespace tenon::tune
