// Works out values while a model is imported, since shapes and axes reach operators as tensors.
//
// A small operation on constants becomes a constant. A small integer tensor that depends on symbolic
// dimensions is tracked as a list of expressions, and stands in the IR as a `tn.dims` of them.
#pragma once

#include "ir/Builder.h"

namespace tenon::onnx {

class Folder {
public:
  explicit Folder(tn::Builder &builder) : builder(builder) {}

  /// The result of a new operation, or a value that makes the operation unnecessary.
  Expected<mlir::Value> fold(mlir::Value result);

  /// A tensor of these row-major elements, of which there must be as many as `shape` holds.
  mlir::Value materialize(llvm::ArrayRef<Dim> elements, llvm::ArrayRef<int64_t> shape, ElementType type);

  /// The elements of an int32 or int64 tensor, if they are known.
  std::optional<Shape> elementsOf(mlir::Value value) const;

private:
  std::optional<Shape> track(mlir::Operation *op) const;
  std::optional<Shape> trackCopies(mlir::Operation *op) const;
  std::optional<Shape> trackPairs(mlir::Operation *op) const;

  tn::Builder &builder;
  llvm::DenseMap<mlir::Value, Shape> tracked;
};

} // namespace tenon::onnx
