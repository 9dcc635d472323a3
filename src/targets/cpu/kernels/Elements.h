// Computes any value of a kernel's body at a given position, a vector of elements at a time.
//
// Each operation says how its elements follow from its operands' elements, so a fused chain needs no
// memory between its steps. Arguments of the body are loaded. A generator that has computed a value by
// other means, such as a convolution's accumulators, records it in the position and asks for the root.
#pragma once

#include "targets/cpu/kernels/Kernel.h"

namespace tenon::cpu {

/// An index along one axis: in lane `i`, `start + i * step`. `start` may itself vary by lane.
struct Coordinate {
  Int start = 0;
  int64_t step = 0;

  bool isUniform() const { return step == 0 && !start.variesByLane(); }
  Coordinate operator+(const Int &offset) const { return {start + offset, step}; }
  Coordinate operator*(int64_t factor) const { return {start * factor, step * factor}; }
};

using Coordinates = llvm::SmallVector<Coordinate, 6>;

struct Position {
  Position(Coordinates coordinates, const Lanes &lanes);

  Coordinates coordinates;
  Lanes lanes;
  /// The values that have been computed here.
  llvm::SmallDenseMap<Value, Value, 8> known;
};

class Elements {
public:
  explicit Elements(Kernel &kernel) : kernel(kernel), code(kernel.code) {}

  /// Axes of extent 1 ignore their coordinate, which is how broadcasting works.
  Vec at(Value value, Position &position);
  Vec at(Value value, const Coordinates &coordinates, const Lanes &lanes);
  /// Computes the kernel's result at `position` and stores it.
  void storeResult(Position &position);

  /// Gives the elements of a value that a generator holds itself.
  using Source = std::function<Vec(const Coordinates &, const Lanes &)>;
  void provide(Value value, Source source) { sources[value] = std::move(source); }
  /// Reads from a row-major buffer with the shape of `value`.
  Vec load(const Pointer &buffer, Value value, const Coordinates &coordinates, const Lanes &lanes);
  /// The same elements' coordinates under another shape.
  Coordinates reshaped(const Coordinates &coordinates, const Shape &from, const Shape &to,
                       const Lanes &lanes);

  /// The coordinate in each lane.
  Int inLanes(const Coordinate &coordinate, const Lanes &lanes);
  /// `inside` where `valid` holds and `outside` elsewhere. `inside` touches no memory in other lanes.
  Vec guarded(const Bool &valid, const Lanes &lanes, llvm::function_ref<Vec(const Lanes &)> inside,
              llvm::function_ref<Vec()> outside);
  Vec zeros(Value like, const Lanes &lanes);

  Kernel &kernel;
  Code &code;

private:
  Vec compute(Value value, Position &position);
  std::pair<Pointer, Int> locate(Pointer buffer, Value value, const Coordinates &coordinates);

  llvm::DenseMap<Value, Source> sources;
};

// One function for each family of operations.
Vec elementwiseElement(Elements &elements, mlir::Operation *op, Position &position);
Vec movedElement(Elements &elements, mlir::Operation *op, const Coordinates &at, const Lanes &lanes);
Vec reducedElement(Elements &elements, tn::ReduceOp reduce, const Coordinates &at, const Lanes &lanes);
Vec pooledElement(Elements &elements, tn::PoolOp pool, const Coordinates &at, const Lanes &lanes);

/// Whether the operation does arithmetic on 16-bit floats, which kernels can only move and convert.
bool computesInNarrowFloats(mlir::Operation &op);

/// Whether the reduction runs along its input's innermost axis, and so wants the lanes for itself.
bool reducesInnermostAxis(tn::ReduceOp reduce);

/// Whether axes [first, end) of `value` can be walked as one: with the flat index as the coordinate of
/// the last of them whose extent is not 1, and zero for the others.
bool axesMerge(Value value, size_t first, size_t end);
/// Sets the coordinates of axes [first, end) from a flat index: in that way if `merged`, else one by one.
void setFlatIndex(Coordinates &coordinates, llvm::ArrayRef<Int> extents, size_t first, size_t end,
                  const Coordinate &index, bool merged);

} // namespace tenon::cpu
