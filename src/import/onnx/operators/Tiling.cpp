// Operators that lay elements out in a regular pattern.
#include "import/onnx/operators/Indices.h"
#include "import/onnx/operators/Lists.h"

namespace tenon::onnx {
namespace {

using enum ElementType;
using enum tn::CompareKind;

Result tile(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  const Shape repeats = TENON_TRY(
      extentsOf(emit, TENON_TRY(listInput(emit, node, 1)), rankOf(x), "repeats must not be negative"));
  Shape single, repeated, merged;
  for (auto [extent, count] : llvm::zip(shapeOf(x), repeats)) {
    if (extent != 1 && count != 1) {
      single.append({1, extent});
      repeated.append({count, extent});
    } else {
      single.push_back(extent);
      repeated.push_back(extent * count);
    }
    merged.push_back(extent * count);
  }
  return emit.reshape(emit.broadcast(emit.reshape(x, single), repeated), merged);
}

/// Each element's column less its row, for the matrices in the last two axes.
Result diagonalNumbers(Emitter &emit, llvm::ArrayRef<Dim> shape) {
  Shape matrix(shape);
  std::fill(matrix.begin(), matrix.end() - 2, 1);
  return emit.sub(emit.iota(matrix, std::ssize(shape) - 1), emit.iota(matrix, std::ssize(shape) - 2));
}

Result trilu(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  TENON_CHECK(checkRankAtLeast(x, 2));
  const Term diagonal = node.hasInput(1) ? Term(emit.reshape(listInput(emit, node, 1), {})) : Term(0.0);
  const Term kept =
      emit.compare(node.flag("upper", true) ? Ge : Le, diagonalNumbers(emit, shapeOf(x)), diagonal);
  return emit.select(kept, x, 0.0);
}

Result eyeLike(Emitter &emit, Node &node) {
  const Value x = node.input(0);
  if (rankOf(x) != 2)
    return badInput("needs a matrix, not {}", tn::describe(x));
  const int64_t number = node.integer("dtype", static_cast<int64_t>(elementTypeOf(x)));
  const std::optional<ElementType> type = elementTypeFromNumber(number);
  if (!type)
    return badInput("dtype {} is not a supported element type", number);
  return emit.cast(emit.compare(Eq, diagonalNumbers(emit, shapeOf(x)), emit.scalarOf(node.integer("k", 0))),
                   *type);
}

Result oneHot(Emitter &emit, Node &node) {
  Shape shape = shapeOf(node.input(0));
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("axis", -1), std::ssize(shape) + 1));
  const Dim depth = TENON_TRY(emit.bindExtents(node.input(1), 1, "the depth must not be negative")).front();
  const Term values = emit.requireShape(node.input(2), {2}, "values must hold an off and an on value");
  shape.insert(shape.begin() + axis, 1);
  Term indices = emit.cast(emit.reshape(node.input(0), shape), Int64);
  if (node.opset() >= 11)
    indices = countFromEnd(emit, indices, depth);
  shape[axis] = depth;
  return emit.select(emit.compare(Eq, emit.iota(shape, axis), indices),
                     emit.gather(values, emit.scalar(Int64, 1), 0),
                     emit.gather(values, emit.scalar(Int64, 0), 0));
}

Expected<Dim> blockSizeOf(Node &node) {
  if (rankOf(node.input(0)) != 4)
    return badInput("needs 4 axes, not {}", tn::describe(node.input(0)));
  TENON_CHECK(node.require("blocksize"));
  const int64_t size = node.integer("blocksize", 0);
  if (size < 1 || size > INT32_MAX)
    return badInput("blocksize {} is out of range", size);
  return size;
}

Expected<Dim> dividedExactly(Emitter &emit, const Dim &extent, const Dim &divisor) {
  const Dim quotient = floorDiv(extent, divisor);
  TENON_CHECK(emit.requireEqual(quotient * divisor, extent, "the blocks must fill the input exactly"));
  return quotient;
}

Result depthToSpace(Emitter &emit, Node &node) {
  const Dim block = TENON_TRY(blockSizeOf(node));
  const std::string_view mode = node.opset() >= 11 ? node.text("mode", "DCR") : "DCR";
  if (mode != "DCR" && mode != "CRD")
    return badInput("mode is '{}', but must be DCR or CRD", mode);
  const Value x = node.input(0);
  const Shape from = shapeOf(x);
  const Dim channels = TENON_TRY(dividedExactly(emit, from[1], block * block));
  const Term moved =
      mode == "DCR" ? emit.transpose(emit.reshape(x, {from[0], block, block, channels, from[2], from[3]}),
                                     {0, 3, 4, 1, 5, 2})
                    : emit.transpose(emit.reshape(x, {from[0], channels, block, block, from[2], from[3]}),
                                     {0, 1, 4, 2, 5, 3});
  return emit.reshape(moved, {from[0], channels, from[2] * block, from[3] * block});
}

