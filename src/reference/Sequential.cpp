// Operations whose result elements depend on one another.
#include "reference/Numbers.h"
#include "reference/Operations.h"

#include <cstring>
#include <numeric>

namespace tenon::reference {
namespace {

template <typename Wide>
Wide combine(tn::ScatterKind kind, Wide current, Wide update) {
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

template <typename Wide>
void combineRows(tn::ScatterKind kind, const Call &call, llvm::ArrayRef<int64_t> rows, Tensor &result) {
  const int64_t width = elementCount(result.shape().drop_front());
  std::vector<Wide> values = loadAll<Wide>(call.operands[0]);
  const std::vector<Wide> updates = loadAll<Wide>(call.operands[2]);
  for (auto [entry, row] : llvm::enumerate(rows))
    for (int64_t column = 0; column < width; ++column) {
      Wide &value = values[row * width + column];
      value = combine(kind, value, updates[entry * width + column]);
    }
  store<Wide>(result, 0, 1, values);
}

void replaceRows(const Call &call, llvm::ArrayRef<int64_t> rows, Tensor &result) {
  const size_t rowBytes = result.byteSize() / result.shape()[0];
  std::memcpy(result.mutableBytes(), call.operands[0].bytes(), result.byteSize());
  for (auto [entry, row] : llvm::enumerate(rows))
    std::memcpy(result.mutableBytes() + row * rowBytes, call.operands[2].bytes() + entry * rowBytes,
                rowBytes);
}

template <typename Wide>
void cumulate(tn::CumulateOp op, const Tensor &input, Tensor &result) {
  const int64_t stride = rowMajorStrides(input.shape())[op.getAxis()], length = input.shape()[op.getAxis()];
  std::vector<Wide> values = loadAll<Wide>(input);
  for (int64_t index = 0; index < std::ssize(values); ++index)
    if (index / stride % length > 0)
      values[index] = op.getKind() == tn::ReduceKind::Sum ? values[index - stride] + values[index]
                                                          : values[index - stride] * values[index];
  store<Wide>(result, 0, 1, values);
}

template <typename Wide>
bool isLessWithNanLast(Wide a, Wide b) {
  return a < b || (a == a && b != b); // NOLINT(misc-redundant-expression)
}

template <typename Wide>
void argSort(bool descending, const Tensor &input, Tensor &result) {
  const std::vector<Wide> values = loadAll<Wide>(input);
  const int64_t length = input.shape().back();
  for (int64_t start = 0; start < std::ssize(values); start += length) {
    const std::span<int64_t> order = result.mutableElements<int64_t>().subspan(start, length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](int64_t a, int64_t b) {
      const Wide first = values[start + (descending ? b : a)], second = values[start + (descending ? a : b)];
      return isLessWithNanLast(first, second) || (!isLessWithNanLast(second, first) && a < b);
    });
  }
}

} // namespace

Expected<Tensor> compute(tn::ScatterOp op, const Call &call) {
  const std::vector<int64_t> rows = loadAll<int64_t>(call.operands[1]);
  for (int64_t row : rows)
    if (row < 0 || row >= call.resultShape[0])
      return badInput("an index is out of range");
  Tensor result = call.newResult();
  if (result.size() == 0)
    return result;
  if (op.getKind() == tn::ScatterKind::Replace)
    replaceRows(call, rows, result);
  else
    withWideType(result.type(),
                 [&]<typename Wide>(Wide) { combineRows<Wide>(op.getKind(), call, rows, result); });
  return result;
}

Tensor compute(tn::CumulateOp op, const Call &call) {
  Tensor result = call.newResult();
  withWideType(result.type(), [&]<typename Wide>(Wide) { cumulate<Wide>(op, call.operands[0], result); });
  return result;
}

Tensor compute(tn::ArgSortOp op, const Call &call) {
  const Tensor &input = call.operands[0];
  Tensor result = call.newResult();
  withWideType(input.type(), [&]<typename Wide>(Wide) { argSort<Wide>(op.getDescending(), input, result); });
  return result;
}

} // namespace tenon::reference
