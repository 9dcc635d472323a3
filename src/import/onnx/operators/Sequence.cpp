// Operators that make, change or take apart sequences.
#include "import/onnx/FlowNode.h"
#include "io/TensorProto.h"
#include "ir/Size.h"

namespace tenon::onnx {
namespace {

/// A split into more items gives a packed sequence, and a map over more is a loop.
constexpr int64_t maxListLength = 256;

bool isShort(const Dim &count) { return count.isStatic() && count.value() <= maxListLength; }

Result indexInput(Emitter &emit, FlowNode &node, size_t index) {
  const Value value = TENON_TRY(node.tensorInput(index));
  if ((elementTypeOf(value) != ElementType::Int64 && elementTypeOf(value) != ElementType::Int32) ||
      rankOf(value) > 1)
    return badInput("input {} must be a scalar or vector of int64 or int32, not {}", index,
                    tn::describe(value));
  return emit.cast(value, ElementType::Int64);
}

/// A position from 0 to `last`, from an input that may count back from the sequence's length.
Expected<Dim> positionInput(Emitter &emit, FlowNode &node, size_t index, const Dim &count, const Dim &last) {
  constexpr std::string_view rule = "the position must lie in the sequence";
  Dim position = last;
  if (node.hasOperand(index)) {
    const Value given = TENON_TRY(emit.reshape(indexInput(emit, node, index), {}));
    const Term fromStart = emit.select(emit.less(given, 0.0), emit.add(given, emit.scalarOf(count)), given);
    position = TENON_TRY(emit.bindExtents(fromStart, 1, rule))[0];
  }
  TENON_CHECK(emit.requireAtLeast(position, 0, rule));
  TENON_CHECK(emit.requireAtLeast(last, position, rule));
  return position;
}

Expected<Outcome> sequenceEmpty(Emitter &, FlowNode &node) {
  return Outcome(Operand(Sequence{TENON_TRY(elementTypeFromOnnx(node.integer("dtype", 1)))}));
}

Expected<Outcome> sequenceConstruct(Emitter &emit, FlowNode &node) {
  Sequence sequence{elementTypeOf(TENON_TRY(node.tensorInput(0)))};
  for (size_t index = 0; index < node.inputCount(); ++index) {
    const Value item = TENON_TRY(node.tensorInput(index));
    sequence = TENON_TRY(insertItem(emit, std::move(sequence), static_cast<int64_t>(index), item));
  }
  return Outcome(Operand(std::move(sequence)));
}

Expected<Outcome> sequenceLength(Emitter &emit, FlowNode &node) {
  return Outcome(Operand(TENON_TRY(emit.scalarOf(TENON_TRY(node.sequenceInput(0)).count()))));
}

Expected<Outcome> sequenceAt(Emitter &emit, FlowNode &node) {
  const Sequence sequence = TENON_TRY(node.sequenceInput(0));
  TENON_CHECK(node.operand(1).takeError());
  const Dim index = TENON_TRY(positionInput(emit, node, 1, sequence.count(), sequence.count() - 1));
  return Outcome(Operand(TENON_TRY(itemAt(emit, sequence, index, node.declaredRank()))));
}

Expected<Outcome> sequenceInsert(Emitter &emit, FlowNode &node) {
  Sequence sequence = TENON_TRY(node.sequenceInput(0));
  const Value item = TENON_TRY(node.tensorInput(1));
  const Dim index = TENON_TRY(positionInput(emit, node, 2, sequence.count(), sequence.count()));
  return Outcome(Operand(TENON_TRY(insertItem(emit, std::move(sequence), index, item))));
}

Expected<Outcome> sequenceErase(Emitter &emit, FlowNode &node) {
  Sequence sequence = TENON_TRY(node.sequenceInput(0));
  const Dim index = TENON_TRY(positionInput(emit, node, 1, sequence.count(), sequence.count() - 1));
  return Outcome(Operand(TENON_TRY(eraseItem(emit, std::move(sequence), index))));
}

Expected<Outcome> sequenceMap(Emitter &emit, FlowNode &node) {
  const Graph &body = *TENON_TRY(node.graph("body"));
  const Dim count = TENON_TRY(node.sequenceInput(0)).count();
  const Operands inputs = TENON_TRY(node.operandsFrom(0));
  for (const Operand &input : inputs) {
    if (input.present)
      return badInput("needs sequences and tensors, not {}", input.describe());
    if (input.sequence)
      TENON_CHECK(emit.requireEqual(input.sequence->count(), count, "the sequences must have one length"));
  }
  auto append = [&](const Dim &index, Operands outputs) -> Expected<Operands> {
    Operands items;
    for (const Operand &input : inputs)
      items.push_back(input.sequence ? Operand(TENON_TRY(itemAt(emit, *input.sequence, index))) : input);
    const Operands results = TENON_TRY(node.call(body, std::move(items)));
    for (auto [output, result] : llvm::zip(outputs, results)) {
      if (!result.isTensor())
        return badInput("the body must give tensors, not {}", result.describe());
      output = TENON_TRY(insertItem(emit, *output.sequence, output.sequence->count(), result.tensor));
    }
    return outputs;
  };

  Operands outputs;
  for (const DeclaredValue &declared : body.outputs)
    outputs.emplace_back(
        Sequence{elementTypeFromNumber(declared.elementType).value_or(inputs.front().type())});
  if (isShort(count)) {
    for (int64_t index = 0; index < count.value(); ++index)
      outputs = TENON_TRY(append(index, std::move(outputs)));
    return Outcome(std::move(outputs));
  }
  auto step = [&](Value iteration, Operands carried) -> Expected<Operands> {
    return append(TENON_TRY(emit.bindExtents(iteration, 1, ""))[0], std::move(carried));
  };
  return Outcome(TENON_TRY(loopOver(emit, count, false, outputs, step)));
}

/// A shape seen as [outer, length, inner] about one axis.
struct AboutAxis {
  AboutAxis(llvm::ArrayRef<Dim> shape, int64_t axis)
      : outer(product(shape.take_front(axis))), length(shape[axis]),
        inner(product(shape.drop_front(axis + 1))) {}

