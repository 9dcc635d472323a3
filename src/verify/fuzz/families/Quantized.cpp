// Operators on 8-bit and smaller numbers.
#include "verify/fuzz/Layers.h"

#include <cmath>

namespace tenon::fuzz {
namespace {

Value scale(Sketch &s, const Ints &shape = {}, double times = 1) {
  return s.weights(Float32, shape, Range{0.01 * times, 0.04 * times});
}

Value zeroPoint(Sketch &s, ElementType type, const Ints &shape = {}) {
  return s.weights(type, shape, type == UInt8 ? Range{108, 148} : Range{-20, 20});
}

/// A result's scale that keeps a sum of `depth` products from saturating.
Value sumScale(Sketch &s, int64_t depth) { return scale(s, {}, 4 * std::sqrt(depth)); }

ElementType weightType(Sketch &s, const Value &x) {
  return x.type() == UInt8 ? s.oneOf({Int8, UInt8}) : Int8;
}

/// Signed ones keep to 7 bits: on many processors, ONNX Runtime's sums of two wider products saturate.
Value byteWeights(Sketch &s, ElementType type, const Ints &shape) {
  return s.weights(type, shape, type == Int8 ? Range{-64, 63} : Range{0, 255});
}

void quantizeAndBack(Sketch &s, const std::string &op, const Value &given) {
  const std::string domain = op.substr(0, op.rfind('.') + 1);
  const bool isNew = domain.empty() && s.style.opset >= 21;
  const ElementType type = isNew && s.flag() ? s.oneOf({Int16, UInt16, Int4, UInt4, Float8E4M3FN, Float8E5M2})
                                             : drawType(s, bytes);
  const int64_t axis = drawAxis(s, given), block = s.between(2, 5);
  Attributes attributes{{"axis", axis}};
  Ints shape = s.flag() ? Ints() : Ints{given.extent(axis)};
  if (isNew && s.chance(0.2)) {
    attributes["block_size"] = block;
    shape = replaced(given.shape(), axis, (given.extent(axis) + block - 1) / block);
  }
  const Value step = scale(s, shape, bitWidthOf(type) == 4 ? 10 : 1);
  const Value zero =
      isStorageOnly(type) ? s.constant(Tensor(type, shape)) : s.weights(type, shape, Range{0, 100});
  const Value quantized = op.ends_with("DequantizeLinear") && s.flag()
                              ? s.input(type, given.shape())
                              : s.add(domain + "QuantizeLinear", {given, step, zero}, attributes);
  if (!holds(bytes, type) || op.ends_with("DequantizeLinear") || s.flag())
    s.add(domain + "DequantizeLinear", {quantized, step, zero}, attributes);
}

void dynamicQuantize(Sketch &s, const std::string &op, const Value &x) { s.addWithOutputs(3, op, {x}); }

void quantizedConv(Sketch &s, const std::string &op, const Value &x) {
  const Convolution convolution = drawConvolution(s, x);
  const Value weights = byteWeights(s, weightType(s, x), convolution.weightShape);
  const Ints channels{convolution.outputs()};
  if (op == "ConvInteger")
    s.add(op, {x, weights, perhaps(s, zeroPoint(s, x.type())), perhaps(s, zeroPoint(s, weights.type()))},
          convolution.attributes);
  else
    s.add(op,
          {x, scale(s), zeroPoint(s, x.type()), weights, scale(s, s.flag() ? channels : Ints()),
           zeroPoint(s, weights.type()), sumScale(s, convolution.depth()), zeroPoint(s, x.type()),
           perhaps(s, s.weights(Int32, channels, Range{-999, 999}))},
          convolution.attributes);
}

void quantizedProduct(Sketch &s, const std::string &op, const Value &x) {
  const int64_t depth = x.extent(-1), columns = edgeSize(s, 33);
  const Value weights = byteWeights(s, weightType(s, x), {depth, columns});
  const Ints shape = s.flag() ? Ints() : Ints{columns};
  const Value ofInput = zeroPoint(s, x.type()), ofWeights = zeroPoint(s, weights.type(), shape);
  if (op == "MatMulInteger")
    s.add(op, {x, weights, perhaps(s, ofInput), perhaps(s, ofWeights)});
  else if (op == "QLinearMatMul")
    s.add(op, {x, scale(s), ofInput, weights, scale(s, shape), ofWeights, sumScale(s, depth),
               zeroPoint(s, x.type())});
  else if (op.ends_with("QGemm"))
    s.add(op, {x, scale(s), ofInput, weights, scale(s, shape), ofWeights,
               perhaps(s, s.weights(Int32, {columns}, Range{-999, 999})), sumScale(s, depth),
               zeroPoint(s, x.type())});
  else
    s.add(op, {x, weights, scale(s), scale(s, shape), ofInput, ofWeights,
               perhaps(s, s.weights(Float32, {columns}))});
}

void dynamicProduct(Sketch &s, const std::string &op, const Value &x) {
  const int64_t columns = edgeSize(s, 33);
  const ElementType type = drawType(s, bytes);
  s.add(op, {x, byteWeights(s, type, {x.extent(-1), columns}), scale(s), perhaps(s, zeroPoint(s, type)),
             perhaps(s, s.weights(Float32, {columns}))});
}

void dynamicLstm(Sketch &s, const std::string &op, const Value & /*x*/) {
  const int64_t depth = s.between(1, 9), hidden = s.between(1, 5);
  s.addWithOutputs(s.between(1, 3), op,
                   {s.input(Float32, {s.between(1, 3), 1, depth}),
                    byteWeights(s, Int8, {1, depth, 4 * hidden}),
                    byteWeights(s, Int8, {1, hidden, 4 * hidden}),
                    perhaps(s, s.weights(Float32, {1, 8 * hidden})),
                    {},
                    {},
                    {},
                    {},
                    scale(s, {1}, 0.2),
                    s.constant(Tensor(Int8, {1})),
                    scale(s, {1}, 0.2),
                    s.constant(Tensor(Int8, {1}))},
                   {{"hidden_size", hidden}});
}

void quantizedBinary(Sketch &s, const std::string &op, const Value &x) {
  const ElementType type = x.type();
  const Value other = partner(s, type, op.ends_with("Concat") ? x.shape() : narrowed(s, x.shape()));
  Values inputs{x, scale(s), zeroPoint(s, type), other, scale(s), zeroPoint(s, type)};
  inputs.insert(op.ends_with("Concat") ? inputs.begin() : inputs.end(),
                {scale(s, {}, 2), zeroPoint(s, type)});
  if (op.ends_with("Where"))
    inputs.insert(inputs.begin(), partner(s, Bool, x.shape()));
  s.add(op, inputs, op.ends_with("Concat") ? Attributes{{"axis", drawAxis(s, x)}} : Attributes());
}

void quantizedUnary(Sketch &s, const std::string &op, const Value &x) {
  Attributes attributes;
  Value resultScale = scale(s), resultZero = zeroPoint(s, x.type());
  if (op.ends_with("LeakyRelu")) {
    attributes["alpha"] = s.real(0, 0.5);
  } else if (op.ends_with("GlobalAveragePool")) {
    attributes["channels_last"] = s.flag();
  } else if (op.ends_with("AveragePool")) {
    attributes = drawWindow(s, x, WindowUse::Pool).attributes;
  } else if (op.ends_with("ReduceMean")) {
    attributes = {{"axes", drawAxes(s, x.rank())}, {"keepdims", s.flag()}};
  } else if (op.ends_with("Softmax")) {
    attributes = {{"axis", drawAxis(s, x)}, {"opset", s.oneOf({11, 13})}};
    resultScale = s.scalar(Float32, 1.0 / 256);
    resultZero = s.scalar(x.type(), x.type() == Int8 ? -128 : 0);
  }
  s.add(op,
        {x, s.constant(s.draw(Float32, {}, Range{0.01, 0.04})), zeroPoint(s, x.type()), resultScale,
         resultZero},
        attributes);
}

void matMulNBits(Sketch &s, const std::string &op, const Value &x) {
  const int64_t bits = s.oneOf({4, 4, 8}), block = s.oneOf({16, 32}), depth = x.extent(-1),
                columns = edgeSize(s, 33);
  const int64_t blocks = (depth + block - 1) / block;
  s.add(op,
        {x, s.weights(UInt8, {columns, blocks, block * bits / 8}), scale(s, {columns, blocks}),
         perhaps(s, s.weights(UInt8, {columns, ((blocks * bits) + 7) / 8}))},
        {{"K", depth}, {"N", columns}, {"bits", bits}, {"block_size", block}});
}

void gatherBlocks(Sketch &s, const std::string &op, const Value & /*x*/) {
  const int64_t rows = s.between(1, 9), blocks = s.between(1, 3);
  const ElementType type = s.oneOf({Int4, UInt4});
  s.add(op,
        {s.constant(s.draw(type, {rows, 16 * blocks})), indices(s, s.several(2, 1, 4), rows),
         scale(s, {rows, blocks}), perhaps(s, s.constant(s.draw(type, {rows, blocks})))},
        {{"block_size", 16}});
}

} // namespace

Recipes quantizedRecipes() {
  return {
      {"ConvInteger", quantizedConv, bytes, 3, 4, 10},
      {"DequantizeLinear", quantizeAndBack, single, 1, 5, 13, 2},
      {"DynamicQuantizeLinear", dynamicQuantize, single, 0, 5, 11},
      {"MatMulInteger", quantizedProduct, bytes, 2, 4, 10},
      {"QLinearConv", quantizedConv, bytes, 3, 4, 10},
      {"QLinearMatMul", quantizedProduct, bytes, 2, 4, 10},
      {"QuantizeLinear", quantizeAndBack, single, 1, 5, 13, 2},
      {"com.microsoft.DequantizeLinear", quantizeAndBack, single, 1},
      {"com.microsoft.DynamicQuantizeLSTM", dynamicLstm, single},
      {"com.microsoft.DynamicQuantizeMatMul", dynamicProduct, single, 2, 4},
      {"com.microsoft.GatherBlockQuantized", gatherBlocks, single, 0, 5, 21},
      {"com.microsoft.MatMulIntegerToFloat", quantizedProduct, bytes, 2, 4},
      {"com.microsoft.MatMulNBits", matMulNBits, single, 2, 4},
      {"com.microsoft.QGemm", quantizedProduct, bytes, 2, 2},
      {"com.microsoft.QLinearAdd", quantizedBinary, bytes},
      {"com.microsoft.QLinearAveragePool", quantizedUnary, bytes, 3, 4},
      {"com.microsoft.QLinearConcat", quantizedBinary, bytes, 1},
      {"com.microsoft.QLinearGlobalAveragePool", quantizedUnary, bytes, 3},
      {"com.microsoft.QLinearLeakyRelu", quantizedUnary, bytes},
      {"com.microsoft.QLinearMul", quantizedBinary, bytes},
      {"com.microsoft.QLinearReduceMean", quantizedUnary, bytes, 1},
      {"com.microsoft.QLinearSigmoid", quantizedUnary, bytes},
      {"com.microsoft.QLinearSoftmax", quantizedUnary, bytes, 1},
      {"com.microsoft.QLinearWhere", quantizedBinary, bytes},
      {"com.microsoft.QuantizeLinear", quantizeAndBack, single, 1},
  };
}

} // namespace tenon::fuzz
