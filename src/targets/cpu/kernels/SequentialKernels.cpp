#include "targets/cpu/kernels/SequentialKernels.h"

#include "support/Planted.h"
#include "targets/cpu/kernels/Elements.h"

#include <mlir/Dialect/SCF/IR/SCF.h>

namespace tenon::cpu {
namespace {

constexpr int64_t columnsPerTask = 1024;
constexpr int64_t elementsPerTask = 8192;

/// Consecutive elements of an operand, from a row-major index.
Vec loadFlat(Kernel &kernel, Value operand, const Int &index, const Lanes &lanes = {}) {
  const Ints extents = kernel.code.dims(tn::shapeOf(operand));
  Coordinates at(extents.size());
  setFlatIndex(at, extents, 0, extents.size(), {index, 1}, true);
  return Elements(kernel).at(operand, at, lanes);
}

void forEachVector(Code &code, const Int &count, int64_t lanes,
                   llvm::function_ref<void(const Int &, const Lanes &)> body) {
  code.loopInVectors(count, lanes, {}, [&](const Int &start, const Lanes &active, const Values &) {
    body(start, active);
    return Values();
  });
}

/// Repeats `step` on the state for as long as `continues` holds of it.
Ints loopWhile(Code &code, const Ints &initial, llvm::function_ref<Bool(const Ints &)> continues,
               llvm::function_ref<Ints(const Ints &)> step) {
  auto toValues = [&](const Ints &ints) {
    return llvm::map_to_vector(ints, [&](const Int &each) { return each.emit(code); });
  };
  auto toInts = [&](mlir::ValueRange values) {
    return llvm::map_to_vector<6>(values, [&](Value each) { return code.integer(each); });
  };
  const llvm::SmallVector<mlir::Type> types(initial.size(), code.getI64Type());
  const llvm::SmallVector<mlir::Location> locations(initial.size(), code.getLoc());
  auto loop = mlir::scf::WhileOp::create(code, types, toValues(initial));
  const Code::InsertionGuard guard(code);
  const mlir::ValueRange tested = code.createBlock(&loop.getBefore(), {}, types, locations)->getArguments();
  mlir::scf::ConditionOp::create(code, continues(toInts(tested)).emit(code), tested);
  const mlir::ValueRange current = code.createBlock(&loop.getAfter(), {}, types, locations)->getArguments();
  mlir::scf::YieldOp::create(code, toValues(step(toInts(current))));
  return toInts(loop.getResults());
}

Vec combine(tn::ScatterKind kind, const Vec &current, const Vec &update) {
  switch (kind) {
  case tn::ScatterKind::Replace:
    return update;
  case tn::ScatterKind::Add:
    return current + update;
  case tn::ScatterKind::Mul:
    return current * update;
  case tn::ScatterKind::Max:
    return maximum(current, update);
  case tn::ScatterKind::Min:
    return minimum(current, update);
  }
  llvm_unreachable("unknown kind");
}

/// Sorts the indices of one row where they lie in the result. With the index as the last tie-break the
/// order is total, so a heap gives what a stable sort would, and needs no memory of its own.
class HeapSort {
public:
  HeapSort(Kernel &kernel, tn::ArgSortOp op, const Int &rowStart)
      : kernel(kernel), code(kernel.code), op(op), rowStart(rowStart), order(kernel.result() + rowStart) {}

  void generate(const Int &length) {
    code.loop(0, length, [&](const Int &slot) { put(slot, slot); });
    const Int parents = length / 2;
    code.loop(0, parents, [&](const Int &done) { sink(parents - 1 - done, parents - 1 - done, length); });
    code.loop(1, length, [&](const Int &done) {
      const Int last = length - done, displaced = get(last);
      put(last, get(0));
      sink(displaced, 0, last);
    });
  }

private:
  Int get(const Int &slot) { return code.integer(code.loadScalar(order + slot)); }
  void put(const Int &slot, const Int &index) { code.storeScalar(order + slot, index.emit(code)); }

  /// Whether one key is less than the other, with NaN above every number.
  Bool isLess(const Vec &a, const Vec &b) {
    const Bool holds = !(a >= b) & !a.isNan();
    return {code, Vec(code, holds.emit(code, 1)).lane(0)};
  }

  Bool comesBefore(const Int &a, const Int &b) {
    Vec first = loadFlat(kernel, op.getInput(), rowStart + a);
    Vec second = loadFlat(kernel, op.getInput(), rowStart + b);
    if (op.getDescending())
      std::swap(first, second);
    if (planted("unstable-sort", op))
      return isLess(first, second);
    return !isLess(second, first) & !(!isLess(first, second) & !less(a, b));
  }

  /// Puts `index` at or below the free slot `root` of the heap in slots [0, size).
  void sink(const Int &index, const Int &root, const Int &size) {
    const Ints last = loopWhile(
        code, {root, size}, [](const Ints &state) { return less(state[0] * 2 + 1, state[1]); },
        [&](const Ints &state) -> Ints {
          const Int &hole = state[0];
          const Int left = hole * 2 + 1, right = min(left + 1, size - 1);
          const Int child = select(comesBefore(get(left), get(right)), right, left);
          const Int rising = get(child);
          const Bool sinks = comesBefore(index, rising);
          put(hole, rising); // Overwritten below if the hole stays here.
          return {select(sinks, child, hole), select(sinks, size, 0)};
        });
    put(last[0], index);
  }

