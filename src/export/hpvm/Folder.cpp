#include "export/hpvm/Folder.h"

#include "support/Files.h"
#include "support/JsonDepth.h"
#include "support/Leftovers.h"
#include "support/Versions.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/xxhash.h>

namespace tenon::hpvmc {
namespace {

namespace fs = std::filesystem;

constexpr const char *manifestName = "manifest.json";
constexpr const char *formatName = "tenon-hpvm-c";
constexpr int64_t formatVersion = 1;

/// A link counts as itself.
fs::file_type typeOf(const fs::path &path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored).type();
}

bool isThere(const fs::path &path) { return typeOf(path) != fs::file_type::not_found; }

Error cannotWrite(const fs::path &path, std::error_code cause) {
  return badInput("cannot write '{}': {}", path.string(), cause.message());
}

Error checkIsFolder(const fs::path &path) {
  if (std::error_code cause; isThere(path) && !fs::is_directory(path, cause))
    return cause ? cannotWrite(path, cause)
                 : badInput("'{}' is not a folder, and --emit hpvm-c writes one; choose another name",
                            path.string());
  return Error::success();
}

Expected<std::string> digestOf(const fs::path &path) {
  const auto file = TENON_TRY(MappedFile::open(path));
  return fmt::format("{:016x}", llvm::xxh3_64bits(file->contents()));
}

} // namespace

Expected<std::unique_ptr<Folder>> Folder::create(const std::string &output) {
  std::unique_ptr<Folder> folder(new Folder);
  fs::path &home = folder->home = output;
  const std::string extension = home.extension();
  if (output.empty() || extension == ".c")
    return badInput("-o '{}': --emit hpvm-c writes C++ and its weights; name a folder or a .cpp file",
                    output);
  const bool namesSource = extension == ".cpp" || extension == ".cc" || extension == ".cxx";
  if (namesSource) {
    folder->sourceName = home.filename();
    folder->weightsName = home.stem().string() + "_weights";
  }
  if (namesSource || !home.has_filename())
    home = home.parent_path();
  TENON_CHECK(checkIsFolder(home));
  TENON_CHECK(checkIsFolder(folder->weightsPath()));
  TENON_CHECK(folder->readManifest());

  const fs::path parent = isThere(home) ? home : home.parent_path();
  std::error_code cause;
  fs::path staging;
  const leftovers::Uninterrupted guard;
  do {
    llvm::SmallString<32> name;
    llvm::sys::fs::createUniquePath(".tenon-%%%%%%%%%%%%", name, /*MakeAbsolute=*/false);
    staging = parent / name.c_str();
  } while (!fs::create_directory(staging, cause) && !cause);
  if (cause)
    return cannotWrite(output, cause);
  leftovers::add(staging.native());
  folder->staging = staging;
  if (fs::create_directory(staging / folder->weightsName, cause); cause)
    return cannotWrite(output, cause);
  return folder;
}

Folder::~Folder() {
  if (!staging.empty())
    leftovers::remove(staging.native());
}

Error Folder::readManifest() {
  const fs::path path = weightsPath() / manifestName;
  if (!isThere(path))
    return Error::success();
  std::optional<llvm::json::Value> manifest;
  if (typeOf(path) == fs::file_type::regular) {
    const auto file = TENON_TRY(MappedFile::open(path));
    llvm::StringRef text = file->contents();
    text.consume_front("\xef\xbb\xbf");
    if (!llvm::errorToBool(checkJsonDepth(text, "it")))
      manifest = llvm::expectedToOptional(llvm::json::parse(text));
  }
  const llvm::json::Object *fields = manifest ? manifest->getAsObject() : nullptr;
  const bool isManifest = fields && fields->getString("format") == formatName;
  const int64_t version = isManifest ? fields->getInteger("version").value_or(0) : 0;
  if (version > 0)
    TENON_CHECK(checkVersion(fmt::format("'{}', the list of a program's files,", path.string()), version,
                             formatVersion, "use a newer Tenon, or choose another -o"));
  if (version < 1 || !fields->getObject("weights"))
    return badInput("'{}' is not a list of files that Tenon wrote; move it away, or choose another -o",
                    path.string());
  earlier[sourceName] = fields->getString("source").value_or("");
  for (const auto &[name, digest] : *fields->getObject("weights"))
    if (!llvm::StringRef(name).contains('/'))
      earlier[weightsName + "/" + name.str()] = digest.getAsString().value_or("");
  return Error::success();
}

Error Folder::writeManifest() {
  llvm::json::Object manifest{{"format", formatName}, {"version", formatVersion}}, weights;
  for (const std::string &name : added)
    (name == sourceName ? manifest["source"] : weights[fs::path(name).filename().string()]) =
        TENON_TRY(digestOf(staging / name));
  manifest["weights"] = std::move(weights);
  added.push_back(weightsName + "/" + manifestName);
  return writeFile(staging / added.back(),
                   llvm::formatv("{0:2}\n", llvm::json::Value(std::move(manifest))).str());
}

bool Folder::isOwn(const std::string &name) const {
  return earlier.contains(name) && typeOf(home / name) == fs::file_type::regular &&
         llvm::expectedToOptional(digestOf(home / name)) == earlier.at(name);
}

Expected<std::string> Folder::add(const std::string &name) {
  if (isThere(home / name) && !isOwn(name))
    return badInput("'{}' {}, so it is not replaced; move it away, or choose another -o",
                    (home / name).string(),
                    earlier.contains(name) ? "has changed since Tenon wrote it" : "was not written by Tenon");
  added.push_back(name);
  return staging / name;
}

Error Folder::withFinalNames(Error error) const {
  if (!error)
    return error;
  Failure failure = takeFailure(std::move(error));
  const std::string temporary = staging / "";
  if (const size_t start = failure.message.find(temporary); start != std::string::npos)
    failure.message.replace(start, temporary.size(), home / "");
  return makeError(failure.blame, failure.message);
}

Error Folder::commit() {
  TENON_CHECK(writeManifest());
  std::vector<std::string> stale;
  for (const std::string &name : llvm::make_first_range(earlier))
    if (!llvm::is_contained(added, name) && isOwn(name))
      stale.push_back(name);
  const leftovers::Uninterrupted guard;
  std::error_code cause;
  if (!home.empty() && !isThere(home)) {
    fs::rename(staging, home, cause);
    return cause ? cannotWrite(home, cause) : Error::success();
  }
  if (fs::create_directory(weightsPath(), cause); cause)
    return cannotWrite(weightsPath(), cause);
  // The source goes last, so that it never stands beside only some of its weights.
  std::ranges::partition(added, [&](const std::string &name) { return name != sourceName; });
  for (const std::string &name : added)
    if (fs::rename(staging / name, home / name, cause); cause)
      return cannotWrite(home / name, cause);
  for (const std::string &name : stale)
    fs::remove(home / name, cause);
  return Error::success();
}

} // namespace tenon::hpvmc
