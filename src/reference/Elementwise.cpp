// Operations whose result elements each depend on one element of each operand.
#include "reference/Numbers.h"
#include "reference/Operations.h"
#include "reference/Runs.h"

#include <cmath>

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
    return mapElements<double, 2>(call, [](double a, double b) { return std::pow(a, b); });
  case And:
    return mapElements<uint64_t, 2>(call, std::bit_and());
  case Or:
    return mapElements<uint64_t, 2>(call, std::bit_or());
  case Xor:
    return mapElements<uint64_t, 2>(call, std::bit_xor());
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

Tensor compute(tn::CastOp, const Call &call) { return mapNumbers<1>(call, std::identity()); }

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
