// The steps that quantised operators share. A quantised number stands for (data - zeroPoint) * scale.
#pragma once

#include "import/onnx/Converter.h"

namespace tenon::onnx {

/// A zero point that is left out is null, and so is the scale of an operator that has none.
struct Parameters {
  Value scale, zeroPoint;
};

struct Quantized {
  Value data;
  Parameters parameters;
};

/// The node's inputs at `index` and the two after it.
Quantized quantizedInput(Node &node, size_t index);
Error checkEightBit(Value value);

/// Requires one scale and one zero point, and gives them as scalars.
Expected<Parameters> perTensor(Emitter &emit, const Parameters &parameters);
/// Lines vectors up with an axis of `data`. A single element serves the whole tensor, whatever the axis.
Expected<Parameters> perAxis(Emitter &emit, const Parameters &parameters, Value data, int64_t axis);
/// Gives each run of `blockSize` entries along an axis its parameters. The result's data has the same
/// elements, perhaps under another shape.
Expected<Quantized> perBlock(Emitter &emit, const Quantized &tensor, int64_t axis, int64_t blockSize);

// In the next three, the parameters must already broadcast to the data.

/// data - zeroPoint, in int32 for integers and in float32 for floats.
Result subtractZeroPoint(Emitter &emit, Value data, Value zeroPoint);
/// In float32.
Result dequantize(Emitter &emit, const Quantized &tensor);
/// Rounds floats to nearest even, adds the zero point, and saturates to an integer type.
Result roundToInteger(Emitter &emit, const Term &steps, Value zeroPoint, ElementType type);

/// Quantises float32 values with one scale and zero point.
Result quantizePerTensor(Emitter &emit, const Term &values, const Parameters &parameters, ElementType type);
/// To uint8, with the parameters that span the values and zero.
Expected<Quantized> quantizeDynamically(Emitter &emit, Value values);

/// Exact int32 sums of products, and the float32 worth of one unit, which broadcasts to them.
struct Sums {
  Value values, scale;
};

/// NumPy's matrix product. The left parameters may vary by row, and the right ones by column.
Expected<Sums> multiplyQuantized(Emitter &emit, const Quantized &lhs, const Quantized &rhs);
/// The sums as float32 numbers.
Result dequantize(Emitter &emit, const Sums &sums);
/// The product of 8-bit integers plus a bias, which may be null, in the type of the right operand's scale.
Result multiplyToFloat(Emitter &emit, const Quantized &lhs, const Quantized &rhs, Value bias);
/// The sums on another scale, in the type of its zero point.
Result requantize(Emitter &emit, const Sums &sums, const Parameters &parameters);

// The converters for these two also serve the com.microsoft domain.
Result quantizeLinear(Emitter &emit, Node &node);
Result dequantizeLinear(Emitter &emit, Node &node);

} // namespace tenon::onnx
