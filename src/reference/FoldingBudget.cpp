#include "reference/FoldingBudget.h"

#include "ir/Model.h"
#include "support/ModelLimits.h"

namespace tenon::reference {
namespace {

/// The interpreter takes about as long to make an element as to do this many operations of a product.
constexpr int64_t operationsPerElement = 16;
/// Enough to dequantise and rearrange every weight.
constexpr int64_t passesOverWeights = 32;

} // namespace

FoldingBudget::FoldingBudget(int64_t elements, int64_t ownElements)
    : elementsLeft(limits::foldedElements + ownElements),
      operationsLeft(
          (Dim(elements) * passesOverWeights * operationsPerElement + limits::foldedOperations).value()) {}

bool FoldingBudget::pay(mlir::Operation *op, int64_t freedElements) {
  const Dim elements = product(tn::shapeOf(op->getResult(0)));
  const int64_t operations = (tn::operationCount(op) + elements * operationsPerElement).value();
  if (elements.value() - freedElements > elementsLeft || operations > operationsLeft)
    return false;
  elementsLeft -= elements.value() - freedElements;
  operationsLeft -= operations;
  return true;
}

} // namespace tenon::reference
