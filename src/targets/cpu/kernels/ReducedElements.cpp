// Operations that combine many input elements into each result element.

#include "support/Planted.h"
#include "targets/cpu/code/Cast.h"
#include "targets/cpu/kernels/Elements.h"

namespace tenon::cpu {
namespace {

using tn::ReduceKind;

/// A longer float32 sum is kept in float64, where its rounding errors stay negligible.
constexpr int64_t longestNarrowSum = 4096;
/// Independent chains that hide the latency of an addition.
constexpr int64_t chains = 4;
constexpr int64_t unrolledTaps = 3;

/// The running state of one reduction.
class Accumulator {
public:
  Accumulator(Code &code, ReduceKind kind, ElementType type, const Dim &count)
      : code(code), kind(kind), source(type), type(type) {
    const bool sums = kind == ReduceKind::Sum || kind == ReduceKind::Mean;
    if (sums && type == ElementType::Float32 && (!count.isStatic() || count.value() > longestNarrowSum))
      this->type = ElementType::Float64;
    // A mean fits the type even where the sum does not.
    if (kind == ReduceKind::Mean && !isFloat(type))
      this->type = isSignedInteger(type) ? ElementType::Int64 : ElementType::UInt64;
  }

  Vec identity(int64_t lanes) const {
    if (kind == ReduceKind::Max && !planted("maximum-starts-at-zero"))
      return lowestOf(code, type, lanes);
    if (kind == ReduceKind::Min)
      return highestOf(code, type, lanes);
    return state(Vec::filled(code, code.storageType(type), lanes, kind == ReduceKind::Prod ? 1 : 0));
  }

  Vec state(Value value) const { return typed(code, value, type); }
  Vec admit(const Vec &element) const { return cast(element, source, type); }

  Vec combine(const Vec &a, const Vec &b) const {
    switch (kind) {
    case ReduceKind::Max:
      return maximum(a, b);
    case ReduceKind::Min:
      return minimum(a, b);
    case ReduceKind::Prod:
      return a * b;
    default:
      return a + b;
    }
  }

  Vec acrossLanes(Vec total) const {
    while (total.lanes() > 1)
      total = combine(total.slice(0, total.lanes() / 2), total.slice(total.lanes() / 2, total.lanes() / 2));
    return total;
  }

  Vec finish(Vec total, const Int &count) const {
    if (kind == ReduceKind::Mean) {
      const Vec divisor(code, (total.isFloat() ? count : max(count, 1)).emit(code, total.lanes()));
      total = total / cast(divisor, ElementType::Int64, type);
    }
    return cast(total, type, source);
  }

private:
  Code &code;
  ReduceKind kind;
  ElementType source, type;
};

class Reducer {
public:
  Reducer(Elements &elements, tn::ReduceOp op, Coordinates at)
      : elements(elements), code(elements.code), op(op), at(std::move(at)), shape(tn::shapeOf(op.getInput())),
        extents(code.dims(shape)), accumulator(code, op.getKind(), tn::elementTypeOf(op), count()) {}

  /// Each lane reduces its own elements.
  Vec byLane(const Lanes &lanes) {
    const Vec total = nest(op.getAxes(), accumulator.identity(lanes.count), [&](const Vec &partial) {
      return accumulator.combine(partial, accumulator.admit(elements.at(op.getInput(), at, lanes)));
    });
    const Dim terms = planted("symbolic-count-off-by-one", op) && !count().isStatic() ? count() + 1 : count();
    return accumulator.finish(total, code.dim(terms));
  }

  /// The lanes share one result's elements.
  Vec acrossLanes(const Lanes &resultLanes) {
    llvm::ArrayRef<int64_t> outer = op.getAxes();
    size_t first = shape.size();
    while (first > 0 && (shape[first - 1] == 1 || llvm::is_contained(outer, first - 1)) &&
           (product(llvm::ArrayRef(shape).drop_front(first)) == 1 ||
            axesMerge(op.getInput(), first - 1, shape.size())))
      --first;
    outer = outer.take_while([&](int64_t axis) { return std::cmp_less(axis, first); });
    const Int run = product(llvm::ArrayRef(extents).drop_front(first));
    int64_t width = elements.kernel.lanes(code.getF32Type()) * chains;
    while (run.isStatic() && width > 1 && width > run.value())
      width /= 2;

    const Vec total = nest(outer, accumulator.identity(width), [&](const Vec &partial) {
      auto addVector = [&](const Int &start, const Lanes &lanes, const Values &carried) {
        setFlatIndex(at, extents, first, shape.size(), {start, 1}, true);
        const Vec values = accumulator.admit(elements.at(op.getInput(), at, lanes)).slice(0, width);
        const Bool used = lanes.count == width ? lanes.active : less(code.laneNumbers(width), lanes.count);
        return Values{accumulator.combine(accumulator.state(carried[0]),
                                          select(used, values, accumulator.identity(width)))};
      };
      return accumulator.state(code.loopInVectors(run, width, {partial}, addVector)[0]);
    });
    const Vec result = accumulator.finish(accumulator.acrossLanes(total), code.dim(count()));
    return result.with(Vec::repeated(code, result.lane(0), resultLanes.count));
  }

private:
  Dim count() {
    Dim total = 1;
    for (int64_t axis : op.getAxes())
      total = total * shape[axis];
    return total;
  }

