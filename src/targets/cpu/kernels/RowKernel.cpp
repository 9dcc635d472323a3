// Reductions of the last axis, and element-wise operations that apply them to the same row. A task takes a
// few rows, and passes over each once for every reduction and once for the result.

#include "targets/cpu/kernels/LayerKernels.h"

namespace tenon::cpu {
namespace {

/// Enough work to hide the cost of starting a task.
constexpr int64_t elementsPerTask = 2048;
/// Stands in for a symbolic length when tasks are sized.
constexpr int64_t typicalLength = 128;

class RowKernel {
public:
  explicit RowKernel(Kernel &kernel)
      : kernel(kernel), code(kernel.code), elements(kernel), shape(tn::shapeOf(kernel.root())),
        reductions(kernel.op.getBody()->getOps<tn::ReduceOp>()), lanes(kernel.lanes(code.getF32Type())) {}

  void generate() {
    const Dim rows = product(llvm::ArrayRef(shape).drop_back());
    const int64_t length = shape.back().isStatic() ? shape.back().value() : typicalLength;
    const int64_t rowsPerTask = std::max<int64_t>(elementsPerTask / std::max<int64_t>(length, 1), 1);
    kernel.info.description = fmt::format("rows, {} lanes", lanes);
    kernel.forEachTask({ceilDiv(rows, rowsPerTask)}, [&](const Ints &task) {
      const Int first = task[0] * rowsPerTask;
      code.loop(first, min(first + rowsPerTask, code.dim(rows)), [&](const Int &row) { emitRow(row); });
    });
  }

private:
  /// Whether the last reduction's terms are needed again and are costly, as a softmax's powers are.
  bool keepsTerms() {
    const Value terms = reductions.back().getInput();
    return terms.getDefiningOp<tn::UnaryOp>() && !terms.hasOneUse() &&
           terms.getType() == kernel.root().getType();
  }

  void emitRow(const Int &row) {
    Coordinates at(shape.size());
    setFlatIndex(at, code.dims(shape), 0, shape.size() - 1, {row}, false);
    for (tn::ReduceOp reduce : reductions) {
      if (reduce == reductions.back() && keepsTerms()) {
        const Value terms = reduce.getInput();
        storeRow(terms, at);
        elements.provide(terms, [this, terms](const Coordinates &where, const Lanes &active) {
          return elements.load(kernel.result(), terms, where, active);
        });
      }
      const Value total = elements.at(reduce, at, Lanes()).lane(0);
      elements.provide(reduce, [this, total](const Coordinates &, const Lanes &active) {
        return Vec::repeated(code, total, active.count);
      });
    }
    storeRow(kernel.root(), at);
  }

  /// Writes a row of `value` to the result's memory.
  void storeRow(Value value, Coordinates at) {
    code.loopInVectors(code.dim(shape.back()), lanes, {},
                       [&](const Int &start, const Lanes &active, const Values &) {
                         at.back() = {start, 1};
                         Position position(at, active);
                         const Value computed = elements.at(value, position);
                         position.known[kernel.root()] = computed;
                         elements.storeResult(position);
                         return Values();
                       });
  }

  Kernel &kernel;
  Code &code;
  Elements elements;
  Shape shape;
  llvm::SmallVector<tn::ReduceOp> reductions;
  int64_t lanes;
};

} // namespace

void generateRows(Kernel &kernel) { RowKernel(kernel).generate(); }

} // namespace tenon::cpu
