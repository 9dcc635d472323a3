#include "approximate/HpvmNodes.h"

namespace tenon {
namespace {

using mlir::Operation;

bool takesMaximum(Operation *op) {
  if (auto pool = mlir::dyn_cast<tn::PoolOp>(op))
    return pool.getKind() == tn::PoolKind::Max;
  auto reduce = mlir::dyn_cast<tn::ReduceOp>(op);
  return reduce && reduce.getKind() == tn::ReduceKind::Max;
}

bool hasBias(const Layer &layer) {
  return layer.product->getNumOperands() > 2 || llvm::any_of(layer.operations, [](Operation *op) {
           auto binary = mlir::dyn_cast<tn::BinaryOp>(op);
           return binary && binary.getKind() == tn::BinaryKind::Add;
         });
}

std::vector<std::string> operationsOf(const Layer &layer) {
  if (layer.product) {
    auto conv = mlir::dyn_cast<tn::ConvOp>(layer.product);
    std::vector<std::string> names{"mul"};
    if (conv)
      names = {conv.groupCount() > 1 ? "group_conv" : "conv"};
    if (hasBias(layer))
      names.emplace_back("add");
    return names;
  }
  if (layer.kind == "pool")
    return {llvm::any_of(layer.operations, takesMaximum) ? "pool_max" : "pool_mean"};
  if (layer.kind == "clip")
    return {"clipped_relu"};
  if (llvm::is_contained({"add", "batchnorm", "relu", "tanh", "softmax"}, layer.kind))
    return {layer.kind};
  return {};
}

bool isActivation(llvm::StringRef name) { return name.ends_with("relu") || name == "tanh"; }

/// HPVM fuses conv + add, then an activation, then a pool, and mul + add, then an activation.
bool extends(llvm::ArrayRef<std::string> fused, llvm::StringRef next) {
  if (fused.size() < 2)
    return false;
  if (isActivation(next))
    return fused.size() == 2;
  return next.starts_with("pool") && fused.front() == "conv" && !fused.back().starts_with("pool");
}

bool aloneReads(const Layer &layer, const Layer &earlier) {
  return llvm::all_of(earlier.results.front().getUsers(),
                      [&](Operation *user) { return llvm::is_contained(layer.operations, user); });
}

} // namespace

std::vector<HpvmNode> hpvmNodesOf(llvm::ArrayRef<Layer> layers) {
  std::vector<HpvmNode> nodes;
  const Layer *last = nullptr;
  for (const Layer &layer : layers) {
    std::vector<std::string> operations = operationsOf(layer);
    if (operations.empty())
      continue;
    if (last && aloneReads(layer, *last) && extends(nodes.back().operations, operations.front()))
      nodes.back().operations.push_back(operations.front());
    else if (operations.front() == "group_conv" && operations.size() > 1)
      nodes.insert(nodes.end(), {HpvmNode{{"group_conv"}, layer.name}, HpvmNode{{"add"}}});
    else
      nodes.push_back({std::move(operations), layer.product ? layer.name : ""});
    last = &layer;
  }
  return nodes;
}

} // namespace tenon
