// Compiles a very large program in pieces while it is being written, so that only one piece at a time takes
// memory and cache.
#pragma once

#include "support/Error.h"

#include <mlir/IR/BuiltinOps.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tenon::cpu {

class Pieces {
public:
  using Compiler = std::function<Expected<std::string>(mlir::ModuleOp)>;

  /// `growing` is where the functions are written.
  Pieces(mlir::ModuleOp growing, Compiler compiler);

  /// Call it before each function is started. If the module is full, this empties it.
  void makeRoom();

  /// Objects that link into the library that the whole would have given. Most models have one.
  Expected<std::vector<std::string>> finish();

private:
  void shareFunctions(mlir::ModuleOp piece);
  void compileWritten(bool isWhole);

  mlir::ModuleOp growing;
  Compiler compiler;
  int64_t operations = 0;
  /// Of the functions in earlier pieces.
  mlir::OwningOpRef<mlir::ModuleOp> declarations;
  mlir::SymbolTable declared;
  std::vector<std::string> objects;
  std::optional<Failure> failure;
};

} // namespace tenon::cpu
