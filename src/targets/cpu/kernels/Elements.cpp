#include "targets/cpu/kernels/Elements.h"

#include "ir/Constants.h"
#include "targets/cpu/code/Cast.h"

#include <cstring>

namespace tenon::cpu {
namespace {

Coordinates broadcastTo(Value value, const Coordinates &coordinates) {
  Coordinates own;
  for (auto [extent, coordinate] : llvm::zip(tn::shapeOf(value), coordinates))
    own.push_back(extent == 1 ? Coordinate() : coordinate);
  return own;
}

Vec scalarConstant(Code &code, Value value, int64_t lanes) {
  const Tensor tensor = *tn::constantValue(value);
  int64_t bits = 0;
  std::memcpy(&bits, tensor.bytes(), byteSizeOf(tensor.type()));
  return Vec::filledWithBits(code, code.storageType(tensor.type()), lanes, bits);
}

/// Whether the operation reads its operands at its own coordinates on every axis whose extent it keeps.
bool keepsCoordinates(mlir::Operation *op, size_t first, size_t end) {
  if (auto slice = mlir::dyn_cast<tn::SliceOp>(op))
    return llvm::all_of(slice.getSteps().slice(first, end - first), [](int64_t step) { return step == 1; });
  return op->hasTrait<tn::Elementwise>() ||
         mlir::isa<tn::BroadcastOp, tn::PadOp, tn::ConcatOp, tn::ConstantOp>(op);
}

/// The fewest leading axes of each shape, and at least one of `to`, that provably hold as many elements.
std::pair<size_t, size_t> matchingAxes(llvm::ArrayRef<Dim> from, llvm::ArrayRef<Dim> to) {
  for (size_t given = 1; given <= to.size(); ++given)
    for (size_t taken = 0; taken <= from.size(); ++taken)
      if (product(from.take_front(taken)) == product(to.take_front(given)))
        return {taken, given};
  return {from.size(), to.size()};
}

} // namespace

Position::Position(Coordinates at, const Lanes &lanes) : coordinates(std::move(at)), lanes(lanes) {
  if (lanes.count == 1)
    for (Coordinate &coordinate : coordinates)
      coordinate.step = 0;
}

Vec Elements::at(Value value, Position &position) {
  if (!position.known.contains(value)) {
    const Value computed = compute(value, position);
    position.known[value] = computed;
  }
  return typed(code, position.known[value], tn::elementTypeOf(value));
}

Vec Elements::at(Value value, const Coordinates &coordinates, const Lanes &lanes) {
  Position position(coordinates, lanes);
  return at(value, position);
}

Vec Elements::compute(Value value, Position &position) {
  if (const auto source = sources.find(value); source != sources.end())
    return source->second(broadcastTo(value, position.coordinates), position.lanes);
  mlir::Operation *op = value.getDefiningOp();
  if (op && op->hasTrait<tn::Elementwise>())
    return elementwiseElement(*this, op, position);
  const Coordinates coordinates = broadcastTo(value, position.coordinates);
  if (!op)
    return load(kernel.buffer(value), value, coordinates, position.lanes);
  if (mlir::isa<tn::ConstantOp>(op))
    return scalarConstant(code, value, position.lanes.count);
  if (auto reduce = mlir::dyn_cast<tn::ReduceOp>(op))
    return reducedElement(*this, reduce, coordinates, position.lanes);
  if (auto pool = mlir::dyn_cast<tn::PoolOp>(op))
    return pooledElement(*this, pool, coordinates, position.lanes);
  return movedElement(*this, op, coordinates, position.lanes);
}

std::pair<Pointer, Int> Elements::locate(Pointer buffer, Value value, const Coordinates &coordinates) {
  Int laneStride = 0;
  for (auto [coordinate, stride] : llvm::zip(coordinates, rowMajorStrides(code.dims(tn::shapeOf(value))))) {
    buffer = buffer + coordinate.start * stride;
    laneStride = laneStride + stride * coordinate.step;
  }
  return {buffer, laneStride};
}

Vec Elements::load(const Pointer &buffer, Value value, const Coordinates &coordinates, const Lanes &lanes) {
  const auto [pointer, stride] = locate(buffer, value, coordinates);
  return {code, code.load(pointer, lanes, stride)};
}

Coordinates Elements::reshaped(const Coordinates &coordinates, const Shape &from, const Shape &to,
                               const Lanes &lanes) {
  Coordinates result(to.size());
  for (size_t source = 0, target = 0; target < to.size();) {
    const auto [taken, given] =
        matchingAxes(llvm::ArrayRef(from).drop_front(source), llvm::ArrayRef(to).drop_front(target));
    Coordinate flat;
    for (const size_t end = source + taken; source < end; ++source) {
      const Int extent = code.dim(from[source]);
      if (extent.is(1))
        continue;
      flat = extent.isStatic() ? flat * extent.value() : Coordinate{inLanes(flat, lanes) * extent};
      flat = {flat.start + coordinates[source].start, flat.step + coordinates[source].step};
    }
    setFlatIndex(result, code.dims(to), target, target + given,
                 given == 1 ? flat : Coordinate{inLanes(flat, lanes)}, given == 1);
    target += given;
  }
  return result;
}

void Elements::storeResult(Position &position) {
  const auto [pointer, stride] = locate(kernel.result(), kernel.root(), position.coordinates);
  code.store(pointer, at(kernel.root(), position), position.lanes, stride);
}

Int Elements::inLanes(const Coordinate &coordinate, const Lanes &lanes) {
  return coordinate.step == 0 ? coordinate.start
                              : coordinate.start + code.laneNumbers(lanes.count) * coordinate.step;
}

Vec Elements::guarded(const Bool &valid, const Lanes &lanes, llvm::function_ref<Vec(const Lanes &)> inside,
                      llvm::function_ref<Vec()> outside) {
  if (valid.variesByLane()) {
    const Vec chosen = inside({lanes.count, lanes.active & valid});
    return select(valid, chosen, outside());
  }
  bool isSigned = true;
  auto only = [&](const Vec &vector) {
    isSigned = vector.isSigned();
    return Values{vector};
  };
  const Value result =
      code.branch(valid, [&] { return only(inside(lanes)); }, [&] { return only(outside()); })[0];
  return {code, result, !isSigned};
}

Vec Elements::zeros(Value like, const Lanes &lanes) {
  const ElementType type = tn::elementTypeOf(like);
  return typed(code, Vec::filledWithBits(code, code.storageType(type), lanes.count, 0), type);
}

bool computesInNarrowFloats(mlir::Operation &op) {
  return !op.hasAttr("bf16") && !op.hasTrait<tn::Movement>() &&
         !mlir::isa<tn::CastOp, tn::BitcastOp, tn::SelectOp, tn::BlockOp, tn::YieldOp>(op) &&
         llvm::any_of(op.getOperands(), [](Value operand) {
           return isFloat(tn::elementTypeOf(operand)) && byteSizeOf(tn::elementTypeOf(operand)) == 2;
         });
}

bool axesMerge(Value value, size_t first, size_t end) {
  auto extentsOf = [&](Value each) {
    const Shape shape = tn::shapeOf(each);
    return shape.empty() ? Shape(end - first, 1) : Shape(shape.begin() + first, shape.begin() + end);
  };
  const Shape repeated(end - first, 1);
  llvm::SmallPtrSet<mlir::Operation *, 16> seen;
  Values pending{value};
  while (!pending.empty()) {
    mlir::Operation *op = pending.pop_back_val().getDefiningOp();
    // A product's result is handed to the epilogue, not addressed.
    if (!op || mlir::isa<tn::ConvOp, tn::MatMulOp>(op) || !seen.insert(op).second)
      continue;
    if (tn::rankOf(op->getResult(0)) == 0)
      continue;
    if (!keepsCoordinates(op, first, end))
      return false;
    const bool broadcasts = op->hasTrait<tn::Elementwise>() || mlir::isa<tn::BroadcastOp>(op);
    for (Value operand : op->getOperands()) {
      const Shape extents = extentsOf(operand);
      const bool mayRepeat = broadcasts || tn::rankOf(operand) == 0;
      if (extents != extentsOf(op->getResult(0)) && !(mayRepeat && extents == repeated))
        return false;
      pending.push_back(operand);
    }
  }
  return true;
}

void setFlatIndex(Coordinates &coordinates, llvm::ArrayRef<Int> extents, size_t first, size_t end,
                  const Coordinate &index, bool merged) {
  if (!merged) {
    for (auto [axis, coordinate] : llvm::enumerate(unflatten(index.start, extents.slice(first, end - first))))
      coordinates[first + axis] = {coordinate};
    return;
  }
  std::fill(coordinates.begin() + first, coordinates.begin() + end, Coordinate());
  for (size_t axis = end; axis-- > first;)
    if (!extents[axis].is(1)) {
      coordinates[axis] = index;
      return;
    }
}

} // namespace tenon::cpu
