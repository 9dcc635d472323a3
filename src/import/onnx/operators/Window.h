// A window that slides over the spatial axes of [N, C, spatial...], as in convolution and pooling.
//
// What tn has no whole operation for goes through patches: [N, C, K, P] holds, for each of the P positions
// of the window, its K elements. Both are numbered in row-major order.
#pragma once

#include "import/onnx/Converter.h"

namespace tenon::onnx {

struct Window {
  Shape sizes;
  Extents strides, dilations;
  Shape padLow, padHigh;
  bool ceilMode = false;

  size_t rank() const { return sizes.size(); }
  Dim span(size_t axis) const { return (sizes[axis] - 1) * dilations[axis] + 1; }
  Shape padded(llvm::ArrayRef<Dim> extents) const;
  /// How often it fits along each axis, by the rule of `tn.pool`.
  Shape positions(llvm::ArrayRef<Dim> extents) const;
  /// A window without `ceilMode` whose padding holds all of this one's positions, and perhaps one more.
  Window withOverhangPadded() const;
};

enum class AutoPad : std::uint8_t { None, SameUpper, SameLower, Valid };

inline Shape joined(llvm::ArrayRef<Dim> front, llvm::ArrayRef<Dim> back) {
  Shape shape(front);
  shape.append(back.begin(), back.end());
  return shape;
}
inline Shape spatialShape(Value input) { return Shape(llvm::ArrayRef(shapeOf(input)).drop_front(2)); }
/// [N, C] of `input`, and then `rest`.
inline Shape withSpatialShape(Value input, llvm::ArrayRef<Dim> rest) {
  return joined(llvm::ArrayRef(shapeOf(input)).take_front(2), rest);
}

/// A list as long as `fallback`, with entries from `least` to below 2^31.
Expected<Extents> readList(Node &node, Name attribute, const Extents &fallback, int64_t least);
Expected<AutoPad> readAutoPad(Node &node);
Expected<Shape> readKernelShape(Node &node, size_t rank);
/// Reads strides, dilations and pads.
Expected<Window> readExplicitWindow(Node &node, llvm::ArrayRef<Dim> sizes);
/// Also reads auto_pad, and requires that the window fits into `extents`.
Expected<Window> readWindow(Emitter &emit, Node &node, llvm::ArrayRef<Dim> extents, llvm::ArrayRef<Dim> sizes,
                            bool ceilMode = false);
Error requireFit(Emitter &emit, const Window &window, llvm::ArrayRef<Dim> extents);

/// The part of each spatial axis from `starts`.
Result crop(Emitter &emit, Value input, llvm::ArrayRef<Dim> starts, llvm::ArrayRef<Dim> sizes);
/// [K, P]: where along `axis` of the padded input each element of each patch lies.
Result patchCoordinates(Emitter &emit, const Window &window, llvm::ArrayRef<Dim> positions, size_t axis);
/// The patches of `input`, with `fill` for padding.
Result gatherPatches(Emitter &emit, Value input, const Window &window, double fill = 0);
/// Adds patches up into [N, C, canvas...], which includes the padding and must hold them all.
Result sumPatches(Emitter &emit, Value patches, const Window &window, llvm::ArrayRef<Dim> positions,
                  llvm::ArrayRef<Dim> canvas);

} // namespace tenon::onnx
