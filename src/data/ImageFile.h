// JPEG, PNG, PGM and PPM files, decoded to the pixels that Pillow gives.
#pragma once

#include "support/Error.h"
#include "support/Tensor.h"

#include <string_view>

namespace tenon::data {

/// Of an image, before or after resizing.
inline constexpr int64_t maxPixels = int64_t{1} << 28;

bool isImage(std::string_view contents);

/// uint8[height x width x 1 or 3]. Alpha is dropped, and neither gamma nor EXIF's orientation is applied.
/// An error begins with the path.
Expected<Tensor> readImage(const std::string &path);

} // namespace tenon::data
