// How far rounding can move the result of an operation, given how far it has moved the operands.
//
// The ranges are carried operation by operation through a kernel, from operands that are exact. So a
// comparison, a floor or a cast may fall either way only where its input's range holds the edge.
// To add an operation, give it a case in `applyRule`, in Bounds.cpp.
#pragma once

#include "support/Error.h"
#include "verify/localise/Arithmetic.h"

namespace mlir {
class Operation;
}

namespace tenon::localise {

/// For any operation with one result, `tn.fused` included.
Expected<Bounded> bound(mlir::Operation *op, llvm::ArrayRef<Bounded> operands,
                        llvm::ArrayRef<int64_t> symbols, const Arithmetic &arithmetic = {});

/// One execution of an operation, as its rule sees it.
struct BoundCall {
  mlir::Operation *op;
  llvm::ArrayRef<Bounded> operands;
  llvm::ArrayRef<int64_t> symbols;
  /// The interpreter's result on the operands' values.
  Tensor value;
  Arithmetic arithmetic;

  bool hasExactOperands() const { return llvm::all_of(operands, std::mem_fn(&Bounded::isExact)); }
  /// The operation on other tensors of the same shapes, without rounding the result.
  Expected<Tensor> applyTo(llvm::ArrayRef<Tensor> tensors) const;
};

/// For an operation that does not round, and that a small change to an operand can change at will.
Bounded exactOrAnything(const BoundCall &call);
Expected<Bounded> boundElementwise(const BoundCall &call);

} // namespace tenon::localise