  Kernel &kernel;
  Code &code;
  tn::ArgSortOp op;
  Int rowStart;
  Pointer order;
};

} // namespace

/// A task owns some columns of every row, so each element sees its updates in order.
void generateScatter(Kernel &kernel, tn::ScatterOp op) {
  Code &code = kernel.code;
  const Shape shape = tn::shapeOf(op.getInput());
  const Dim columns = product(llvm::ArrayRef(shape).drop_front());
  const Pointer result = kernel.result();
  const int64_t lanes = kernel.lanes(result.element);
  kernel.info.description = "scatter";
  kernel.forEachTask({max(ceilDiv(columns, columnsPerTask), 1)}, [&](const Ints &task) {
    const Int rows = code.dim(shape[0]), width = code.dim(columns);
    const Int first = columns.isStatic() && columns.value() <= columnsPerTask ? 0 : task[0] * columnsPerTask;
    const Int count = min(width - first, columnsPerTask);
    const Bool ownsAll = equal(count, width);
    code.loop(0, select(ownsAll, 1, rows), [&](const Int &row) {
      forEachVector(code, select(ownsAll, rows * width, count), lanes,
                    [&](const Int &start, const Lanes &active) {
                      const Int at = row * width + first + start;
                      code.store(result + at, loadFlat(kernel, op.getInput(), at, active), active);
                    });
    });
    code.loop(0, code.dim(tn::shapeOf(op.getIndices())[0]), [&](const Int &entry) {
      const Int row = code.integer(loadFlat(kernel, op.getIndices(), entry).lane(0));
      const Bool valid = inRange(row, rows);
      kernel.failIf(!valid, "an index is out of range");
      code.when(valid, [&] {
        forEachVector(code, count, lanes, [&](const Int &start, const Lanes &active) {
          const Pointer target = result + row * width + first + start;
          const Vec update = loadFlat(kernel, op.getUpdates(), entry * width + first + start, active);
          const auto kind = planted("scatter-overwrites", op) ? tn::ScatterKind::Replace : op.getKind();
          code.store(target, combine(kind, update.with(code.load(target, active)), update), active);
        });
      });
    });
  });
}

/// The lanes run across the axes after the cumulated one. Floats are accumulated in double.
void generateCumulate(Kernel &kernel, tn::CumulateOp op) {
  Code &code = kernel.code;
  const Shape shape = tn::shapeOf(op.getInput());
  const Dim outer = product(llvm::ArrayRef(shape).take_front(op.getAxis()));
  const Dim &along = shape[op.getAxis()];
  const Dim inner = product(llvm::ArrayRef(shape).drop_front(op.getAxis() + 1));
  const Pointer result = kernel.result();
  const mlir::Type wide = result.element.isInteger() ? result.element : code.getF64Type();
  const bool adds = op.getKind() == tn::ReduceKind::Sum;
  const Dim planesPerTask = max(floorDiv(elementsPerTask, max(along * inner, 1)), 1);
  kernel.info.description = "cumulate";
  kernel.forEachTask({ceilDiv(outer, planesPerTask), ceilDiv(inner, columnsPerTask)}, [&](const Ints &task) {
    const Int length = code.dim(along), width = code.dim(inner);
    const Int firstPlane = task[0] * code.dim(planesPerTask), firstColumn = task[1] * columnsPerTask;
    auto cumulateColumns = [&](const Int &start, const Lanes &active) {
      // Adding to -0 keeps the sign of a zero.
      const Vec identity = Vec::filled(code, wide, active.count, adds ? -0.0 : 1.0);
      code.loop(0, length, {identity}, [&](const Int &step, const Values &carried) {
        const Int at = start + step * width;
        const Vec next = loadFlat(kernel, op.getInput(), at, active).convert(wide);
        const Vec total = adds ? next + next.with(carried[0]) : next * next.with(carried[0]);
        code.store(result + at, total.convert(result.element), active);
        return Values{planted("total-not-carried", op) ? next : total};
      });
    };
    code.loop(firstPlane, min(firstPlane + code.dim(planesPerTask), code.dim(outer)), [&](const Int &plane) {
      forEachVector(code, min(width - firstColumn, columnsPerTask), kernel.lanes(result.element),
                    [&](const Int &column, const Lanes &active) {
                      cumulateColumns(plane * length * width + firstColumn + column, active);
                    });
    });
  });
}

void generateArgSort(Kernel &kernel, tn::ArgSortOp op) {
  const Shape shape = tn::shapeOf(op.getInput());
  kernel.info.description = "heapsort";
  kernel.forEachTask({product(llvm::ArrayRef(shape).drop_back())}, [&](const Ints &task) {
    const Int length = kernel.code.dim(shape.back());
    HeapSort(kernel, op, task[0] * length).generate(length);
  });
}

} // namespace tenon::cpu
