#include "driver/HpvmExporting.h"

#include "driver/Passes.h"
#include "export/hpvm/Translation.h"
#include "export/hpvm/View.h"
#include "support/ModelLimits.h"
#include "transforms/Passes.h"
#include "transforms/Rewriting.h"

namespace tenon {
namespace {

/// The pass that folds constants leaves these to a kernel, but here each weight must be a file.
mlir::Value foldRepetition(tn::Builder &builder, mlir::Operation *op, int64_t &bytesLeft) {
  if (!mlir::isa<tn::BroadcastOp, tn::IotaOp>(op) || !llvm::all_of(op->getOperands(), tn::isConstant))
    return {};
  const Dim size = product(tn::shapeOf(op->getResult(0)));
  if (!size.isStatic() || size.value() > hpvmc::maxElements)
    return {};
  const int64_t bytes = tn::byteSizeOf(op->getResult(0)).value();
  if (bytes > bytesLeft)
    return {};
  bytesLeft -= bytes;
  const mlir::Value folded = transforms::foldNow(builder, op->getResult(0));
  return folded == op->getResult(0) ? mlir::Value() : folded;
}

} // namespace

Expected<hpvmc::Network> translateToHpvm(const std::string &model, const CompileOptions &options) {
  const Graph graph = TENON_TRY(Graph::load(model, {.shapes = options.shapes}));
  const auto fold = [](mlir::OpPassManager &passes) { passes.addPass(transforms::createFoldConstants()); };
  int64_t bytesLeft = limits::describedBytes;
  const auto repeat = [&](tn::Builder &builder, mlir::Operation *op) {
    return foldRepetition(builder, op, bytesLeft);
  };
  do
    TENON_CHECK(runPassList(graph, fold, {}));
  while (transforms::rewriteEach(graph.function(), repeat));
  Expected<hpvmc::Network> network = hpvmc::translate(graph.function());
  return network ? std::move(network) : withContext(network.takeError(), model);
}

} // namespace tenon
