// Index arithmetic on tensors, which turns ONNX's many ways of picking and placing elements into
// `tn.gather` and `tn.scatter` on one axis.
#pragma once

#include "import/onnx/Converter.h"

namespace tenon::onnx {

inline bool isIndexType(ElementType type) { return type == ElementType::Int64 || type == ElementType::Int32; }
Error checkIndexType(Value indices);

/// As int64, with `extent` added to the negative ones.
Result countFromEnd(Emitter &emit, const Term &indices, const Dim &extent);
/// 0 <= index < extent, for int64 indices.
Result isWithin(Emitter &emit, const Term &indices, const Dim &extent);
/// 0, 1, 2, ... along one axis of `shape`, with extent 1 on the others.
Result positionsAlong(Emitter &emit, llvm::ArrayRef<Dim> shape, int64_t axis);
Result asVector(Emitter &emit, const Term &input);
Result moveAxis(Emitter &emit, Value input, int64_t from, int64_t to);
/// The int64 indices at which a vector of bools is true.
Result truePositions(Emitter &emit, Value mask);

/// Numbers the rows that some leading axes of a tensor make, from a coordinate on each of them. A
/// coordinate outside its axis gives a number that is out of range too, and so fails the run.
class RowNumbers {
public:
  explicit RowNumbers(Emitter &emit) : emit(emit) {}

  /// The next axis, with coordinates that are known to lie inside it.
  void addTrusted(const Term &coordinates, const Dim &extent);
  void add(const Term &coordinates, const Dim &extent);
  /// The coordinates must broadcast to `shape`.
  Result finish(llvm::ArrayRef<Dim> shape);

private:
  Emitter &emit;
  std::optional<Term> numbers, valid;
};

/// `input`, with its first `axes` axes merged into one.
Result asRows(Emitter &emit, Value input, int64_t axes);
/// The flat indices into `data` that GatherElements and ScatterElements mean by `indices`.
Result elementNumbers(Emitter &emit, Value data, Value indices, int64_t axis);
/// Adds to `rows` the coordinates that the last axis of `indices` holds, one for each of `extents`.
Error addIndexTuples(Emitter &emit, RowNumbers &rows, Value indices, llvm::ArrayRef<Dim> extents);
Result gatherElements(Emitter &emit, Value data, Value indices, int64_t axis);

} // namespace tenon::onnx
