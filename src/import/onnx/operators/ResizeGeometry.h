// How large Resize makes each axis, and where in the input each new element lies.
//
// Coordinates are float64 tensors, which fold to constants when the sizes are known. Each comes from one
// division, so that a coordinate that is exactly whole or half comes out so.
#pragma once

#include "import/onnx/Converter.h"

namespace tenon::onnx {

struct ResizedAxis {
  int64_t axis;
  Dim from, to;
  /// The scale is their quotient. Both are float64 scalars.
  Value numerator, denominator;
  /// The new length before it is rounded down.
  Value length;
  /// Whether the scale is known to be `to / from`.
  bool exact = false;
  /// Whether the scale was given as a float32, and so is only that precise.
  bool rounded = false;
  /// The region of interest, as fractions of the axis; null for all of it.
  Value start, end;
};

using ResizedAxes = llvm::SmallVector<ResizedAxis>;

Expected<ResizedAxes> resizeByScales(Emitter &emit, Value input, Axes axes, Value scales);
/// `policy` is a keep_aspect_ratio_policy.
Expected<ResizedAxes> resizeToSizes(Emitter &emit, Value input, Axes axes, Value sizes,
                                    std::string_view policy);
Error setRegion(Emitter &emit, ResizedAxes &axes, Value roi);

/// A vector of the coordinates in the input, by a coordinate_transformation_mode. `toIndex` says that they
/// will be rounded to whole numbers.
Result sourceCoordinates(Emitter &emit, const ResizedAxis &axis, std::string_view transformation,
                         bool toIndex);

} // namespace tenon::onnx
