#include "approximate/Approximation.h"

#include "approximate/Int8.h"
#include "transforms/Passes.h"

#include <mlir/Pass/PassManager.h>

namespace tenon {
namespace {

using mlir::Operation;

constexpr std::array precisionNames{"fp32", "bf16", "fp16", "int8"};

/// Finds the knobs of a layer's convolution or product, also after the graph has been rewritten.
class ProductKnobs {
public:
  ProductKnobs(llvm::ArrayRef<Layer> layers, const Approximation &approximation) : index(layers) {
    for (const auto [number, layer] : llvm::enumerate(layers))
      if (layer.product)
        byLayer[number] = approximation.knobsOf(layer.name);
  }

  /// No knobs for any other operation.
  Knobs of(Operation *op) const {
    if (mlir::isa<tn::ConvOp, tn::MatMulOp>(op))
      for (const size_t layer : index.allOf(op))
        if (const auto found = byLayer.find(layer); found != byLayer.end())
          return found->second;
    return {};
  }

private:
  LayerIndex index;
  llvm::DenseMap<size_t, Knobs> byLayer;
};

Error checkNames(llvm::ArrayRef<Layer> layers, const Approximation &approximation) {
  for (const std::string &name : llvm::make_first_range(approximation.layers))
    if (std::ranges::count(layers, name, &Layer::name) == 0)
      return badInput("there are knobs for {}, but the model has no such layer", name);
  return Error::success();
}

/// Weights are rounded after batch norms have scaled them, and epilogues are found without transposes
/// between.
Error foldLayers(mlir::func::FuncOp function) {
  mlir::PassManager passes(function.getContext(), mlir::func::FuncOp::getOperationName());
  passes.addPass(transforms::createSimplify());
  passes.addPass(transforms::createFoldConstants());
  passes.addPass(transforms::createFoldBatchNorm());
  if (mlir::failed(passes.run(function)))
    return internalFault("the layers could not be folded for quantisation");
  return Error::success();
}

Error applyInt8(mlir::func::FuncOp function, const Approximation &approximation, const ProductKnobs &knobs) {
  auto isInt8 = [](const Knobs &some) { return some.precision == Precision::Int8; };
  if (!isInt8(approximation.others) && llvm::none_of(llvm::make_second_range(approximation.layers), isInt8))
    return Error::success();
  if (approximation.table.entries.empty()) {
    if (isQuantised(function))
      return Error::success();
    return badInput("int8 needs the range of each layer. Make a table with `tenon calibrate MODEL --data "
                    "SAMPLES -o TABLE`, and give it with --calibration TABLE");
  }
  const Ranges ranges = TENON_TRY(Ranges::match(function, approximation.table));
  TENON_CHECK(foldLayers(function));
  std::vector<Operation *> products;
  for (Operation &op : function.front())
    if (isInt8(knobs.of(&op)) && suitsInt8(&op) && ranges.canHaveRange(op.getOperand(0)))
      products.push_back(&op);
  return quantiseLayers(function, products, ranges, approximation.pairsAroundEachNode);
}

} // namespace

const char *nameOf(Precision precision) { return precisionNames[static_cast<size_t>(precision)]; }

std::optional<Precision> precisionNamed(std::string_view name) {
  const auto *found = llvm::find(precisionNames, name);
  if (found == precisionNames.end())
    return std::nullopt;
  return static_cast<Precision>(found - precisionNames.begin());
}

Error approximate(mlir::func::FuncOp function, const Approximation &approximation) {
  const std::vector<Layer> layers = layersOf(function);
  TENON_CHECK(checkNames(layers, approximation));
  const ProductKnobs knobs(layers, approximation);
  return applyInt8(function, approximation, knobs);
}

} // namespace tenon
