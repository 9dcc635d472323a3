// Creates tn operations with the result types that their shape functions give.
#pragma once

#include "ir/Constants.h"
#include "ir/Types.h"

namespace tenon::tn {

class Builder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  /// Inserts before `op`, and credits new operations to its source nodes.
  explicit Builder(mlir::Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  /// For operands that come from a model. `args` are those of the operation's TableGen definition.
  template <typename Op, typename... Args>
  Expected<mlir::Value> tryMake(Args &&...args) {
    return assignType(Op::create(*this, getLoc(), mlir::Type(getNoneType()), std::forward<Args>(args)...));
  }

  /// For operands known to be right; a broken rule is a fault in Tenon and ends the process.
  template <typename Op, typename... Args>
  mlir::Value make(Args &&...args) {
    return expectValid(tryMake<Op>(std::forward<Args>(args)...));
  }

  /// A copy of `op` on other operands, retyped to suit them.
  mlir::Value remake(mlir::Operation *op, mlir::ValueRange operands);

  DimsAttr dims(llvm::ArrayRef<Dim> values) { return DimsAttr::get(getContext(), Shape(values)); }
  mlir::Value constant(const Tensor &tensor) { return make<ConstantOp>(toAttribute(getContext(), tensor)); }
  mlir::Value scalar(ElementType type, double value) {
    return constant(Tensor::fromDoubles(type, {}, {value}));
  }

  mlir::Value unary(UnaryKind kind, mlir::Value input) { return make<UnaryOp>(kind, input); }
  mlir::Value binary(BinaryKind kind, mlir::Value lhs, mlir::Value rhs) {
    return make<BinaryOp>(kind, lhs, rhs);
  }
  /// These two return the input if it would not change.
  mlir::Value reshape(mlir::Value input, llvm::ArrayRef<Dim> shape);
  mlir::Value cast(mlir::Value input, ElementType to);

private:
  static Expected<mlir::Value> assignType(mlir::Operation *op);
  static mlir::Value expectValid(Expected<mlir::Value> value);
};

} // namespace tenon::tn
