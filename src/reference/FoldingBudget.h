// Bounds what folding constants costs in all, since folds that are each cheap can feed one another.
#pragma once

#include "ir/Types.h"

namespace tenon::reference {

class FoldingBudget {
public:
  /// The graph's constants have `elements`, of which `ownElements` are the model's and not from earlier
  /// folds.
  explicit FoldingBudget(int64_t elements = 0, int64_t ownElements = 0);

  /// Pays for folding an operation of static shapes, or returns false if too little is left. The constants
  /// that the fold leaves unused have `freedElements`.
  bool pay(mlir::Operation *op, int64_t freedElements = 0);

private:
  int64_t elementsLeft, operationsLeft;
};

} // namespace tenon::reference