  Dim outer, length, inner;
};

/// For each position along an axis that is cut into pieces, the start and size of its piece.
struct Pieces {
  Value start, size;
};

Expected<Pieces> findPieces(Emitter &emit, Value sizes, const Dim &length) {
  const Value ends = TENON_TRY(emit.make<tn::CumulateOp>(tn::ReduceKind::Sum, sizes, 0));
  // Marking where pieces end, and summing the marks, numbers the pieces.
  const Value none = TENON_TRY(emit.broadcast(emit.scalar(ElementType::Int64, 0), {length + 1}));
  const Value ones = TENON_TRY(emit.broadcast(emit.scalar(ElementType::Int64, 1), shapeOf(sizes)));
  const Value marks = TENON_TRY(emit.make<tn::ScatterOp>(tn::ScatterKind::Add, none, ends, ones));
  const Value sums = TENON_TRY(emit.make<tn::CumulateOp>(tn::ReduceKind::Sum, marks, 0));
  const Value numbers = TENON_TRY(emit.slice(sums, 0, 0, length));
  return Pieces{TENON_TRY(emit.gather(emit.sub(ends, sizes), numbers, 0)),
                TENON_TRY(emit.gather(sizes, numbers, 0))};
}

/// For each row of a whole tensor, seen as [outer * length, inner], its place among the rows of its pieces.
Result packedRows(Emitter &emit, Value sizes, const AboutAxis &whole) {
  const auto [start, size] = TENON_TRY(findPieces(emit, sizes, whole.length));
  const Shape grid{whole.outer, whole.length};
  const Term before =
      emit.add(emit.mul(start, emit.scalarOf(whole.outer - 1)), emit.mul(emit.iota(grid, 0), size));
  return emit.reshape(emit.add(before, emit.iota(grid, 1)), {product(grid)});
}

Expected<Sequence> splitIntoList(Emitter &emit, Value x, int64_t axis, llvm::ArrayRef<Dim> sizes) {
  Sequence sequence{elementTypeOf(x)};
  Dim total = 0;
  for (const Dim &size : sizes)
    total = total + size;
  TENON_CHECK(emit.requireEqual(total, shapeOf(x)[axis], "the sizes must add up to the axis's extent"));
  Dim start = 0;
  for (const Dim &size : sizes) {
    sequence.items.push_back(TENON_TRY(emit.slice(x, axis, start, size)));
    start = start + size;
  }
  return sequence;
}

/// `sizes` are known to add up to the axis's extent.
Expected<Sequence> splitPacked(Emitter &emit, Value x, int64_t axis, Value sizes) {
  const Shape shape = shapeOf(x);
  const AboutAxis whole(shape, axis);
  Sequence sequence{.type = elementTypeOf(x), .packedExtents = knownExtents(shape)};
  sequence.packedExtents[axis].reset();
  const Term isAxis = emit.compare(tn::CompareKind::Eq, emit.iota({rankOf(x)}, 0), static_cast<double>(axis));
  sequence.shapes =
      TENON_TRY(emit.select(isAxis, emit.reshape(sizes, {shapeOf(sizes)[0], 1}), emit.vector(shape)));
  if (whole.outer != 1) {
    const Value rows = TENON_TRY(emit.reshape(x, {whole.outer * whole.length, whole.inner}));
    const Value places = TENON_TRY(packedRows(emit, sizes, whole));
    x = TENON_TRY(emit.make<tn::ScatterOp>(tn::ScatterKind::Replace, rows, places, rows));
  }
  sequence.elements = TENON_TRY(emit.reshape(x, {product(shape)}));
  return sequence;
}

Expected<Sequence> splitBySizes(Emitter &emit, Value x, int64_t axis, Value sizes) {
  constexpr std::string_view rule = "the sizes must not be negative, and must add up to the axis's extent";
  // Each size that is not known becomes a symbol, and long sums of those are slow to reason about.
  constexpr int64_t maxUnknownSizes = 16;
  if (const Dim count = shapeOf(sizes)[0];
      isShort(count) && (emit.elementsOf(sizes) || count.value() <= maxUnknownSizes))
    return splitIntoList(emit, x, axis, TENON_TRY(emit.bindExtents(sizes, count.value(), rule)));
  const Value length = TENON_TRY(emit.scalarOf(shapeOf(x)[axis]));
  TENON_CHECK(emit.requireAll(
      emit.compare(tn::CompareKind::Eq, emit.min(emit.max(sizes, 0.0), length), sizes), rule));
  TENON_CHECK(emit.requireAll(
      emit.compare(tn::CompareKind::Eq, emit.reduce(tn::ReduceKind::Sum, sizes, {0}), length), rule));
  return splitPacked(emit, x, axis, sizes);
}

Expected<Sequence> splitIntoChunks(Emitter &emit, Value x, int64_t axis, Value size) {
  constexpr std::string_view rule = "the size of the chunks must be positive";
  const Dim chunk =
      TENON_TRY(emit.bindExtents(emit.min(size, static_cast<double>(tn::maxBoundValue)), 1, rule))[0];
  TENON_CHECK(emit.requireAtLeast(chunk, 1, rule));
  const Dim length = shapeOf(x)[axis], count = ceilDiv(length, chunk);
  if (isShort(count)) {
    Shape sizes;
    for (int64_t index = 0; index < count.value(); ++index)
      sizes.push_back(min(chunk, length - chunk * index));
    return splitIntoList(emit, x, axis, sizes);
  }
  const Term left = emit.sub(emit.scalarOf(length), emit.mul(emit.iota({count}, 0), size));
  return splitPacked(emit, x, axis, TENON_TRY(emit.min(left, size)));
}

Expected<Sequence> splitIntoEntries(Emitter &emit, Value x, int64_t axis, bool keepAxis) {
  Shape shape = shapeOf(x);
  const AboutAxis whole(shape, axis);
  shape[axis] = 1;
  if (!keepAxis)
    shape.erase(shape.begin() + axis);
  Sequence sequence{elementTypeOf(x)};
  if (isShort(whole.length)) {
    for (int64_t index = 0; index < whole.length.value(); ++index)
      sequence.items.push_back(TENON_TRY(emit.reshape(emit.slice(x, axis, index, 1), shape)));
    return sequence;
  }
  const Term entries = emit.transpose(emit.reshape(x, {whole.outer, whole.length, whole.inner}), {1, 0, 2});
  sequence.elements = TENON_TRY(emit.reshape(entries, {product(shapeOf(x))}));
  sequence.shapes = TENON_TRY(emit.broadcast(emit.vector(shape), {whole.length, std::ssize(shape)}));
  sequence.packedExtents = knownExtents(shape);
  return sequence;
}

Expected<Outcome> splitToSequence(Emitter &emit, FlowNode &node) {
  const Value x = TENON_TRY(node.tensorInput(0));
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", 0), rankOf(x)));
  const bool keepAxis = node.flag("keepdims", true);
  if (!node.hasOperand(1))
    return Outcome(Operand(TENON_TRY(splitIntoEntries(emit, x, axis, keepAxis))));
  const Value split = TENON_TRY(indexInput(emit, node, 1));
  return Outcome(
      Operand(TENON_TRY((rankOf(split) == 0 ? splitIntoChunks : splitBySizes)(emit, x, axis, split))));
}

Result concatList(Emitter &emit, llvm::ArrayRef<Value> items, int64_t axis, bool isNew) {
  std::vector<Term> pieces;
  for (Value item : items) {
    Shape shape = shapeOf(item);
    if (isNew)
      shape.insert(shape.begin() + std::min(axis, rankOf(item)), 1);
    pieces.emplace_back(emit.reshape(item, shape));
  }
  return emit.concat(pieces, axis);
}

Result concatPacked(Emitter &emit, const Sequence &packed, int64_t axis, bool isNew) {
  constexpr std::string_view rule = "joined tensors must agree in rank, and on the other axes";
  const int64_t rank = std::ssize(packed.packedExtents);
  const Value first = TENON_TRY(emit.slice(packed.shapes, 0, 0, 1));
  Shape shape = TENON_TRY(emit.bindExtents(first, rank, rule));
  for (auto [extent, known] : llvm::zip(shape, packed.packedExtents))
    extent = known ? Dim(*known) : extent;
  const Term isAxis =
      emit.compare(tn::CompareKind::Eq, emit.iota({rank}, 0), isNew ? -1.0 : static_cast<double>(axis));
  const Term expected = emit.select(isAxis, emit.max(packed.shapes, 0.0), first);
  TENON_CHECK(emit.requireAll(emit.compare(tn::CompareKind::Eq, packed.shapes, expected), rule));

  if (isNew)
    shape.insert(shape.begin() + axis, 1);
  TENON_CHECK(tn::checkTractable(shape));
  if (isNew || packed.packedExtents[axis]) {
    const AboutAxis item(shape, axis);
    shape[axis] = packed.count() * item.length;
    const Term items = emit.reshape(packed.elements, {packed.count(), item.outer, item.length * item.inner});
    return emit.reshape(emit.transpose(items, {1, 0, 2}), shape);
  }
  const Value sizes = TENON_TRY(emit.reshape(emit.slice(packed.shapes, 1, axis, 1), {packed.count()}));
  shape[axis] = TENON_TRY(emit.bindExtents(emit.reduce(tn::ReduceKind::Sum, sizes, {0}), 1, rule))[0];
  const AboutAxis whole(shape, axis);
  if (whole.outer == 1)
    return emit.reshape(packed.elements, shape);
  const Term rows = emit.reshape(packed.elements, {whole.outer * whole.length, whole.inner});
  return emit.reshape(emit.gather(rows, packedRows(emit, sizes, whole), 0), shape);
}

Expected<Outcome> concatFromSequence(Emitter &emit, FlowNode &node) {
  const Sequence sequence = TENON_TRY(node.sequenceInput(0));
  TENON_CHECK(node.require("axis"));
  TENON_CHECK(emit.requireAtLeast(sequence.count(), 1, "the sequence must not be empty"));
  const bool isNew = node.flag("new_axis");
  const int64_t rank = std::ssize(sequence.commonExtents()) + (isNew ? 1 : 0);
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", 0), rank));
  return Outcome(Operand(TENON_TRY(sequence.isPacked() ? concatPacked(emit, sequence, axis, isNew)
                                                       : concatList(emit, sequence.items, axis, isNew))));
}

constexpr std::array<FlowConverter, 9> rows{{
    {"ConcatFromSequence", 11, concatFromSequence},
    {"SequenceAt", 11, sequenceAt},
    {"SequenceConstruct", 11, sequenceConstruct},
    {"SequenceEmpty", 11, sequenceEmpty},
    {"SequenceErase", 11, sequenceErase},
    {"SequenceInsert", 11, sequenceInsert},
    {"SequenceLength", 11, sequenceLength},
    {"SequenceMap", 17, sequenceMap},
    {"SplitToSequence", 11, splitToSequence},
}};

} // namespace

llvm::ArrayRef<FlowConverter> sequenceConverters() { return rows; }

} // namespace tenon::onnx
