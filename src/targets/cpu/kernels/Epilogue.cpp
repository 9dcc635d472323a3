#include "targets/cpu/code/Interleave.h"
#include "targets/cpu/kernels/Product.h"

namespace tenon::cpu {
namespace {

/// More would not fit in 16 registers.
constexpr int64_t interleavedColumns = 4;

/// Whether the epilogue is short enough to repeat for each accumulator.
bool isShort(tn::FusedOp op) {
  constexpr int maxOperations = 6;
  int operations = 0;
  for (mlir::Operation &inner : *op.getBody()) {
    auto binary = mlir::dyn_cast<tn::BinaryOp>(inner);
    if (mlir::isa<tn::UnaryOp>(inner) || (binary && binary.getKind() == tn::BinaryKind::Pow))
      return false;
    operations += inner.hasTrait<tn::Elementwise>() ? 1 : 0;
  }
  return operations <= maxOperations;
}

} // namespace

void emitEpilogue(Kernel &kernel, Value anchor, const Values &accumulators, int64_t columns,
                  llvm::function_ref<Position(const Int &row, int64_t column)> positionOf) {
  Code &code = kernel.code;
  Elements elements(kernel);
  auto finish = [&](const Int &row, int64_t column, Value accumulator) {
    Position position = positionOf(row, column);
    position.known[anchor] = Vec(code, accumulator).slice(0, position.lanes.count);
    elements.storeResult(position);
  };
  const auto count = static_cast<int64_t>(accumulators.size());
  if (isShort(kernel.op)) {
    for (int64_t index = 0; index < count; ++index)
      finish(index / columns, index % columns, accumulators[index]);
    return;
  }

  // A long epilogue needs the registers, so it runs as a loop over a copy of the accumulators.
  const Vec first(code, accumulators.front());
  const Lanes lanes{first.lanes()};
  const Pointer copy = kernel.scratch(first.element(), count * lanes.count);
  for (int64_t index = 0; index < count; ++index)
    code.store(copy + index * lanes.count, accumulators[index], lanes);
  code.loop(0, count / columns, [&](const Int &row) {
    for (int64_t first = 0; first < columns; first += interleavedColumns)
      interleave(code, std::min(columns - first, interleavedColumns), [&](int64_t piece) {
        finish(row, first + piece, code.load(copy + (row * columns + first + piece) * lanes.count, lanes));
      });
  });
}

} // namespace tenon::cpu
