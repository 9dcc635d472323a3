#include "targets/nvdla/recognise/QuantisedRange.h"

#include "ir/Quantised.h"

namespace tenon::nvdla {

std::optional<Range> quantisedRange(mlir::Value value) {
  for (mlir::Operation *op = value.getDefiningOp(); op; op = value.getDefiningOp()) {
    if (const std::optional<tn::Conversion> conversion = tn::matchDequantise(value)) {
      const tn::Quantisation &model = conversion->quantisation;
      const double low = static_cast<double>(model.lowest() - model.zeroPoint) * model.scale;
      const double high = static_cast<double>(model.highest() - model.zeroPoint) * model.scale;
      // int8 reaches one step further down than a range does.
      return Range{std::max(low, -std::max(high, low / INT8_MIN * Range::steps)), high};
    }
    auto pool = mlir::dyn_cast<tn::PoolOp>(op);
    auto pad = mlir::dyn_cast<tn::PadOp>(op);
    if (!(pool && pool.getKind() == tn::PoolKind::Max) && !(pad && tn::scalarValue(pad.getValue()) == 0.0) &&
        !mlir::isa<tn::ReshapeOp, tn::TransposeOp, tn::SliceOp, tn::BroadcastOp, tn::GatherOp>(op))
      break;
    value = op->getOperand(0);
  }
  return std::nullopt;
}

} // namespace tenon::nvdla