  Vec nest(llvm::ArrayRef<int64_t> axes, const Vec &partial, llvm::function_ref<Vec(const Vec &)> innermost) {
    if (axes.empty())
      return innermost(partial);
    auto body = [&](const Int &index, const Values &carried) {
      at[axes.front()] = {index};
      return Values{nest(axes.drop_front(), accumulator.state(carried[0]), innermost)};
    };
    return accumulator.state(code.loop(0, extents[axes.front()], {partial}, body)[0]);
  }

  Elements &elements;
  Code &code;
  tn::ReduceOp op;
  Coordinates at;
  Shape shape;
  Ints extents;
  Accumulator accumulator;
};

class Pooler {
public:
  Pooler(Elements &elements, tn::PoolOp op, const Coordinates &at, const Lanes &lanes)
      : elements(elements), code(elements.code), op(op), origin(at), lanes(lanes),
        extents(code.dims(tn::shapeOf(op.getInput()))),
        accumulator(code, op.getKind() == tn::PoolKind::Max ? ReduceKind::Max : ReduceKind::Mean,
                    tn::elementTypeOf(op), product(toShape(op.getWindow()))) {
    for (size_t axis = 0; axis < op.getWindow().size(); ++axis)
      origin[axis + 2] =
          at[axis + 2] * op.getStrides()[axis] + code.dim(op.getPadLow().getValues()[axis] * -1);
  }

  Vec run() {
    const Vec total = slide(0, origin, lanes, accumulator.identity(lanes.count));
    return accumulator.finish(total, op.getKind() == tn::PoolKind::Max ? 1 : max(divisor(), 1));
  }

private:
  bool staysInside(size_t axis) {
    return !op.getCeilMode() && op.getPadLow().getValues()[axis] == 0 &&
           op.getPadHigh().getValues()[axis] == 0;
  }

  Vec slide(size_t axis, Coordinates at, const Lanes &active, const Vec &partial) {
    if (axis == op.getWindow().size())
      return accumulator.combine(partial, accumulator.admit(elements.at(op.getInput(), at, active)));
    auto tap = [&](const Int &index, const Values &carried) {
      at[axis + 2] = origin[axis + 2] + index * op.getDilations()[axis];
      const Vec before = accumulator.state(carried[0]);
      const Bool valid =
          staysInside(axis) ? Bool() : inRange(elements.inLanes(at[axis + 2], lanes), extents[axis + 2]);
      return Values{elements.guarded(
          valid, active, [&](const Lanes &inside) { return slide(axis + 1, at, inside, before); },
          [&] { return before; })};
    };
    return accumulator.state(code.unroll(op.getWindow()[axis], unrolledTaps, {partial}, tap)[0]);
  }

  /// The number of taps that count towards an average.
  Int divisor() {
    Int total = 1;
    for (auto [axis, size] : llvm::enumerate(op.getWindow())) {
      if (staysInside(axis) || planted("average-counts-padding", op)) {
        total = total * size;
        continue;
      }
      const Int start = elements.inLanes(origin[axis + 2], lanes);
      auto tapsBefore = [&](const Int &edge) {
        return min(ceilDiv(max(edge - start, 0), op.getDilations()[axis]), size);
      };
      const Int end = extents[axis + 2];
      total = total * (op.getCountPadding() ? tapsBefore(end + code.dim(op.getPadHigh().getValues()[axis]))
                                            : tapsBefore(end) - tapsBefore(0));
    }
    return total;
  }

  Elements &elements;
  Code &code;
  tn::PoolOp op;
  Coordinates origin;
  Lanes lanes;
  Ints extents;
  Accumulator accumulator;
};

} // namespace

bool reducesInnermostAxis(tn::ReduceOp reduce) {
  const Shape shape = tn::shapeOf(reduce.getInput());
  for (size_t axis = shape.size(); axis-- > 0;)
    if (shape[axis] != 1)
      return llvm::is_contained(reduce.getAxes(), axis);
  return false;
}

Vec reducedElement(Elements &elements, tn::ReduceOp reduce, const Coordinates &at, const Lanes &lanes) {
  Reducer reducer(elements, reduce, at);
  const bool uniform = llvm::all_of(at, [](const Coordinate &each) { return each.isUniform(); });
  return uniform && reducesInnermostAxis(reduce) ? reducer.acrossLanes(lanes) : reducer.byLane(lanes);
}

Vec pooledElement(Elements &elements, tn::PoolOp pool, const Coordinates &at, const Lanes &lanes) {
  return Pooler(elements, pool, at, lanes).run();
}

} // namespace tenon::cpu
