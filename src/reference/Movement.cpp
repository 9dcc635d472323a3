// Operations that copy elements, which they treat as bytes.
#include "reference/Numbers.h"
#include "reference/Operations.h"
#include "reference/Runs.h"

#include <cstring>
#include <numeric>

namespace tenon::reference {
namespace {

/// Where the elements of an index space lie in a tensor.
struct Layout {
  Extents strides;
  int64_t offset = 0;
};

/// The part of a tensor of this shape that begins at the index `starts`.
Layout regionOf(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> starts = {}) {
  const Extents strides = rowMajorStrides(shape);
  return {strides, std::inner_product(starts.begin(), starts.end(), strides.begin(), int64_t{0})};
}

template <int64_t Width>
void copyRun(const std::byte *from, std::byte *to, const Run &run) {
  from += run.offsets[0] * Width;
  to += run.offsets[1] * Width;
  const int64_t length = run.length, fromStride = run.strides[0] * Width, toStride = run.strides[1] * Width;
  for (int64_t index = 0; index < length; ++index)
    std::memcpy(to + index * toStride, from + index * fromStride, Width);
}

void copy(llvm::ArrayRef<int64_t> shape, const Tensor &from, const Layout &source, Tensor &to,
          const Layout &target) {
  const auto width = static_cast<int64_t>(byteSizeOf(from.type()));
  const auto copyOne = std::array{copyRun<1>, copyRun<2>, copyRun<4>, copyRun<8>}[llvm::Log2_64(width)];
  constexpr int64_t runLength = 128;
  forEachRun(shape, {source.strides, target.strides}, runLength, [&](const Run &run) {
    copyOne(from.bytes() + source.offset * width, to.mutableBytes() + target.offset * width, run);
  });
}

Tensor extract(llvm::ArrayRef<int64_t> shape, const Tensor &from, const Layout &source) {
  Tensor result(from.type(), shape);
  copy(shape, from, source, result, regionOf(shape));
  return result;
}

Tensor transpose(const Tensor &input, llvm::ArrayRef<int64_t> permutation) {
  const Extents strides = rowMajorStrides(input.shape());
  Extents shape;
  Layout source;
  for (int64_t axis : permutation) {
    shape.push_back(input.shape()[axis]);
    source.strides.push_back(strides[axis]);
  }
  return extract(shape, input, source);
}

/// Entry `i` of the result's axis is entry `indices[i]` of the input's.
Tensor take(const Tensor &input, size_t axis, llvm::ArrayRef<int64_t> indices) {
  Extents shape(input.shape());
  const int64_t extent = std::exchange(shape[axis], static_cast<int64_t>(indices.size()));
  Tensor result(input.type(), shape);
  const size_t entryBytes = elementCount(input.shape().drop_front(axis + 1)) * byteSizeOf(input.type());
  const std::byte *from = input.bytes();
  for (std::byte *to = result.mutableBytes(), *end = to + result.byteSize(); to != end;
       from += extent * entryBytes)
    for (int64_t index : indices)
      to = std::copy_n(from + index * entryBytes, entryBytes, to);
  return result;
}

int64_t modulo(int64_t a, int64_t b) { return (a % b + b) % b; }

/// The index inside an axis whose element the padding repeats at `index`.
int64_t paddingSource(tn::PadKind kind, int64_t index, int64_t extent) {
  if (kind == tn::PadKind::Edge || extent == 1)
    return std::clamp<int64_t>(index, 0, extent - 1);
  if (kind == tn::PadKind::Wrap)
    return modulo(index, extent);
  const int64_t period = 2 * (extent - 1), phase = modulo(index, period);
  return std::min(phase, period - phase);
}

} // namespace

Expected<Tensor> compute(tn::ReshapeOp, const Call &call) {
  const Tensor &input = call.operands[0];
  if (input.size() != elementCount(call.resultShape))
    return badInput("cannot reshape {} to {}: the element counts differ", input.describe(),
                    formatExtents(call.resultShape));
  return input.reshaped(call.resultShape);
}

Expected<Tensor> compute(tn::BroadcastOp, const Call &call) {
  const Tensor &input = call.operands[0];
  for (auto [from, to] : llvm::zip(input.shape(), call.resultShape))
    if (from != 1 && from != to)
      return badInput("cannot broadcast {} to {}", input.describe(), formatExtents(call.resultShape));
  return extract(call.resultShape, input, {broadcastStrides(input.shape(), input.rank())});
}

Tensor compute(tn::TransposeOp op, const Call &call) {
  return transpose(call.operands[0], op.getPermutation());
}

Expected<Tensor> compute(tn::SliceOp op, const Call &call) {
  const Tensor &input = call.operands[0];
  if (elementCount(call.resultShape) == 0)
    return call.newResult();
  const Extents starts = call.valuesOf(op.getStarts());
  Layout source = regionOf(input.shape(), starts);
  for (auto [axis, step] : llvm::enumerate(op.getSteps())) {
    const int64_t last = (Dim(call.resultShape[axis] - 1) * step + starts[axis]).value();
    for (int64_t index : {starts[axis], last})
      if (index < 0 || index >= input.shape()[axis])
        return badInput("index {} is outside axis {} of {}", index, axis, input.describe());
    source.strides[axis] *= step;
  }
  return extract(call.resultShape, input, source);
}

Tensor compute(tn::ConcatOp op, const Call &call) {
  Tensor result = call.newResult();
  Extents starts(result.rank(), 0);
  for (const Tensor &input : call.operands) {
    copy(input.shape(), input, regionOf(input.shape()), result, regionOf(result.shape(), starts));
    starts[op.getAxis()] += input.shape()[op.getAxis()];
  }
  return result;
}

Expected<Tensor> compute(tn::PadOp op, const Call &call) {
  Tensor input = call.operands[0];
  const Extents low = call.valuesOf(op.getLow()), high = call.valuesOf(op.getHigh());
  if (llvm::any_of(llvm::concat<const int64_t>(low, high), [](int64_t pad) { return pad < 0; }))
    return badInput("pads must not be negative");
  if (op.getKind() == tn::PadKind::Constant || elementCount(call.resultShape) == 0) {
    Tensor result = extract(call.resultShape, call.operands[1], {Extents(input.rank(), 0)});
    copy(input.shape(), input, regionOf(input.shape()), result, regionOf(result.shape(), low));
    return result;
  }
  if (input.size() == 0)
    return badInput("an empty axis can only be padded with a constant");
  for (auto [axis, extent] : llvm::enumerate(call.operands[0].shape())) {
    std::vector<int64_t> indices;
    for (int64_t index = -low[axis]; index < extent + high[axis]; ++index)
      indices.push_back(paddingSource(op.getKind(), index, extent));
    if (low[axis] + high[axis] > 0)
      input = take(input, axis, indices);
  }
  return input;
}

Expected<Tensor> compute(tn::GatherOp op, const Call &call) {
  const Tensor &input = call.operands[0];
  const int64_t extent = input.shape()[op.getAxis()];
  std::vector<int64_t> indices = loadAll<int64_t>(call.operands[1]);
  for (int64_t &index : indices) {
    // Importers put such a number in place of any bad index that they flatten, so it would tell nothing.
    if (index > tn::maxBoundValue)
      return badInput("an index is out of range");
    if (index < -extent || index >= extent)
      return badInput("index {} is outside axis {} of {}", index, op.getAxis(), input.describe());
    index += index < 0 ? extent : 0;
  }
  return take(input, op.getAxis(), indices).reshaped(call.resultShape);
}

Tensor toBlocked(const Tensor &plain, int64_t size) {
  Extents shape(plain.shape());
  const int64_t blocks = (shape[1] + size - 1) / size;
  shape[1] = blocks * size;
  Tensor padded(plain.type(), shape);
  copy(plain.shape(), plain, regionOf(plain.shape()), padded, regionOf(shape));
  shape[1] = blocks;
  shape.push_back(size);
  const int64_t positions = elementCount(plain.shape().drop_front(2));
  return transpose(padded.reshaped({shape[0] * blocks, size, positions}), {0, 2, 1}).reshaped(shape);
}

Tensor fromBlocked(const Tensor &blocked, int64_t channels) {
  Extents shape(blocked.shape());
  const int64_t size = shape.pop_back_val(), positions = elementCount(llvm::ArrayRef(shape).drop_front(2));
  const Tensor padded = transpose(blocked.reshaped({shape[0] * shape[1], positions, size}), {0, 2, 1});
  shape[1] *= size;
  const Layout source = regionOf(shape);
  shape[1] = channels;
  return extract(shape, padded, source);
}

Tensor compute(tn::BlockOp, const Call &call) { return toBlocked(call.operands[0], call.resultShape.back()); }

Tensor compute(tn::UnblockOp, const Call &call) { return fromBlocked(call.operands[0], call.resultShape[1]); }

} // namespace tenon::reference
