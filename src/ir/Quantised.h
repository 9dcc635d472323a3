// Quantisation in tn. It has no operations of its own: these build and recognise the element-wise forms
// that the importers also write. A quantised number q stands for (q - zeroPoint) * scale.
#pragma once

#include "ir/Builder.h"

namespace tenon::tn {

/// For a whole tensor of int8 or uint8.
struct Quantisation {
  float scale = 1;
  int64_t zeroPoint = 0;
  ElementType type = ElementType::UInt8;

  int64_t lowest() const { return type == ElementType::Int8 ? INT8_MIN : 0; }
  int64_t highest() const { return lowest() + UINT8_MAX; }
  bool operator==(const Quantisation &) const = default;
};

/// From float32, and back to it.
mlir::Value quantise(Builder &builder, mlir::Value real, const Quantisation &quantisation);
mlir::Value dequantise(Builder &builder, mlir::Value whole, const Quantisation &quantisation);

/// The difference, in int32.
mlir::Value subtractZeroPoint(Builder &builder, mlir::Value whole, int64_t zeroPoint);

struct Conversion {
  mlir::Value source;
  Quantisation quantisation;
};

/// What `whole` was quantised from, if it was, with a constant scale and zero point.
std::optional<Conversion> matchQuantise(mlir::Value whole);
/// What `real` was dequantised from, likewise.
std::optional<Conversion> matchDequantise(mlir::Value real);
/// The same for what `subtractZeroPoint` gives, with a scale of 1.
std::optional<Conversion> matchSteps(mlir::Value steps);

/// Weights as whole numbers, with a scale for each entry of one axis.
struct Grid {
  /// Int32, at most 255 either way.
  Tensor steps;
  std::vector<float> scales;
};

/// The grid on which float32 weights lie, up to their own rounding, as dequantised weights do.
std::optional<Grid> recoverGrid(const Tensor &weights, int64_t axis);

} // namespace tenon::tn
