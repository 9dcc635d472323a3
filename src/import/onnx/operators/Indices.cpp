#include "import/onnx/operators/Indices.h"

namespace tenon::onnx {

using enum ElementType;

Error checkIndexType(Value indices) {
  return isIndexType(elementTypeOf(indices))
             ? Error::success()
             : badInput("indices must be int64 or int32, not {}", tn::describe(indices));
}

Result countFromEnd(Emitter &emit, const Term &indices, const Dim &extent) {
  const Term wide = emit.cast(indices, Int64);
  return emit.select(emit.less(wide, 0.0), emit.add(wide, emit.scalarOf(extent)), wide);
}

Result isWithin(Emitter &emit, const Term &indices, const Dim &extent) {
  return emit.binary(tn::BinaryKind::And, emit.compare(tn::CompareKind::Ge, indices, 0.0),
                     emit.less(indices, emit.scalarOf(extent)));
}

Result positionsAlong(Emitter &emit, llvm::ArrayRef<Dim> shape, int64_t axis) {
  Shape line(shape.size(), 1);
  line[axis] = shape[axis];
  return emit.iota(line, axis);
}

Result asVector(Emitter &emit, const Term &input) {
  const Value value = TENON_TRY(emit.valueOf(input));
  return emit.reshape(value, {product(shapeOf(value))});
}

Result moveAxis(Emitter &emit, Value input, int64_t from, int64_t to) {
  Extents permutation = axisRange(0, rankOf(input));
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return emit.transpose(input, permutation);
}

Result truePositions(Emitter &emit, Value mask) {
  const Value ones = TENON_TRY(emit.cast(mask, Int64));
  const Dim count =
      TENON_TRY(emit.bindExtents(emit.reduce(tn::ReduceKind::Sum, ones, {0}), 1, "too many elements"))
          .front();
  // Each true position goes to the slot of its ordinal, and the false ones to a spare slot 0.
  const Value slots = TENON_TRY(emit.mul(emit.make<tn::CumulateOp>(tn::ReduceKind::Sum, ones, 0), ones));
  const Value blank = TENON_TRY(emit.broadcast(emit.scalar(Int64, 0), {count + 1}));
  const Value positions = TENON_TRY(emit.iota(shapeOf(mask), 0));
  return emit.slice(TENON_TRY(emit.make<tn::ScatterOp>(tn::ScatterKind::Replace, blank, slots, positions)), 0,
                    1, count);
}

void RowNumbers::addTrusted(const Term &coordinates, const Dim &extent) {
  numbers = numbers ? Term(emit.add(emit.mul(*numbers, emit.scalarOf(extent)), coordinates)) : coordinates;
}

void RowNumbers::add(const Term &coordinates, const Dim &extent) {
  addTrusted(coordinates, extent);
  const Term inside = isWithin(emit, coordinates, extent);
  valid = valid ? Term(emit.binary(tn::BinaryKind::And, *valid, inside)) : inside;
}

Result RowNumbers::finish(llvm::ArrayRef<Dim> shape) {
  constexpr double pastEveryTensor = 0x1p62;
  const Term all = numbers ? *numbers : Term(emit.scalar(Int64, 0));
  return emit.broadcast(valid ? Term(emit.select(*valid, all, pastEveryTensor)) : all, shape);
}

Result asRows(Emitter &emit, Value input, int64_t axes) {
  const Shape from = shapeOf(input);
  Shape to{product(llvm::ArrayRef(from).take_front(axes))};
  to.append(from.begin() + axes, from.end());
  return emit.reshape(input, to);
}

Result elementNumbers(Emitter &emit, Value data, Value indices, int64_t axis) {
  TENON_CHECK(checkIndexType(indices));
  if (rankOf(indices) != rankOf(data))
    return badInput("{} and its indices {} differ in rank", tn::describe(data), tn::describe(indices));
  const Shape extents = shapeOf(data), shape = shapeOf(indices);
  RowNumbers numbers(emit);
  for (int64_t each = 0; each < rankOf(data); ++each) {
    if (each == axis) {
      numbers.add(countFromEnd(emit, indices, extents[each]), extents[each]);
      continue;
    }
    TENON_CHECK(
        emit.requireAtLeast(extents[each], shape[each], "the indices must fit in the data outside the axis"));
    numbers.addTrusted(emit.iota(shape, each), extents[each]);
  }
  return numbers.finish(shape);
}

Error addIndexTuples(Emitter &emit, RowNumbers &rows, Value indices, llvm::ArrayRef<Dim> extents) {
  TENON_CHECK(checkIndexType(indices));
  const int64_t last = rankOf(indices) - 1;
  const Value tuples = TENON_TRY(
      emit.requireExtent(indices, last, std::ssize(extents), "the indices' last extent must suit the ranks"));
  for (auto [place, extent] : llvm::enumerate(extents)) {
    const Term coordinates = emit.gather(tuples, emit.scalar(Int64, static_cast<double>(place)), last);
    rows.add(countFromEnd(emit, coordinates, extent), extent);
  }
  return Error::success();
}

Result gatherElements(Emitter &emit, Value data, Value indices, int64_t axis) {
  const Value numbers = TENON_TRY(elementNumbers(emit, data, indices, axis));
  return emit.gather(asVector(emit, data), numbers, 0);
}

} // namespace tenon::onnx
