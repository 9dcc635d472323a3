#include "approximate/Approximation.h"

#include "approximate/Int8.h"
#include "approximate/KnobRewrites.h"
#include "transforms/Passes.h"

#include <mlir/Pass/PassManager.h>

namespace tenon {
namespace {

using mlir::Operation;

constexpr std::array precisionNames{"fp32", "bf16", "fp16", "int8"};

Error applyInt8(mlir::func::FuncOp function, const Approximation &approximation, llvm::ArrayRef<Layer> layers,
                const LayerIndex &index) {
  const Ranges ranges = TENON_TRY(Ranges::match(function, approximation.table));
  TENON_CHECK(foldLayers(function));
  std::vector<Operation *> products;
  for (Operation &op : function.front())
    if (const Layer *layer = layerOfProduct(&op, layers, index);
        layer && approximation.knobsOf(layer->name).precision == Precision::Int8 && suitsInt8(&op) &&
        ranges.canHaveRange(op.getOperand(0)))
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

bool Approximation::uses(Precision precision) const {
  return others.precision == precision ||
         llvm::any_of(layers, [&](const auto &layer) { return layer.second.precision == precision; });
}

Error foldLayers(mlir::func::FuncOp function) {
  mlir::PassManager passes(function.getContext(), mlir::func::FuncOp::getOperationName());
  passes.addPass(transforms::createSimplify());
  passes.addPass(transforms::createFoldConstants());
  passes.addPass(transforms::createFoldBatchNorm());
  if (mlir::failed(passes.run(function)))
    return internalFault("the layers could not be folded for their knobs");
  return Error::success();
}

Error approximate(mlir::func::FuncOp function, const Approximation &approximation) {
  const std::vector<Layer> layers = layersOf(function);
  TENON_CHECK(checkKnobsFit(layers, approximation));
  const LayerIndex index(layers);
  const bool hasRanges = !approximation.table.entries.empty();
  if (approximation.uses(Precision::Int8) && !hasRanges && !isQuantised(function))
    return badInput("int8 needs the range of each layer. Make a table with `tenon calibrate MODEL --data "
                    "SAMPLES -o TABLE`, and give it with --calibration TABLE");
  const bool quantises = approximation.uses(Precision::Int8) && hasRanges;
  if (quantises)
    TENON_CHECK(applyInt8(function, approximation, layers, index));
  if (!needsRewrite(approximation.others) &&
      llvm::all_of(approximation.layers, [](const auto &layer) { return layer.second == Knobs(); }))
    return Error::success();
  if (!quantises)
    TENON_CHECK(foldLayers(function));
  return applyKnobs(function, layers, index, approximation);
}

} // namespace tenon
