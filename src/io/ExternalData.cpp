#include "io/ExternalData.h"

#include <algorithm>
#include <filesystem>

namespace tenon {

namespace fs = std::filesystem;

Expected<std::string> ExternalData::resolve(const std::string &location) const {
  if (location.empty() || location.find('\0') != std::string::npos)
    return badInput("external data needs a file name as its 'location'");
  fs::path relative = fs::path(location).lexically_normal();
  if (relative.is_absolute() || *relative.begin() == "..")
    return badInput("external data '{}' lies outside the model's folder; move it beside the model and "
                    "name it by a relative path",
                    location);

  std::error_code failure;
  const bool knowsModel = fs::exists(origin, failure) && !fs::is_directory(origin, failure);
  const fs::path named = knowsModel ? fs::path(origin).parent_path() : fs::path(origin);
  fs::path root = fs::canonical(named.empty() ? "." : named, failure);
  fs::path file = failure ? fs::path() : fs::canonical(root / location, failure);
  if (failure)
    return badInput("cannot open external data '{}': {}; it belongs beside the model",
                    (named / location).string(), failure.message());
  // In a store by content, such as Hugging Face's cache, the model and its data are both links into one
  // folder.
  const bool isBesideModel = knowsModel && fs::canonical(origin, failure).parent_path() == file.parent_path();
  if (std::ranges::mismatch(root, file).in1 != root.end() && !isBesideModel)
    return badInput(
        "external data '{}' links to a file outside the model's folder; replace the link by a copy",
        location);
  // Reading a pipe or a device might never end.
  if (!fs::is_regular_file(file, failure))
    return badInput("external data '{}' is not a regular file", location);
  return file.string();
}

Expected<std::shared_ptr<const MappedFile>> ExternalData::open(const std::string &location) {
  std::string path = TENON_TRY(resolve(location));
  std::shared_ptr<const MappedFile> &file = filesByPath[path];
  if (!file)
    file = TENON_TRY(MappedFile::open(path));
  return file;
}

} // namespace tenon
