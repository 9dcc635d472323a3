// The kernel for everything but convolutions and products: it walks the result, and computes each vector
// of it with `Elements`. A task is a few runs along the innermost axes, or a piece of one long run.

#include "ir/Model.h"
#include "support/Planted.h"
#include "targets/cpu/kernels/Elements.h"
#include "targets/schedule/Sizing.h"

namespace tenon::cpu {
namespace {

/// Enough work to hide the cost of starting a task.
constexpr int64_t operationsPerTask = 8192;

class MapKernel {
public:
  explicit MapKernel(Kernel &kernel)
      : kernel(kernel), code(kernel.code), elements(kernel), shape(tn::shapeOf(kernel.root())),
        extents(code.dims(shape)) {
    runStart = mergedStart(shape.size());
    rowStart = mergedStart(runStart);
    lanes = llvm::any_of(kernel.op.getBody()->getOps<tn::ReduceOp>(), reducesInnermostAxis)
                ? 1
                : kernel.lanes(code.getF32Type());
  }

  void generate() {
    const Dim run = extentOf(runStart, shape.size());
    const Dim rows = extentOf(rowStart, runStart);
    const int64_t costOfElement = 1 + schedule::typicalValue(tn::operationCount(kernel.op)) /
                                          std::max<int64_t>(schedule::typicalValue(product(shape)), 1);
    const int64_t elementsPerTask = std::max<int64_t>(operationsPerTask / costOfElement, 1);
    const int64_t rowsPerTask =
        std::max<int64_t>(elementsPerTask / std::max<int64_t>(schedule::typicalValue(run), 1), 1);
    vectorsPerPiece = llvm::divideCeil(elementsPerTask, lanes);

    Shape grid(shape.begin(), shape.begin() + rowStart);
    const Dim pieces = ceilDiv(run, vectorsPerPiece * lanes);
    grid.append({ceilDiv(rows, rowsPerTask), pieces});
    kernel.info.description = fmt::format("map, {} lanes", lanes);
    kernel.forEachTask(grid, [&](const Ints &task) {
      Coordinates at(shape.size());
      for (size_t axis = 0; axis < rowStart; ++axis)
        at[axis] = {task[axis]};
      const Int firstRow = task[rowStart] * rowsPerTask;
      code.loop(firstRow, min(firstRow + rowsPerTask, code.dim(rows)), [&](const Int &row) {
        setFlatIndex(at, extents, rowStart, runStart, {row}, true);
        emitPiece(at, code.dim(run), task.back(), code.dim(pieces));
      });
    });
  }

private:
  Dim extentOf(size_t first, size_t end) const {
    return product(llvm::ArrayRef(shape).slice(first, end - first));
  }

  /// The first of the axes before `end` that can be walked as one.
  size_t mergedStart(size_t end) {
    size_t first = end;
    while (first > 0 && (extentOf(first, end) == 1 || axesMerge(kernel.root(), first - 1, end)))
      --first;
    return first;
  }

  void emitPiece(Coordinates at, const Int &run, const Int &piece, const Int &pieces) {
    auto emitVector = [&](const Int &start, const Lanes &active) {
      setFlatIndex(at, extents, runStart, shape.size(), {start, 1}, true);
      Position position(at, active);
      elements.storeResult(position);
    };
    const Int whole = run / lanes;
    const Int first = piece * vectorsPerPiece;
    code.loop(first, min(first + vectorsPerPiece, whole),
              [&](const Int &vector) { emitVector(vector * lanes, {lanes}); });
    const Int rest = planted("tail-unwritten", kernel.op) ? 0 : run % lanes;
    code.when(equal(piece, pieces - 1) & less(0, rest),
              [&] { emitVector(whole * lanes, code.partialLanes(rest, lanes)); });
  }

  Kernel &kernel;
  Code &code;
  Elements elements;
  Shape shape;
  Ints extents;
  size_t rowStart = 0, runStart = 0;
  int64_t lanes = 1, vectorsPerPiece = 1;
};

} // namespace

void generateMap(Kernel &kernel) { MapKernel(kernel).generate(); }

} // namespace tenon::cpu
