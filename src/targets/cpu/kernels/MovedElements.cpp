// Operations that copy elements: each maps its result's coordinates to an operand's.

#include "support/Planted.h"
#include "targets/cpu/kernels/Elements.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tenon::cpu {
namespace {

constexpr size_t maxMaskedPieces = 8;

class Mover {
public:
  Mover(Elements &elements, Coordinates at, const Lanes &lanes)
      : elements(elements), code(elements.code), at(std::move(at)), lanes(lanes) {}

  Vec operator()(tn::BroadcastOp op) {
    const Shape from = tn::shapeOf(op.getInput());
    std::optional<size_t> laneAxis;
    for (auto [axis, coordinate, extent, to] : llvm::enumerate(at, from, op.getShape().getValues())) {
      if (extent.isStatic() || extent == to)
        continue;
      // Along the lanes, a branch keeps a load contiguous. It doubles the code, so only a load gets one.
      if (coordinate.step != 0 && !laneAxis && !op.getInput().getDefiningOp())
        laneAxis = axis;
      else
        coordinate = {min(inLanes(coordinate), code.dim(extent) - 1)};
    }
    if (!laneAxis)
      return elements.at(op.getInput(), at, lanes);
    Coordinates repeated = at;
    repeated[*laneAxis] = {};
    return readIf(!equal(code.dim(from[*laneAxis]), 1), op.getInput(), at,
                  [&] { return elements.at(op.getInput(), repeated, lanes); });
  }

  Vec operator()(tn::TransposeOp op) {
    Coordinates source(at.size());
    for (auto [coordinate, axis] : llvm::zip(at, op.getPermutation()))
      source[axis] = coordinate;
    return elements.at(op.getInput(), source, lanes);
  }

  Vec operator()(tn::ReshapeOp op) {
    return elements.at(op.getInput(),
                       elements.reshaped(at, tn::shapeOf(op.getResult()), tn::shapeOf(op.getInput()), lanes),
                       lanes);
  }

  Vec operator()(tn::SliceOp op) {
    for (auto [coordinate, start, step] : llvm::zip(at, op.getStarts().getValues(), op.getSteps()))
      coordinate = coordinate * step + code.dim(start);
    return elements.at(op.getInput(), at, lanes);
  }

  Vec operator()(tn::ConcatOp op) { return pick(op.getInputs(), op.getAxis(), at[op.getAxis()], lanes); }

  Vec operator()(tn::PadOp op) {
    // A load ignores the mask on axes that do not vary by lane, so those need a real branch.
    Bool inAllLanes;
    Bool byLane, throughout;
    for (auto [coordinate, extent, low, high] :
         llvm::zip(at, tn::shapeOf(op.getInput()), op.getLow().getValues(), op.getHigh().getValues())) {
      if (low == 0 && high == 0)
        continue;
      coordinate = coordinate + code.dim(low * -1);
      Bool &valid = coordinate.isUniform() ? inAllLanes : byLane;
      if (!coordinate.isUniform())
        throughout = throughout & liesWithin(coordinate, code.dim(extent));
      if (op.getKind() == tn::PadKind::Constant)
        valid = valid & inRange(inLanes(coordinate), code.dim(extent));
      else
        coordinate = {foldIntoRange(op.getKind(), inLanes(coordinate), code.dim(extent), code.dim(low))};
    }
    auto padding = [&] { return elements.at(op.getValue(), {}, lanes); };
    auto masked = [&] { return readIf(byLane, op.getInput(), at, padding); };
    // Most vectors need no mask. Their own path doubles the code, so nested pads do without.
    const bool isAlone = llvm::hasSingleElement(op->getBlock()->getOps<tn::PadOp>());
    const Bool unmasked = isAlone && byLane.variesByLane() ? throughout : Bool(false);
    return elements.guarded(
        inAllLanes, lanes, [&](const Lanes &) { return readIf(unmasked, op.getInput(), at, masked); },
        padding);
  }

  Vec operator()(tn::GatherOp op) {
    const auto *const indexBegin = at.begin() + op.getAxis();
    const auto *const indexEnd = indexBegin + tn::rankOf(op.getIndices());
    const Coordinates indexAt(indexBegin, indexEnd);
    const bool uniform = llvm::all_of(indexAt, [](const Coordinate &each) { return each.isUniform(); });
    const Vec loaded =
        elements.at(op.getIndices(), indexAt, uniform ? Lanes() : lanes).convert(code.getI64Type());
    const Int given = code.integer(uniform ? loaded.lane(0) : Value(loaded));
    const Int extent = code.dim(tn::shapeOf(op.getInput())[op.getAxis()]);
    const Int index = select(less(given, 0), given + extent, given);
    const Bool valid = inRange(index, extent);
    elements.kernel.failIf((!valid) & lanes.active, "an index is out of range");

    Coordinates source(std::as_const(at).begin(), indexBegin);
    source.push_back({index});
    source.append(indexEnd, std::as_const(at).end());
    return readIf(valid, op.getInput(), source, [&] { return elements.zeros(op, lanes); });
  }

