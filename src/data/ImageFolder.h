// Samples that are image files.
#pragma once

#include "data/Source.h"

namespace tenon::data {

/// Every image in the folder and below it, sorted by path. Hidden files are passed over. If all are in
/// sub-folders, those are the labels.
Expected<Source> openImageFolder(const std::string &path);

Source sourceOfImages(const std::string &path, std::vector<std::string> images);

} // namespace tenon::data
