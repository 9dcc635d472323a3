// ONNX Runtime's operators on weights of a few bits, with a scale for each block.
#include "import/onnx/operators/Layers.h"
#include "import/onnx/operators/Quantization.h"

namespace tenon::onnx {
namespace {

using enum ElementType;

Expected<int64_t> readBits(Node &node) {
  const int64_t bits = node.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8)
    return badInput("bits is {}, but only 2, 4 and 8 are supported", bits);
  return bits;
}

Expected<int64_t> readSize(Node &node, Name attribute, int64_t fallback = 0) {
  const int64_t size = node.integer(attribute, fallback);
  if (size < 1 || size > INT32_MAX)
    return badInput("{} is {}, but must be positive and below 2^31", attribute, size);
  return size;
}

/// Splits each byte of the last axis into numbers of `bits` bits, lowest first, and keeps `count` of them.
Result unpack(Emitter &emit, Value bytes, int64_t bits, const Dim &count) {
  if (elementTypeOf(bytes) != UInt8 || rankOf(bytes) == 0)
    return badInput("packed values must be a uint8 array, not {}", tn::describe(bytes));
  const int64_t perByte = 8 / bits, axis = rankOf(bytes) - 1;
  bytes = TENON_TRY(
      emit.requireExtent(bytes, axis, ceilDiv(count, perByte), "packed values must have just enough bytes"));
  if (perByte == 1)
    return bytes;
  Extents shifts;
  for (int64_t shift = 0; shift < 8; shift += bits)
    shifts.push_back(shift);
  Shape shape = shapeOf(bytes), columns = shape;
  columns.emplace_back(1);
  shape.back() = shape.back() * perByte;
  const Value shifted = TENON_TRY(emit.binary(tn::BinaryKind::Shr, emit.reshape(bytes, columns),
                                              emit.constant(Tensor::fromIntegers(UInt8, {perByte}, shifts))));
  const Value numbers =
      TENON_TRY(emit.reshape(emit.binary(tn::BinaryKind::And, shifted, (1 << bits) - 1.0), shape));
  return emit.slice(numbers, axis, 0, count);
}

/// Without zero points, unsigned numbers count from the middle of their range.
Result middles(Emitter &emit, int64_t bits, llvm::ArrayRef<Dim> shape) {
  return emit.broadcast(emit.scalar(UInt8, 1 << (bits - 1)), shape);
}

/// Older models store these tensors flat.
Result asMatrix(Emitter &emit, Value value, const Dim &rows, const Dim &columns, std::string_view name) {
  TENON_CHECK(
      emit.requireEqual(product(shapeOf(value)), rows * columns,
                        fmt::format("the size of {} must follow from N, K, bits and block_size", name)));
  return emit.reshape(value, {rows, columns});
}

/// [outputs, blocks], as uint8 or as floats.
Result readZeroPoints(Emitter &emit, Value given, int64_t bits, const Dim &outputs, const Dim &blocks) {
  if (!given)
    return middles(emit, bits, {outputs, blocks});
  if (isFloat(elementTypeOf(given)))
    return asMatrix(emit, given, outputs, blocks, "zero_points");
  return unpack(emit, TENON_TRY(asMatrix(emit, given, outputs, ceilDiv(blocks, 8 / bits), "zero_points")),
                bits, blocks);
}

/// MatMulNBits' weights, as float32 [N, K].
Result readWeights(Emitter &emit, Node &node) {
  const int64_t bits = TENON_TRY(readBits(node)), blockSize = TENON_TRY(readSize(node, "block_size"));
  const Dim depth = TENON_TRY(readSize(node, "K")), outputs = TENON_TRY(readSize(node, "N"));
  if (blockSize * bits % 8 != 0)
    return badInput("block_size is {}, but a block must fill whole bytes", blockSize);
  const Dim blocks = ceilDiv(depth, blockSize), padded = blocks * blockSize;
  const Value bytes = TENON_TRY(asMatrix(emit, node.input(1), outputs, floorDiv(padded, 8 / bits), "B"));
  Quantized weights;
  auto &[scales, zeroPoints] = weights.parameters;
  scales = TENON_TRY(asMatrix(emit, node.input(2), outputs, blocks, "scales"));
  zeroPoints = TENON_TRY(readZeroPoints(emit, node.input(3), bits, outputs, blocks));
  weights.data = TENON_TRY(emit.cast(unpack(emit, bytes, bits, padded), elementTypeOf(zeroPoints)));
  if (const Value groups = node.input(4)) {
    if (rankOf(groups) != 1)
      return badInput("g_idx must be a vector, not {}", tn::describe(groups));
    TENON_CHECK(emit.requireAtLeast(shapeOf(groups)[0], depth, "g_idx needs K entries"));
    const Value used = TENON_TRY(emit.slice(groups, 0, 0, depth));
    weights.data = TENON_TRY(emit.slice(weights.data, 1, 0, depth));
    scales = TENON_TRY(emit.gather(scales, used, 1));
    zeroPoints = TENON_TRY(emit.gather(zeroPoints, used, 1));
    return dequantize(emit, weights);
  }
  const Quantized blocked = TENON_TRY(perBlock(emit, weights, 1, blockSize));
  return emit.slice(TENON_TRY(emit.reshape(dequantize(emit, blocked), {outputs, padded})), 1, 0, depth);
}

Result matMulNBits(Emitter &emit, Node &node) {
  const Value a = node.input(0), bias = node.input(5);
  TENON_CHECK(checkFloat(a));
  node.ignore("accuracy_level"); // It allows a lower precision, and does not ask for one.
  const Value weights = TENON_TRY(emit.transpose(readWeights(emit, node), {1, 0}));
  Value result = TENON_TRY(matrixProduct(emit, TENON_TRY(emit.widen(a)), weights));
  if (bias) {
    const Value entries =
        TENON_TRY(emit.requireShape(bias, {shapeOf(weights)[1]}, "the bias needs N entries"));
    result = TENON_TRY(emit.add(result, emit.widen(entries)));
  }
  return emit.cast(result, elementTypeOf(a));
}

/// GatherBlockQuantized's table, with one number in each element.
Expected<Quantized> readTable(Emitter &emit, Node &node) {
  Quantized table{node.input(0), {node.input(2), node.input(3)}};
  auto &[scales, zeroPoints] = table.parameters;
  const int64_t bits = TENON_TRY(readBits(node));
  const ElementType type = elementTypeOf(table.data);
  TENON_CHECK(checkRankAtLeast(table.data, 1));
  TENON_CHECK(checkRankAtLeast(scales, 1));
  if ((type == Int4 || type == UInt4) && bits == 4)
    return table;
  if (type != UInt8)
    return badInput("{} does not hold numbers of {} bits", tn::describe(table.data), bits);
  table.data = TENON_TRY(unpack(emit, table.data, bits, shapeOf(table.data).back() * (8 / bits)));
  zeroPoints = TENON_TRY(zeroPoints ? unpack(emit, zeroPoints, bits, shapeOf(scales).back())
                                    : middles(emit, bits, shapeOf(scales)));
  return table;
}

/// Gathers first, so that the whole table is never held as floats.
Result gatherBlockQuantized(Emitter &emit, Node &node) {
  Quantized table = TENON_TRY(readTable(emit, node));
  const Value indices = node.input(1);
  const int64_t blockSize = TENON_TRY(readSize(node, "block_size", 128));
  const int64_t axis = TENON_TRY(resolveAxis(node.integer("gather_axis", 0), rankOf(table.data)));
  const int64_t blockAxis = TENON_TRY(resolveAxis(node.integer("quantize_axis", 1), rankOf(table.data)));
  Shape blocks = shapeOf(table.data);
  const Dim extent = blocks[blockAxis];
  blocks[blockAxis] = ceilDiv(extent, blockSize);
  table.data = TENON_TRY(emit.gather(table.data, indices, axis));
  Value picks = indices;
  if (axis == blockAxis)
    picks =
        TENON_TRY(emit.gather(emit.div(emit.iota({extent}, 0), static_cast<double>(blockSize)), indices, 0));
  for (Value *parameter : {&table.parameters.scale, &table.parameters.zeroPoint})
    if (*parameter)
      *parameter = TENON_TRY(emit.gather(
          emit.requireShape(*parameter, blocks, "a scale or zero point needs an element for each block"),
          picks, axis));
  const Shape shape = shapeOf(table.data);
  if (axis != blockAxis)
    table =
        TENON_TRY(perBlock(emit, table, blockAxis + (blockAxis > axis ? rankOf(indices) - 1 : 0), blockSize));
  return emit.reshape(emit.cast(dequantize(emit, table), elementTypeOf(node.input(2))), shape);
}

} // namespace

Converters microsoftBlockQuantizedConverters() {
  return {
      {"GatherBlockQuantized", 1, 3, gatherBlockQuantized, microsoftDomain},
      {"MatMulNBits", 1, 3, matMulNBits, microsoftDomain},
  };
}

} // namespace tenon::onnx