Result spaceToDepth(Emitter &emit, Node &node) {
  const Dim block = TENON_TRY(blockSizeOf(node));
  const Shape from = shapeOf(node.input(0));
  const Dim height = TENON_TRY(dividedExactly(emit, from[2], block));
  const Dim width = TENON_TRY(dividedExactly(emit, from[3], block));
  const Term split = emit.reshape(node.input(0), {from[0], from[1], height, block, width, block});
  return emit.reshape(emit.transpose(split, {0, 3, 5, 1, 2, 4}),
                      {from[0], from[1] * block * block, height, width});
}

/// A scalar's value, if it is an integer that is known now. Exporters cast a length to make a range of
/// floats.
Expected<std::optional<Dim>> knownInteger(Emitter &emit, Value scalar) {
  constexpr int64_t exactInFloats = 1 << 24;
  if (const std::optional<Shape> known = emit.elementsOf(scalar))
    return known->front();
  if (!isFloat(elementTypeOf(scalar)))
    return std::nullopt;
  if (const std::optional<double> number = tn::scalarValue(scalar);
      number && std::abs(*number) <= exactInFloats && std::trunc(*number) == *number)
    return Dim(static_cast<int64_t>(*number));
  auto cast = scalar.getDefiningOp<tn::CastOp>();
  const std::optional<Shape> source = cast ? emit.elementsOf(cast.getInput()) : std::nullopt;
  if (!source || byteSizeOf(elementTypeOf(scalar)) < 4 || !source->front().isKnownNonNegative())
    return std::nullopt;
  if (elementTypeOf(scalar) == Float32)
    TENON_CHECK(emit.requireAtLeast(exactInFloats, source->front(), "a length must be exact as a float"));
  return source->front();
}

Expected<Dim> rangeLength(Emitter &emit, Value start, Value limit, Value delta) {
  const std::optional<Dim> first = TENON_TRY(knownInteger(emit, start)),
                           end = TENON_TRY(knownInteger(emit, limit)),
                           step = TENON_TRY(knownInteger(emit, delta));
  if (first && end && step && step->isStatic() && *step != 0) {
    const int64_t direction = step->value() > 0 ? 1 : -1;
    return max(floorDiv((*end - *first) * direction - 1, *step * direction) + 1, 0);
  }
  TENON_CHECK(emit.requireAll(emit.compare(Ne, delta, 0.0), "delta must not be 0"));
  constexpr std::string_view rule = "the range is too long";
  if (isFloat(elementTypeOf(start))) {
    const Term steps = emit.unary(tn::UnaryKind::Ceil, emit.div(emit.sub(limit, start), delta));
    return TENON_TRY(emit.bindExtents(emit.max(steps, 0.0), 1, rule)).front();
  }
  // As an unsigned number the distance cannot overflow.
  const Term rises = emit.less(0.0, delta);
  const Term low = emit.select(rises, start, limit), high = emit.select(rises, limit, start);
  const Term distance = emit.sub(emit.cast(high, UInt64), emit.cast(low, UInt64));
  const Term stride = emit.cast(emit.unary(tn::UnaryKind::Abs, emit.cast(delta, Int64)), UInt64);
  const Term steps = emit.add(emit.div(emit.sub(distance, 1.0), stride), 1.0);
  return TENON_TRY(emit.bindExtents(emit.select(emit.less(low, high), steps, 0.0), 1, rule)).front();
}

Result range(Emitter &emit, Node &node) {
  const ElementType type = elementTypeOf(node.input(0));
  Emitter::Values scalars;
  for (size_t index = 0; index < 3; ++index) {
    if (elementTypeOf(node.input(index)) != type)
      return badInput("start, limit and delta must have one element type");
    scalars.push_back(TENON_TRY(emit.reshape(node.input(index), {})));
  }
  const Value start = scalars[0], delta = scalars[2];
  Term values = emit.cast(emit.iota({TENON_TRY(rangeLength(emit, start, scalars[1], delta))}, 0), type);
  if (tn::scalarValue(delta) != 1.0)
    values = emit.mul(values, delta);
  return tn::scalarValue(start) == 0.0 ? emit.valueOf(values) : emit.add(values, start);
}

} // namespace

Converters tilingConverters() {
  return {
      {"DepthToSpace", 1, 1, depthToSpace},
      {"EyeLike", 9, 1, eyeLike},
      {"OneHot", 9, 3, oneHot},
      {"Range", 11, 3, range},
      {"SpaceToDepth", 1, 1, spaceToDepth},
      {"Tile", 6, 2, tile},
      {"Trilu", 14, 1, trilu},
  };
}

} // namespace tenon::onnx
