// A model as a whole: the function that holds it, and the names of its inputs, outputs and nodes.
#pragma once

#include "ir/Dialect.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>

#include <string>
#include <vector>

namespace tenon::tn {

inline constexpr llvm::StringLiteral mainName = "main";
/// A string on each of the function's arguments and results.
inline constexpr llvm::StringLiteral nameAttribute = "tn.name";
/// An array of strings on the function: the name of each symbolic dimension, by number.
inline constexpr llvm::StringLiteral symbolsAttribute = "tn.symbols";

/// Loads the dialects that a model is written in.
void loadDialects(mlir::MLIRContext &context);

/// Null if the module has none.
mlir::func::FuncOp mainFunction(mlir::ModuleOp module);

std::string inputName(mlir::func::FuncOp function, unsigned index);
std::string outputName(mlir::func::FuncOp function, unsigned index);
std::vector<std::string> symbolNames(mlir::func::FuncOp function);

/// The names of the source nodes behind a location, each once.
std::vector<std::string> sourceNodes(mlir::Location location);
/// "node 'conv1'", "nodes 'conv1', 'relu1'", or the operation's name if it has no source.
std::string describeSource(mlir::Operation *op);

/// An operation's name with its kind, such as "binary.add".
std::string displayName(mlir::Operation *op);

/// Multiplications and additions, counting each as one; 0 for an operation that only moves data.
Dim operationCount(mlir::Operation *op);

} // namespace tenon::tn
