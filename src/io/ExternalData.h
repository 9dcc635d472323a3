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
  /// `origin` is the model's file, or else its folder. An empty one is the current folder.
  explicit ExternalData(std::string origin) : origin(std::move(origin)) {}

  /// Maps the regular file at `location`, or returns its earlier mapping. A location that leaves the
  /// folder, whether as an absolute path, through ".." or through a symbolic link, is refused. If the
  /// model is a link too, a link may lead to a file beside its target.
  Expected<std::shared_ptr<const MappedFile>> open(const std::string &location);

private:
  Expected<std::string> resolve(const std::string &location) const;

  std::string origin;
  std::map<std::string, std::shared_ptr<const MappedFile>> filesByPath;
};

} // namespace tenon
