// How Keras's interpolations are spelled for ONNX's Resize.
#pragma once

#include "import/keras/Call.h"

namespace tenon::keras {

/// `interpolation` is "nearest", "bilinear" or "bicubic".
inline Builder::Attributes resizeAttributes(std::string_view interpolation, bool antialias) {
  if (interpolation == "nearest")
    return {{"mode", std::string("nearest")}, {"nearest_mode", std::string("round_prefer_ceil")}};
  const bool isCubic = interpolation == "bicubic";
  return {{"mode", std::string(isCubic ? "cubic" : "linear")},
          {"cubic_coeff_a", -0.5F},
          {"exclude_outside", int64_t{isCubic || antialias}},
          {"antialias", int64_t{antialias}}};
}

} // namespace tenon::keras
