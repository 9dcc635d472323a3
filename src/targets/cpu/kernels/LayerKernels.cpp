#include "targets/cpu/kernels/LayerKernels.h"

#include "ir/Constants.h"

#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace tenon::cpu {
namespace {

using mlir::Operation;

/// Whether `Elements` can compute every operation but those in `special`.
bool isComputableBeside(tn::FusedOp op, llvm::ArrayRef<Operation *> special) {
  const mlir::WalkResult result = op.getBody()->walk([&](Operation *inner) {
    const bool isKnown = llvm::is_contained(special, inner) || inner->hasTrait<tn::Elementwise>() ||
                         inner->hasTrait<tn::Movement>() || mlir::isa<tn::DimsOp, tn::YieldOp>(inner) ||
                         (mlir::isa<tn::ConstantOp>(inner) && tn::scalarValue(inner->getResult(0)));
    return isKnown && !computesInNarrowFloats(*inner) ? mlir::WalkResult::advance()
                                                      : mlir::WalkResult::interrupt();
  });
  return !result.wasInterrupted();
}

Value rootOf(tn::FusedOp op) { return op.getBody()->back().getOperand(0); }

Generator attentionGenerator(tn::FusedOp op, tn::SoftmaxOp softmax) {
  std::optional<transforms::Attention> attention = transforms::matchAttention(softmax);
  Operation *source = rootOf(op).getDefiningOp();
  while (mlir::isa_and_nonnull<tn::ReshapeOp, tn::TransposeOp>(source))
    source = source->getOperand(0).getDefiningOp();
  if (!attention || source != attention->weighted || !isComputableBeside(op, attention->operations))
    return {};
  return [found = *attention](Kernel &kernel) { generateAttention(kernel, found); };
}

Generator recurrenceGenerator(tn::FusedOp op, transforms::Recurrence recurrence) {
  if (!recurrence.matmul.getRhs().hasOneUse() ||
      !isComputableBeside(op, {recurrence.loop, recurrence.matmul}))
    return {};
  return [recurrence](Kernel &kernel) { generateRecurrence(kernel, recurrence); };
}

bool isRowKernel(tn::FusedOp op) {
  const Shape shape = tn::shapeOf(rootOf(op));
  llvm::SmallVector<Operation *> reductions;
  for (tn::ReduceOp reduce : op.getBody()->getOps<tn::ReduceOp>()) {
    if (tn::shapeOf(reduce.getInput()) != shape ||
        reduce.getAxes() != llvm::ArrayRef<int64_t>(std::ssize(shape) - 1))
      return false;
    reductions.push_back(reduce);
  }
  return !reductions.empty() && shape.back() != 1 && isComputableBeside(op, reductions) &&
         llvm::none_of(*op.getBody(), [](Operation &inner) { return inner.hasTrait<tn::Movement>(); });
}

} // namespace

Generator layerGenerator(tn::FusedOp op) {
  if (const auto softmaxes = op.getBody()->getOps<tn::SoftmaxOp>(); !softmaxes.empty())
    return attentionGenerator(op, *softmaxes.begin());
  if (const std::optional<transforms::Recurrence> recurrence = transforms::recurrenceIn(op))
    return recurrenceGenerator(op, *recurrence);
  return isRowKernel(op) ? generateRows : Generator();
}

Values OuterProducts::addTo(Code &code, const Values &sums, const Int &depth) const {
  constexpr int64_t unrolled = 4;
  const Lanes lanes{Vec(code, sums.front()).lanes()};
  auto fixed = [&](const Pointer &pointer) { return code.fix(pointer); };
  const auto rowStarts = llvm::map_to_vector(rows, fixed), vectorStarts = llvm::map_to_vector(vectors, fixed);
  auto step = [&](const Int &k, Values totals) {
    code.loadBarrier();
    llvm::SmallVector<Vec> loaded;
    for (const Pointer &vector : vectorStarts)
      loaded.emplace_back(code, code.load(vector + k * vectorStep, lanes));
    Value *total = totals.begin();
    for (const Pointer &row : rowStarts) {
      const Vec value(code, code.load(row + k * rowStep, lanes, 0));
      for (const Vec &vector : loaded) {
        *total = multiplyAdd(value, vector, value.with(*total));
        ++total;
      }
    }
    return totals;
  };
  const Int rounds = depth / unrolled;
  const Values most = code.loop(0, rounds, sums, [&](const Int &round, const Values &carried) {
    return code.unroll(unrolled, unrolled, carried, [&](const Int &k, const Values &totals) {
      return step(round * unrolled + k, totals);
    });
  });
  return code.loop(rounds * unrolled, depth, most, step);
}

void transposeSquare(Code &code, int64_t lanes, const Pointer &from, int64_t fromStride, const Pointer &to,
                     int64_t toStride) {
  Values rows;
  for (int64_t row = 0; row < lanes; ++row)
    rows.push_back(code.load(from + row * fromStride, {lanes}));
  // Swaps ever smaller blocks across the diagonal.
  for (int64_t block = lanes / 2; block > 0; block /= 2) {
    Extents upper, lower;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      upper.push_back((lane & block) != 0 ? lanes + lane - block : lane);
      lower.push_back(upper.back() + block);
    }
    for (int64_t row = 0; row < lanes; ++row)
      if ((row & block) == 0) {
        const Value first = rows[row], second = rows[row + block];
        rows[row] = mlir::vector::ShuffleOp::create(code, first, second, upper);
        rows[row + block] = mlir::vector::ShuffleOp::create(code, first, second, lower);
      }
  }
  for (int64_t row = 0; row < lanes; ++row)
    code.store(to + row * toStride, rows[row], {lanes});
}

int64_t rowsBesideTwoVectors(const VectorUnit &unit) {
  // Twelve sums keep two multipliers busy, and each row may need a general register for its address.
  constexpr int64_t maxRows = 8;
  return std::min((unit.registers - 3) / 2, maxRows);
}

} // namespace tenon::cpu
