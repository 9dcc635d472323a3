#include "data/ImageFolder.h"

#include "data/ImageFile.h"
#include "data/Words.h"

#include <filesystem>

namespace tenon::data {
namespace {

namespace fs = std::filesystem;

Expected<std::vector<fs::path>> entriesOf(const fs::path &folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error))
    if (const std::string name = entry->path().filename(); !name.starts_with('.') && name != "__MACOSX")
      entries.push_back(entry->path());
  if (error)
    return badInput("cannot read the folder {}: {}", folder.string(), error.message());
  std::ranges::sort(entries);
  return entries;
}

bool isFolder(const fs::path &path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

/// `above` holds the folders that lead here, to which a link must not lead back.
Error collectImages(const fs::path &path, std::vector<fs::path> above, std::vector<std::string> &images) {
  if (!isFolder(path)) {
    if (hasImageExtension(path.string()))
      images.push_back(path);
    return Error::success();
  }
  std::error_code ignored;
  if (llvm::any_of(above, [&](const fs::path &folder) { return fs::equivalent(folder, path, ignored); }))
    return badInput("{}: this link leads back to a folder that holds it", path.string());
  above.push_back(path);
  for (const fs::path &entry : TENON_TRY(entriesOf(path)))
    TENON_CHECK(collectImages(entry, above, images));
  return Error::success();
}

} // namespace

Expected<Source> openImageFolder(const std::string &path) {
  std::vector<std::string> images;
  LabelList labels{.path = path};
  for (const fs::path &entry : TENON_TRY(entriesOf(path))) {
    const size_t before = images.size();
    TENON_CHECK(collectImages(entry, {path}, images));
    if (isFolder(entry)) {
      labels.folders.push_back(entry.filename());
      labels.texts.insert(labels.texts.end(), images.size() - before, entry.filename());
    }
  }
  if (images.empty())
    return badInput("{}: the folder holds no JPEG or PNG image; name files of other kinds one by one", path);
  Source source = sourceOfImages(path, std::move(images));
  labels.origin = source.origin;
  if (labels.size() == source.size)
    source.labels = std::move(labels);
  return source;
}

Source sourceOfImages(const std::string &path, std::vector<std::string> images) {
  const auto shared = std::make_shared<const std::vector<std::string>>(images);
  return {.path = path,
          .size = std::ssize(images),
          .read = [shared](int64_t index) { return readImage((*shared)[index]); },
          .origin = [shared](int64_t index) { return (*shared)[index]; },
          .layout = Layout::ChannelsLast,
          .images = std::move(images)};
}

} // namespace tenon::data