  Vec operator()(tn::BlockOp op) {
    const auto size = static_cast<int64_t>(op.getSize());
    const Coordinate lane = at.pop_back_val();
    at[1] = {at[1].start * size + lane.start, at[1].step * size + lane.step};
    const Dim channels = tn::shapeOf(op.getInput())[1];
    const bool full = channels.isStatic() && channels.value() % size == 0;
    return readIf(full ? Bool() : less(inLanes(at[1]), code.dim(channels)), op.getInput(), at,
                  [&] { return elements.zeros(op, lanes); });
  }

  Vec operator()(tn::UnblockOp op) {
    const int64_t size = op.getInput().getType().getShape().back();
    const Int channel = inLanes(at[1]);
    at[1] = {channel / size};
    at.push_back({channel % size});
    return elements.at(op.getInput(), at, lanes);
  }

  Vec operator()(tn::IotaOp op) { return {code, inLanes(at[op.getAxis()]).emit(code, lanes.count)}; }

  Vec operator()(tn::DimsOp op) {
    const Int index = inLanes(at[0]);
    Int chosen = 0;
    for (auto [number, dim] : llvm::enumerate(op.getValues().getValues()))
      chosen = select(equal(index, static_cast<int64_t>(number)), code.dim(dim), chosen);
    return {code, chosen.emit(code, lanes.count)};
  }

private:
  Int inLanes(const Coordinate &coordinate) { return elements.inLanes(coordinate, lanes); }

  /// False if that takes a test for each lane.
  Bool liesWithin(const Coordinate &coordinate, const Int &extent) const {
    if (coordinate.start.variesByLane())
      return false;
    return inRange(coordinate.start, extent) &
           inRange(coordinate.start + coordinate.step * (lanes.count - 1), extent);
  }

  Vec readIf(const Bool &valid, Value input, const Coordinates &source, llvm::function_ref<Vec()> otherwise) {
    return elements.guarded(
        valid, lanes, [&](const Lanes &inside) { return elements.at(input, source, inside); }, otherwise);
  }

  /// Finds the piece by halving, so that a long list costs few tests and little nesting.
  Vec pick(mlir::ValueRange pieces, size_t axis, const Coordinate &along, const Lanes &active) {
    if (pieces.size() == 1) {
      if (tn::shapeOf(pieces[0])[axis] == 0)
        return elements.zeros(pieces[0], active);
      Coordinates source = at;
      source[axis] = along;
      return elements.at(pieces[0], source, active);
    }
    const size_t half = pieces.size() / 2;
    Dim boundary;
    for (Value piece : pieces.take_front(half))
      boundary = boundary + tn::shapeOf(piece)[axis];
    const Bool before = less(inLanes(along), code.dim(boundary));
    const Lanes later = before.variesByLane() ? Lanes{active.count, active.active & !before} : active;
    // Masks would visit every piece for each vector. A long list skips the halves that no lane lies in.
    const bool skips = pieces.size() > maxMaskedPieces && along.step > 0 && !along.start.variesByLane();
    auto fromHalf = [&](mlir::ValueRange some, const Coordinate &within, const Lanes &inside,
                        const Bool &needed) {
      return elements.guarded(
          needed, inside, [&](const Lanes &same) { return pick(some, axis, within, same); },
          [&] { return elements.zeros(some[0], inside); });
    };
    return elements.guarded(
        before, active,
        [&](const Lanes &earlier) {
          return fromHalf(pieces.take_front(half), along, earlier,
                          skips ? less(along.start, code.dim(boundary)) : Bool(true));
        },
        [&] {
          return fromHalf(pieces.drop_front(half), along + code.dim(boundary * -1), later,
                          skips ? !less(along.start + along.step * (active.count - 1), code.dim(boundary))
                                : Bool(true));
        });
  }

  /// `index` is at least `-low`.
  static Int foldIntoRange(tn::PadKind kind, const Int &index, const Int &extent, const Int &low) {
    if (kind == tn::PadKind::Edge)
      return min(max(index, 0), extent - 1);
    if (kind == tn::PadKind::Wrap)
      return (index + low * extent) % extent;
    const Int period = (extent - 1) * 2 + (planted("reflection-repeats-edge") ? 1 : 0);
    const Int phase = max(index, index * -1) % period;
    return min(phase, period - phase);
  }

  Elements &elements;
  Code &code;
  Coordinates at;
  Lanes lanes;
};

} // namespace

Vec movedElement(Elements &elements, mlir::Operation *op, const Coordinates &at, const Lanes &lanes) {
  return llvm::TypeSwitch<mlir::Operation *, Vec>(op)
      .Case<tn::BroadcastOp, tn::TransposeOp, tn::SliceOp, tn::ConcatOp, tn::PadOp, tn::GatherOp, tn::BlockOp,
            tn::UnblockOp, tn::ReshapeOp, tn::IotaOp, tn::DimsOp>(
          [&](auto typed) { return Mover(elements, at, lanes)(typed); });
}

} // namespace tenon::cpu
