#include "verify/TableSizes.h"

#include "driver/Graph.h"
#include "ir/Constants.h"
#include "ir/Types.h"

namespace tenon {
namespace {

int64_t tableSizeOf(mlir::Value value);

/// The length of a constant that counts up from 0, or else 0.
int64_t countingLength(mlir::Value value) {
  const std::optional<Tensor> table = tn::constantValue(value);
  if (!table)
    return 0;
  for (int64_t index = 0; index < table->size(); ++index)
    if (table->getDouble(index) != static_cast<double>(index))
      return 0;
  return table->size();
}

int64_t tableSizeOf(mlir::OpOperand &use) {
  mlir::Operation *user = use.getOwner();
  if (auto gather = mlir::dyn_cast<tn::GatherOp>(user); gather && use.getOperandNumber() == 1) {
    const Dim entries = tn::shapeOf(gather.getInput())[gather.getAxis()];
    return entries.isStatic() ? entries.value() : 0;
  }
  if (auto compare = mlir::dyn_cast<tn::CompareOp>(user); compare && compare.getKind() == tn::CompareKind::Eq)
    return countingLength(user->getOperand(1 - use.getOperandNumber()));
  const bool widens =
      mlir::isa<tn::CastOp>(user) && tn::elementTypeOf(user->getResult(0)) == ElementType::Int64;
  return widens || user->hasTrait<tn::Movement>() ? tableSizeOf(user->getResult(0)) : 0;
}

int64_t tableSizeOf(mlir::Value value) {
  std::optional<int64_t> smallest;
  for (mlir::OpOperand &use : value.getUses())
    smallest = std::min(smallest.value_or(INT64_MAX), tableSizeOf(use));
  return smallest.value_or(0);
}

} // namespace

std::vector<int64_t> tableSizes(const Graph &graph) {
  std::vector<int64_t> sizes;
  for (const mlir::Value input : graph.function().getArguments()) {
    const ElementType type = tn::elementTypeOf(input);
    sizes.push_back(type == ElementType::Int32 || type == ElementType::Int64 ? tableSizeOf(input) : 0);
  }
  return sizes;
}

} // namespace tenon
