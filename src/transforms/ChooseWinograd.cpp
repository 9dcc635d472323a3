// Winograd's algorithm multiplies less, but pays for its transforms and for filters that are up to four
// times as large. Each layer gets the algorithm with the lowest estimate of cycles.

#include "ir/Constants.h"
#include "support/Winograd.h"
#include "transforms/Algorithms.h"
#include "transforms/Passes.h"
#include "transforms/Rewriting.h"

namespace tenon::transforms {

#define GEN_PASS_DEF_CHOOSEWINOGRAD
#include <transforms/Passes.h.inc>

namespace {

using namespace tn;

constexpr double multiplicationsPerCycle = 2;
/// For each vector that goes through a transform, loads and stores included.
constexpr double transformCycles = 4;
/// A model's weights stay in the last cache from run to run if they are no larger than this.
constexpr int64_t cachedWeightBytes = 4 << 20;
constexpr double cacheBytesPerCycle = 14, memoryBytesPerCycle = 5;
/// The share of the shorter of arithmetic and weight traffic that the longer fails to hide.
constexpr double unhiddenShare = 0.25;
/// Stands in for a symbolic height or width.
constexpr int64_t typicalSide = 28;

/// `tile` is 0 for the direct algorithm. `rate` is the speed of its multiplications, relative to float32.
double estimateCycles(ConvOp conv, int64_t tile, double bytesPerCycle, double rate) {
  const Shape shape = shapeOf(conv.getResult());
  auto patchesAlong = [&](size_t axis) {
    return llvm::divideCeilSigned(shape[axis].isStatic() ? shape[axis].value() : typicalSide,
                                  std::max<int64_t>(tile, 1));
  };
  const auto patches =
      static_cast<double>((shape[0].isStatic() ? shape[0].value() : 1) * patchesAlong(2) * patchesAlong(3));
  const auto positions =
      static_cast<double>(tile == 0 ? elementCount(conv.window()) : Winograd(tile).positions());
  const auto depth = static_cast<double>(conv.inputChannels());
  const auto outputVectors = static_cast<double>(shape[1].value());
  const auto inputVectors = static_cast<double>(shapeOf(conv.getInput())[1].value());

  const double arithmetic = patches * positions * depth * outputVectors / (multiplicationsPerCycle * rate);
  const double integerBytes = tile == 0 ? 1 : 2;
  const double weightBytes = isIntegerLayer(conv) ? integerBytes : sizeof(float);
  const double traffic =
      positions * depth * static_cast<double>(conv.outputChannels()) * weightBytes / bytesPerCycle;
  const double transforms =
      tile == 0 ? 0 : patches * positions * (inputVectors + outputVectors) * transformCycles;
  return std::max(arithmetic, traffic) + unhiddenShare * std::min(arithmetic, traffic) + transforms;
}

/// There a small extra error sends more roundings the other way, and each of those is a large one.
bool isRoundedTo16Bits(ConvOp conv) {
  return llvm::any_of(conv->getUsers(), [](mlir::Operation *user) {
    auto cast = mlir::dyn_cast<CastOp>(user);
    return cast && (mlirElementOf(cast).isF16() || mlirElementOf(cast).isBF16());
  });
}

int64_t constantBytesOf(mlir::func::FuncOp function) {
  int64_t bytes = 0;
  function.walk([&](ConstantOp constant) {
    const bool isNarrowed = llvm::any_of(constant->getUsers(), isIntegerLayer);
    bytes += isNarrowed ? constant.getType().getNumElements() : byteSizeOf(constant.getResult()).value();
  });
  return bytes;
}

bool staysExact(ConvOp conv, int64_t tile) {
  const std::optional<Tensor> weights = constantValue(conv.getWeights());
  return weights && weightBytesOf(conv.getWeights()) == 1 &&
         largestSum(*weights, 0, elementTypeOf(conv.getInput()), static_cast<int64_t>(conv.getZeroPoint())) <=
             Winograd(tile, Winograd::Numbers::Integers).largestExactResult();
}

struct ChooseWinograd : impl::ChooseWinogradBase<ChooseWinograd> {
  using Base::Base;

  void runOnOperation() override {
    const double bytesPerCycle =
        constantBytesOf(getOperation()) <= cachedWeightBytes ? cacheBytesPerCycle : memoryBytesPerCycle;
    getOperation().walk([&](ConvOp conv) {
      if (conv.getWinograd() != 0 || isRoundedTo16Bits(conv))
        return;
      Extents tiles{0};
      llvm::copy_if(Extents{2, 4}, std::back_inserter(tiles),
                    [&](int64_t tile) { return suitsWinograd(conv, tile); });
      if (tiles.size() == 1)
        return;
      const int64_t best = std::ranges::min(tiles, {}, [&](int64_t tile) {
        const double integerRate = tile == 0 ? byteRate : pairRate;
        return estimateCycles(conv, tile, bytesPerCycle, isIntegerLayer(conv) ? integerRate : 1);
      });
      if (best != 0)
        conv.setWinograd(best);
    });
  }
};

} // namespace

bool suitsWinograd(ConvOp conv, int64_t tile) {
  const Extents ones{1, 1}, window{Winograd::window, Winograd::window};
  // Then every patch reaches the input, which so cannot be empty.
  auto padsLittle = [&](size_t axis) {
    const Dim padding = conv.getPadLow().getValues()[axis] + conv.getPadHigh().getValues()[axis];
    return padding.isStatic() && padding.value() < Winograd::window;
  };
  return Winograd::hasTile(tile) && !conv.getBf16() && conv.groupCount() == 1 && !conv.isDepthwise() &&
         conv.window().equals(window) && conv.getStrides().equals(ones) && conv.getDilations().equals(ones) &&
         conv.inputBlock() != 0 && std::cmp_equal(conv.inputBlock(), conv.getOutputBlock()) &&
         isConstant(conv.getWeights()) && conv.inputChannels() > 0 && padsLittle(0) && padsLittle(1) &&
         (isIntegerLayer(conv) ? staysExact(conv, tile) : elementTypeOf(conv) == ElementType::Float32);
}

bool poolsWinogradTiles(ConvOp conv, mlir::Operation *op) {
  auto pool = mlir::dyn_cast_if_present<PoolOp>(op);
  const Extents ones{1, 1}, twos{2, 2};
  const Shape none(2, 0);
  return pool && conv.getWinograd() != 0 && pool.getKind() == PoolKind::Max &&
         pool.getWindow().equals(twos) && pool.getStrides().equals(twos) &&
         pool.getDilations().equals(ones) && !pool.getCeilMode() && pool.getPadLow().getValues() == none &&
         pool.getPadHigh().getValues() == none;
}

} // namespace tenon::transforms
