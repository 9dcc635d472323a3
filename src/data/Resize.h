// Resizing and cropping as torchvision does them to Pillow's images. Images are [height x width x channels],
// of uint8 or float64.
#pragma once

#include "support/Error.h"
#include "support/Tensor.h"

namespace tenon::data {

enum class Filter : std::uint8_t { Nearest, Bilinear, Bicubic, Lanczos };

/// `size` is the shorter side, or the height and the width. Shrinking widens the filter, against aliasing.
Expected<Tensor> resize(const Tensor &image, llvm::ArrayRef<int64_t> size, Filter filter);

/// Where the image is smaller than the crop, zeros surround it.
Expected<Tensor> cropCentre(const Tensor &image, int64_t height, int64_t width);

} // namespace tenon::data
