// The files beside a model that hold its large tensors. A model can name only files inside its own folder.
#pragma once

#include "support/Error.h"
#include "support/Files.h"

#include <map>
#include <memory>
#include <string>
#include <utility>

namespace tenon {

class ExternalData {
public:
  /// An empty `folder` is the current one.
  explicit ExternalData(std::string folder) : folder(std::move(folder)) {}

  /// Maps the regular file at `location`, or returns its earlier mapping. A location that leaves the
  /// folder, whether as an absolute path, through ".." or through a symbolic link, is refused.
  Expected<std::shared_ptr<const MappedFile>> open(const std::string &location);

private:
  Expected<std::string> resolve(const std::string &location) const;

  std::string folder;
  std::map<std::string, std::shared_ptr<const MappedFile>> filesByPath;
};

} // namespace tenon
