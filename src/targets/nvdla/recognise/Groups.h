// Finds the tn operations that make one layer. The importers take some layers apart, and the hardware needs
// them whole. An operation's group depends only on its neighbours, so it is the same after partitioning.
#pragma once

#include "ir/Model.h"

namespace tenon::nvdla::compiler {

struct Group {
  enum Kind : uint8_t {
    Single,
    /// A quantisation and the dequantisation that undoes it, or one of the two alone.
    QuantisedPair,
    Conversion,
    ResponseNorm,
    /// x < 0 ? x * slope : x.
    Leak,
    /// A formula in one tensor and some numbers.
    Formula,
    /// Operations that only move elements, and perhaps a product of the result.
    Chain,
    Product,
  };

  Kind kind = Single;
  /// In program order. Only the last one's result is used outside.
  llvm::SmallVector<mlir::Operation *> operations;
  /// The tensor that it works on, unless it is `Single`.
  mlir::Value input;

  mlir::Operation *root() const { return operations.back(); }
  mlir::Value result() const { return root()->getResult(0); }
};

/// `isInt8` allows formulas, for which CDP then has an entry for every input.
Group groupHolding(mlir::Operation *op, bool isInt8);
/// Those that the results depend on, in the order of their last operations.
std::vector<Group> groupsOf(mlir::func::FuncOp function, bool isInt8);

/// The operand by which `op` multiplies `x`, if it does.
mlir::Value factorOf(mlir::Operation *op, mlir::Value x);

} // namespace tenon::nvdla::compiler
