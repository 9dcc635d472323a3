#include "targets/cpu/code/Interleave.h"
#include "targets/cpu/kernels/Product.h"

namespace tenon::cpu {
namespace {

/// More would not fit in 16 registers.
constexpr int64_t interleavedVectors = 4;

bool isIntegerCast(mlir::Operation &op) {
  return mlir::isa<tn::CastOp>(op) && !isFloat(tn::elementTypeOf(op.getOperand(0)));
}

/// Whether the epilogue is short enough to repeat for each accumulator.
bool isShort(tn::FusedOp op) {
  constexpr int maxOperations = 6;
  int operations = 0;
  for (mlir::Operation &inner : *op.getBody()) {
    auto binary = mlir::dyn_cast<tn::BinaryOp>(inner);
    auto unary = mlir::dyn_cast<tn::UnaryOp>(inner);
    if ((unary && unary.getKind() != tn::UnaryKind::Round) ||
        (binary && binary.getKind() == tn::BinaryKind::Pow))
      return false;
    operations += inner.hasTrait<tn::Elementwise>() && !isIntegerCast(inner) ? 1 : 0;
  }
  return operations <= maxOperations;
}

} // namespace

void emitEpilogue(Kernel &kernel, Value anchor, const Values &accumulators, int64_t columns,
                  llvm::function_ref<Position(const Int &row, int64_t column)> positionOf,
                  llvm::function_ref<Bool(const Int &row, int64_t column)> isWanted) {
  Code &code = kernel.code;
  Elements elements(kernel);
  auto finish = [&](const Int &row, int64_t column, Value accumulator) {
    code.when(isWanted ? isWanted(row, column) : Bool(), [&] {
      Position position = positionOf(row, column);
      position.known[anchor] = Vec(code, accumulator).slice(0, position.lanes.count);
      elements.storeResult(position);
    });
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
  const int64_t rows = count / columns;
  const int64_t rowsAtOnce = std::clamp<int64_t>(interleavedVectors / columns, 1, rows);
  // The last turn may repeat rows, which is harmless and needs no more code.
  code.loop(0, ceilDiv(Int(rows), rowsAtOnce), [&](const Int &turn) {
    const Int firstRow =
        rows % rowsAtOnce == 0 ? turn * rowsAtOnce : min(turn * rowsAtOnce, rows - rowsAtOnce);
    for (int64_t start = 0; start < rowsAtOnce * columns; start += interleavedVectors)
      interleave(code, std::min(rowsAtOnce * columns - start, interleavedVectors), [&](int64_t piece) {
        const int64_t index = start + piece;
        finish(firstRow + index / columns, index % columns,
               code.load(copy + (firstRow * columns + index) * lanes.count, lanes));
      });
  });
}

void prefetchEpilogue(Kernel &kernel, const Coordinates &coordinates) {
  Code &code = kernel.code;
  const Shape shape = tn::shapeOf(kernel.root());
  Int offset = 0;
  for (auto [coordinate, stride] : llvm::zip(coordinates, rowMajorStrides(code.dims(shape))))
    offset = offset + coordinate.start * stride;
  code.prefetch(kernel.result() + offset);
  auto isElementwise = [](mlir::Operation *user) { return user->hasTrait<tn::Elementwise>(); };
  for (Value argument : kernel.op.getBody()->getArguments())
    if (tn::shapeOf(argument) == shape && llvm::any_of(argument.getUsers(), isElementwise))
      code.prefetch(kernel.buffer(argument) + offset);
}

} // namespace tenon::cpu
