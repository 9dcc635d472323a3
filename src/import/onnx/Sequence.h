// A sequence of tensors, made of tensors.
//
// While its length is known it is a list of values, and costs nothing. Otherwise it is packed into two
// tensors: the items' shapes, and all their elements one after another.
#pragma once

#include "import/onnx/Emitter.h"

namespace tenon::onnx {

/// For each axis up to the highest rank, the extent that every item is known to have.
using CommonExtents = std::vector<std::optional<int64_t>>;

CommonExtents knownExtents(llvm::ArrayRef<Dim> shape);
CommonExtents intersect(const CommonExtents &a, const CommonExtents &b);

struct Sequence {
  ElementType type;
  std::vector<Value> items;

  /// int64 [count, rank], or null for a list. The row of an item of lower rank ends in -1s.
  Value shapes;
  Value elements;
  CommonExtents packedExtents;

  bool isPacked() const { return static_cast<bool>(shapes); }
  Dim count() const { return isPacked() ? tn::shapeOf(shapes)[0] : Dim(std::ssize(items)); }
  CommonExtents commonExtents() const;
};

/// With room for items of at least `rank` axes.
Expected<Sequence> pack(Emitter &emit, const Sequence &sequence, int64_t rank = 0);

// The caller has checked each `index` against the count.

/// `rank` says which rank to expect where the items may differ in it; the default is the highest.
Result itemAt(Emitter &emit, const Sequence &sequence, const Dim &index, std::optional<int64_t> rank = {});
Expected<Sequence> insertItem(Emitter &emit, Sequence sequence, const Dim &index, Value item);
Expected<Sequence> eraseItem(Emitter &emit, Sequence sequence, const Dim &index);

} // namespace tenon::onnx
