// Layers that both the standard operators and ONNX Runtime's fused ones are built from.
#pragma once

#include "import/onnx/Converter.h"

namespace tenon::onnx {

/// Of the operators that ONNX Runtime adds.
inline constexpr Name microsoftDomain = "com.microsoft";

/// A matrix product as NumPy's: the batch axes broadcast, and an operand may be a vector.
Result matrixProduct(Emitter &emit, Value a, Value b);
/// The operator Gemm.
Result generalMatrixProduct(Emitter &emit, Node &node);

Result exactGelu(Emitter &emit, Value x);
Result approximateGelu(Emitter &emit, Value x);
/// x * sigmoid(alpha * x).
Result swishOf(Emitter &emit, Value x, double alpha);
/// The activation with this operator name. Parameters that are left out at the end take their defaults.
Result namedActivation(Emitter &emit, Name type, Value x, llvm::ArrayRef<double> parameters);

struct Standardized {
  Value values;
  /// These keep the reduced axes. The mean is null if it was not subtracted.
  Value mean, variance, inverseDeviation;
};

/// (x - mean) / sqrt(variance + epsilon), in at least float32. Without `centre` the mean counts as zero.
Expected<Standardized> standardize(Emitter &emit, Value x, Axes axes, double epsilon, bool centre);
/// x * scale + bias in the type of `x`, to whose shape both must broadcast. The bias may be null.
Result scaleAndShift(Emitter &emit, Value x, Value scale, Value bias);

inline Error checkRankIs(Value value, int64_t rank, std::string_view what) {
  return rankOf(value) == rank ? Error::success()
                               : badInput("{} must have {} axes, but is {}", what, rank, tn::describe(value));
}

inline Error checkIndices(Value value, std::string_view what) {
  const ElementType type = elementTypeOf(value);
  return type == ElementType::Int32 || type == ElementType::Int64
             ? Error::success()
             : badInput("{} must be int32 or int64, not {}", what, tn::describe(value));
}

/// Sets an optional output, converted to `type`.
inline Error setOutputAs(Emitter &emit, Node &node, size_t index, const Term &term, ElementType type) {
  if (node.hasOutput(index))
    node.setOutput(index, TENON_TRY(emit.cast(term, type)));
  return Error::success();
}

} // namespace tenon::onnx
