// Operations whose result elements each depend on one element of each operand.
#include "reference/Numbers.h"
#include "reference/Operations.h"
#include "reference/Runs.h"
#include "support/SmallFloat.h"

#include <cmath>
#include <utility>

namespace tenon::reference {
namespace {

constexpr int64_t runLength = 512;

template <typename Wide>
using Buffer = std::array<Wide, runLength>;

/// Loads a run of each operand into its buffer, and stores what `apply` leaves in the first buffer.
template <typename Wide>
Tensor mapRuns(const Call &call, llvm::function_ref<void(Buffer<Wide> *, size_t length)> apply) {
  Tensor result = call.newResult();
  std::vector<Extents> strides;
  for (const Tensor &operand : call.operands)
    strides.push_back(broadcastStrides(operand.shape(), result.rank()));
  strides.push_back(rowMajorStrides(result.shape()));
  std::vector<Buffer<Wide>> buffers(call.operands.size());
  forEachRun(result.shape(), strides, runLength, [&](const Run &run) {
    const size_t length = run.length;
    for (auto [index, operand] : llvm::enumerate(call.operands))
      load<Wide>(operand, run.offsets[index], run.strides[index], {buffers[index].data(), length});
    apply(buffers.data(), length);
    store<Wide>(result, run.offsets.back(), run.strides.back(), {buffers[0].data(), length});
  });
  return result;
}

/// result[i] = formula(operands[0][i], ..., operands[Arity - 1][i]).
template <typename Wide, size_t Arity, typename Formula>
Tensor mapElements(const Call &call, Formula formula) {
  return mapRuns<Wide>(call, [&](Buffer<Wide> *buffers, size_t length) {
    [&]<size_t... Operand>(std::index_sequence<Operand...>) {
      for (size_t index = 0; index < length; ++index)
        buffers[0][index] = formula(buffers[Operand][index]...);
    }(std::make_index_sequence<Arity>());
  });
}

/// The same, in the wide type of the last operand.
template <size_t Arity, typename Formula>
Tensor mapNumbers(const Call &call, Formula formula) {
  return withWideType(call.operands.back().type(),
                      [&]<typename Wide>(Wide) { return mapElements<Wide, Arity>(call, formula); });
}

Tensor mapFloats(const Call &call, double (*formula)(double)) {
  return mapElements<double, 1>(call, formula);
}

template <typename Wide>
Wide magnitude(Wide x) {
  if constexpr (std::is_unsigned_v<Wide>)
    return x;
  else if constexpr (std::is_integral_v<Wide>)
    return x < 0 ? -x : x;
  else
    return std::fabs(x);
}

template <typename Wide>
Wide remainderOf(Wide a, Wide b) {
  if constexpr (std::is_integral_v<Wide>)
    return b == 0 ? 0 : a - quotient(a, b) * b;
  else
    return std::fmod(a, b);
}

template <typename Wide>
Wide power(Wide base, Wide exponent) {
  if constexpr (std::is_integral_v<Wide>) {
    if (std::cmp_less(exponent, 0) && magnitude(base) != 1)
      return 0;
    uint64_t result = 1, square = base;
    for (uint64_t bits = exponent; bits != 0; bits /= 2, square *= square)
      if (bits % 2 != 0)
        result *= square;
    return static_cast<Wide>(result);
  } else {
    return std::pow(base, exponent);
  }
}

// A negative count is a huge one here.
uint64_t shiftLeft(uint64_t bits, uint64_t count) { return count < 64 ? bits << count : 0; }
uint64_t shiftRight(uint64_t bits, uint64_t count) { return count < 64 ? bits >> count : 0; }
int64_t shiftRightSigned(int64_t bits, int64_t count) { return bits >> std::min<uint64_t>(count, 63); }

} // namespace

Tensor compute(tn::UnaryOp op, const Call &call) {
  using enum tn::UnaryKind;
  const uint64_t allBits = call.resultType == ElementType::Bool ? 1 : ~uint64_t{0};
  switch (op.getKind()) {
  case Abs:
    return mapNumbers<1>(call, [](auto x) { return magnitude(x); });
  case Neg:
    return mapNumbers<1>(call, std::negate());
  case Not:
    return mapElements<uint64_t, 1>(call, [=](uint64_t x) { return x ^ allBits; });
  case Floor:
    return mapFloats(call, std::floor);
  case Ceil:
    return mapFloats(call, std::ceil);
  case Sqrt:
    return mapFloats(call, std::sqrt);
  case Exp:
    return mapFloats(call, std::exp);
  case Log:
    return mapFloats(call, std::log);
  case Tanh:
    return mapFloats(call, std::tanh);
  case Erf:
    return mapFloats(call, std::erf);
  case Sigmoid:
    return mapFloats(call, [](double x) { return 1 / (1 + std::exp(-x)); });
  case Softplus:
    return mapFloats(call, [](double x) { return maximum(x, 0.0) + std::log1p(std::exp(-std::fabs(x))); });
  case Round:
    return mapFloats(call, std::nearbyint);
  case Sin:
    return mapFloats(call, std::sin);
  case Cos:
    return mapFloats(call, std::cos);
  case Tan:
    return mapFloats(call, std::tan);
  case Asin:
    return mapFloats(call, std::asin);
  case Acos:
    return mapFloats(call, std::acos);
  case Atan:
    return mapFloats(call, std::atan);
  case Sinh:
    return mapFloats(call, std::sinh);
  case Cosh:
    return mapFloats(call, std::cosh);
  case Asinh:
    return mapFloats(call, std::asinh);
  case Acosh:
    return mapFloats(call, std::acosh);
  case Atanh:
    return mapFloats(call, std::atanh);
  }
  llvm_unreachable("unknown kind");
}

Tensor compute(tn::BinaryOp op, const Call &call) {
  using enum tn::BinaryKind;
  switch (op.getKind()) {
  case Add:
    return mapNumbers<2>(call, std::plus());
  case Sub:
    return mapNumbers<2>(call, std::minus());
  case Mul:
    return mapNumbers<2>(call, std::multiplies());
  case Div:
    return mapNumbers<2>(call, [](auto a, auto b) { return quotient(a, b); });
  case Max:
    return mapNumbers<2>(call, [](auto a, auto b) { return maximum(a, b); });
  case Min:
    return mapNumbers<2>(call, [](auto a, auto b) { return minimum(a, b); });
  case Pow:
    return mapNumbers<2>(call, [](auto a, auto b) { return power(a, b); });
  case And:
    return mapElements<uint64_t, 2>(call, std::bit_and());
  case Or:
    return mapElements<uint64_t, 2>(call, std::bit_or());
  case Xor:
    return mapElements<uint64_t, 2>(call, std::bit_xor());
  case Rem:
    return mapNumbers<2>(call, [](auto a, auto b) { return remainderOf(a, b); });
  case Shl:
    return mapElements<uint64_t, 2>(call, shiftLeft);
  case Shr:
    return isSignedInteger(call.resultType) ? mapElements<int64_t, 2>(call, shiftRightSigned)
                                            : mapElements<uint64_t, 2>(call, shiftRight);
  }
  llvm_unreachable("unknown kind");
}

Tensor compute(tn::CompareOp op, const Call &call) {
  using enum tn::CompareKind;
  switch (op.getKind()) {
  case Eq:
    return mapNumbers<2>(call, std::equal_to());
  case Ne:
    return mapNumbers<2>(call, std::not_equal_to());
  case Lt:
    return mapNumbers<2>(call, std::less());
  case Le:
    return mapNumbers<2>(call, std::less_equal());
  case Gt:
    return mapNumbers<2>(call, std::greater());
  case Ge:
    return mapNumbers<2>(call, std::greater_equal());
  }
  llvm_unreachable("unknown kind");
}

Tensor compute(tn::SelectOp, const Call &call) {
  return mapNumbers<3>(
      call, [](auto condition, auto ifTrue, auto ifFalse) { return condition != 0 ? ifTrue : ifFalse; });
}

Tensor compute(tn::CastOp op, const Call &call) {
  const Tensor &input = call.operands[0];
  if (!op.getSaturate() || !isSmallFloat(call.resultType) || input.type() == call.resultType)
    return mapNumbers<1>(call, std::identity());
  Tensor result = call.newResult();
  for (auto [bits, value] : llvm::zip(result.mutableElements<uint8_t>(), loadAll<double>(input)))
    bits = encodeSmallFloat(call.resultType, value, /*saturate=*/true);
  return result;
}

Tensor compute(tn::BatchNormOp op, const Call &call) {
  Extents alongChannels(call.resultShape.size(), 1);
  alongChannels[1] = call.resultShape[1];
  std::vector<Tensor> operands = call.operands.vec();
  for (Tensor &vector : llvm::drop_begin(operands))
    vector = vector.reshaped(alongChannels);
  const double epsilon = op.getEpsilon().convertToDouble();
  return mapElements<double, 5>({operands, call.symbols, call.resultType, call.resultShape},
                                [=](double x, double scale, double bias, double mean, double variance) {
                                  return (x - mean) / std::sqrt(variance + epsilon) * scale + bias;
                                });
}

} // namespace tenon::reference
