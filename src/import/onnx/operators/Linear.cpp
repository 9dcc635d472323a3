// Determinants, by Gaussian elimination with partial pivoting on a whole batch at once.
#include "import/onnx/Converter.h"

namespace tenon::onnx {
namespace {

using enum tn::CompareKind;
using enum tn::ReduceKind;
using enum tn::UnaryKind;

/// Clears column `step` of [batch, n, n] below the diagonal, and multiplies the pivot into [batch, 1, 1].
Expected<Emitter::Values> eliminate(Emitter &emit, Value step, Value matrices, Value determinants) {
  const Shape shape = shapeOf(matrices);
  const Term row = emit.iota({1, shape[1], 1}, 1), index = emit.reshape(step, {1});
  const Term column = emit.gather(matrices, index, 2);
  const Term size = emit.select(emit.less(row, step), -1.0, emit.unary(Abs, column));
  const Term peak = emit.reduce(Max, size, {1});
  const Term chosen = emit.reduce(Max, emit.select(emit.less(size, peak), 0.0, row), {1});
  const Term isChosen = emit.compare(Eq, row, chosen);
  const Term pivotRow = emit.reduce(Sum, emit.select(isChosen, matrices, 0.0), {1});
  const Term pivot = emit.gather(pivotRow, index, 2);

  // Row `step` is never read again, so half of the exchange is enough.
  const Term exchanged = emit.select(isChosen, emit.gather(matrices, index, 1), matrices);
  const Term factors =
      emit.div(emit.gather(exchanged, index, 2), emit.select(emit.compare(Eq, pivot, 0.0), 1.0, pivot));
  const Term flips = emit.binary(tn::BinaryKind::Xor, emit.less(pivot, 0.0), emit.compare(Ne, chosen, step));
  // The peak, unlike the pivot, is NaN if any candidate is.
  const Term signedPivot = emit.select(flips, emit.unary(Neg, peak), peak);
  const Value remaining = TENON_TRY(emit.sub(exchanged, emit.mul(factors, pivotRow)));
  const Value products = TENON_TRY(emit.mul(determinants, signedPivot));
  return Emitter::Values{remaining, products};
}

Result determinant(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  TENON_CHECK(checkFloat(x));
  TENON_CHECK(checkRankAtLeast(x, 2));
  Shape batch = shapeOf(x);
  const Dim columns = batch.pop_back_val(), rows = batch.pop_back_val();
  TENON_CHECK(emit.requireEqual(rows, columns, "the matrices must be square"));
  // In float32 the running product could overflow where the determinant does not.
  constexpr ElementType type = ElementType::Float64;
  const Value matrices = TENON_TRY(emit.reshape(emit.cast(x, type), {product(batch), rows, rows}));
  const Value ones = TENON_TRY(emit.broadcast(emit.scalar(type, 1), {product(batch), 1, 1}));
  if (rows == 0)
    return emit.reshape(emit.cast(ones, elementTypeOf(x)), batch);
  const Emitter::Values last = TENON_TRY(emit.loop(rows, /*conditional=*/false, {matrices, ones},
                                                   [&](Value step, llvm::ArrayRef<Value> carried) {
                                                     return eliminate(emit, step, carried[0], carried[1]);
                                                   }));
  return emit.reshape(emit.cast(last[1], elementTypeOf(x)), batch);
}

} // namespace

Converters linearConverters() { return {{"Det", 11, 1, determinant}}; }

} // namespace tenon::onnx
