#include "import/onnx/Sequence.h"

#include "ir/Size.h"

namespace tenon::onnx {
namespace {

using tn::shapeOf;

constexpr std::string_view consistency = "a sequence must have as many elements as its items' shapes say";

/// The shape of every item, if it is known.
std::optional<Shape> uniformShape(const Sequence &packed) {
  Shape shape;
  for (const std::optional<int64_t> &extent : packed.packedExtents) {
    if (!extent)
      return std::nullopt;
    shape.emplace_back(*extent);
  }
  return shape;
}

/// How many elements come before an item.
Expected<Dim> offsetOf(Emitter &emit, const Sequence &packed, const Dim &index) {
  const Dim total = shapeOf(packed.elements)[0];
  if (index == 0 || index == packed.count())
    return index == 0 ? Dim(0) : total;
  Dim offset;
  if (const std::optional<Shape> shape = uniformShape(packed)) {
    offset = index * product(*shape);
  } else {
    const Term extents = emit.unary(tn::UnaryKind::Abs, emit.slice(packed.shapes, 0, 0, index));
    const Term sum = emit.reduce(tn::ReduceKind::Sum, emit.reduce(tn::ReduceKind::Prod, extents, {1}), {0});
    offset = TENON_TRY(emit.bindExtents(sum, 1, consistency))[0];
  }
  TENON_CHECK(emit.requireAtLeast(total, offset, consistency));
  return offset;
}

Expected<Shape> shapeAt(Emitter &emit, const Sequence &packed, const Dim &index, int64_t rank) {
  if (std::optional<Shape> shape = uniformShape(packed))
    return std::move(*shape);
  const int64_t columns = std::ssize(packed.packedExtents);
  const std::string rule = fmt::format("the item must have rank {}", rank);
  const Value row = TENON_TRY(emit.slice(packed.shapes, 0, index, 1));
  if (rank < columns)
    TENON_CHECK(emit.requireAll(emit.less(emit.slice(row, 1, rank, columns - rank), 0.0), rule));
  Shape shape = TENON_TRY(emit.bindExtents(emit.slice(row, 1, 0, rank), rank, rule));
  for (auto [extent, known] : llvm::zip(shape, packed.packedExtents))
    if (known)
      extent = *known;
  return shape;
}

/// Replaces the entries of axis 0 from `start` to `end` by `middle`, which may be null.
Result splice(Emitter &emit, Value whole, const Dim &start, const Dim &end, Value middle) {
  const Dim after = shapeOf(whole)[0] - end;
  std::vector<Term> pieces;
  if (start != 0 || (!middle && after == 0))
    pieces.emplace_back(emit.slice(whole, 0, 0, start));
  if (middle)
    pieces.emplace_back(middle);
  if (after != 0)
    pieces.emplace_back(emit.slice(whole, 0, end, after));
  return emit.concat(pieces, 0);
}

} // namespace

CommonExtents knownExtents(llvm::ArrayRef<Dim> shape) {
  CommonExtents extents;
  for (const Dim &extent : shape)
    extents.push_back(extent.isStatic() ? std::optional(extent.value()) : std::nullopt);
  return extents;
}

CommonExtents intersect(const CommonExtents &a, const CommonExtents &b) {
  CommonExtents common(std::max(a.size(), b.size()));
  if (a.size() == b.size())
    for (auto [extent, first, second] : llvm::zip(common, a, b))
      extent = first == second ? first : std::nullopt;
  return common;
}

CommonExtents Sequence::commonExtents() const {
  if (items.empty())
    return packedExtents;
  CommonExtents common = knownExtents(shapeOf(items.front()));
  for (Value item : items)
    common = intersect(common, knownExtents(shapeOf(item)));
  return common;
}

Expected<Sequence> pack(Emitter &emit, const Sequence &sequence, int64_t rank) {
  Sequence packed{sequence.type, {}, sequence.shapes, sequence.elements, sequence.commonExtents()};
  const int64_t columns = std::ssize(packed.packedExtents);
  if (rank > columns)
    packed.packedExtents = CommonExtents(rank);
  rank = std::max(rank, columns);
  if (sequence.isPacked()) {
    if (rank > columns)
      packed.shapes =
          TENON_TRY(emit.concat({packed.shapes, emit.broadcast(emit.scalar(ElementType::Int64, -1),
                                                               {packed.count(), rank - columns})},
                                1));
    return packed;
  }
  Shape rows;
  std::vector<Term> pieces;
  for (Value item : sequence.items) {
    rows.append(shapeOf(item));
    rows.append(rank - tn::rankOf(item), -1);
    pieces.emplace_back(emit.reshape(item, {product(shapeOf(item))}));
  }
  packed.shapes = TENON_TRY(emit.reshape(emit.vector(rows), {sequence.count(), rank}));
  packed.elements =
      TENON_TRY(pieces.empty() ? emit.constant(Tensor(sequence.type, {0})) : emit.concat(pieces, 0));
  return packed;
}

Result itemAt(Emitter &emit, const Sequence &sequence, const Dim &index, std::optional<int64_t> rank) {
  if (sequence.count() == 0)
    return badInput("the sequence is empty");
  if (!sequence.isPacked() && index.isStatic())
    return sequence.items[index.value()];
  const Sequence packed = TENON_TRY(pack(emit, sequence));
  const int64_t columns = std::ssize(packed.packedExtents);
  const Shape shape = TENON_TRY(shapeAt(emit, packed, index, std::min(rank.value_or(columns), columns)));
  TENON_CHECK(tn::checkTractable(shape));
  const Dim offset = TENON_TRY(offsetOf(emit, packed, index));
  TENON_CHECK(emit.requireAtLeast(shapeOf(packed.elements)[0], offset + product(shape), consistency));
  return emit.reshape(emit.slice(packed.elements, 0, offset, product(shape)), shape);
}

Expected<Sequence> insertItem(Emitter &emit, Sequence sequence, const Dim &index, Value item) {
  const Sequence single{tn::elementTypeOf(item), {item}};
  if (sequence.count() == 0)
    return single;
  if (single.type != sequence.type)
    return badInput("cannot put {} in a sequence of {}", tn::describe(item), nameOf(sequence.type));
  if (!sequence.isPacked() && index.isStatic()) {
    sequence.items.insert(sequence.items.begin() + index.value(), item);
    return sequence;
  }
  Sequence packed = TENON_TRY(pack(emit, sequence, tn::rankOf(item)));
  const Sequence added = TENON_TRY(pack(emit, single, std::ssize(packed.packedExtents)));
  const Dim offset = TENON_TRY(offsetOf(emit, packed, index));
  packed.shapes = TENON_TRY(splice(emit, packed.shapes, index, index, added.shapes));
  packed.elements = TENON_TRY(splice(emit, packed.elements, offset, offset, added.elements));
  packed.packedExtents = intersect(packed.packedExtents, added.packedExtents);
  return packed;
}

Expected<Sequence> eraseItem(Emitter &emit, Sequence sequence, const Dim &index) {
  if (sequence.count() == 0)
    return badInput("the sequence is empty");
  if (!sequence.isPacked() && index.isStatic()) {
    sequence.items.erase(sequence.items.begin() + index.value());
    return sequence;
  }
  Sequence packed = TENON_TRY(pack(emit, sequence));
  const Dim start = TENON_TRY(offsetOf(emit, packed, index)),
            end = TENON_TRY(offsetOf(emit, packed, index + 1));
  TENON_CHECK(emit.requireAtLeast(end, start, consistency));
  packed.shapes = TENON_TRY(splice(emit, packed.shapes, index, index + 1, {}));
  packed.elements = TENON_TRY(splice(emit, packed.elements, start, end, {}));
  return packed;
}

} // namespace tenon::onnx
