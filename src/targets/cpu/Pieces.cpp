#include "targets/cpu/Pieces.h"

#include <llvm/ADT/SetVector.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

namespace tenon::cpu {
namespace {

using mlir::LLVM::LLVMFuncOp;

/// ResNet-50's code has about 110,000.
constexpr int64_t operationsInPiece = 150'000;

/// What the functions call, or take the address of.
llvm::SetVector<mlir::StringAttr> referencesIn(mlir::ModuleOp module) {
  llvm::SetVector<mlir::StringAttr> names;
  module.walk([&](mlir::Operation *op) {
    if (auto call = mlir::dyn_cast<mlir::LLVM::CallOp>(op); call && call.getCalleeAttr())
      names.insert(call.getCalleeAttr().getAttr());
    else if (auto address = mlir::dyn_cast<mlir::LLVM::AddressOfOp>(op))
      names.insert(address.getGlobalNameAttr().getAttr());
  });
  return names;
}

void showToOtherPiecesOnly(LLVMFuncOp function) {
  if (function.getLinkage() != mlir::LLVM::Linkage::Internal)
    return;
  function.setLinkage(mlir::LLVM::Linkage::External);
  function.setVisibility_(mlir::LLVM::Visibility::Hidden);
}

} // namespace

Pieces::Pieces(mlir::ModuleOp growing, Compiler compiler)
    : growing(growing), compiler(std::move(compiler)), declarations(mlir::ModuleOp::create(growing.getLoc())),
      declared(*declarations) {}

void Pieces::makeRoom() {
  if (!growing.getBody()->empty())
    growing.getBody()->back().walk([&](mlir::Operation *) { ++operations; });
  if (operations < operationsInPiece)
    return;
  compileWritten(/*isWhole=*/false);
  operations = 0;
}

Expected<std::vector<std::string>> Pieces::finish() {
  compileWritten(/*isWhole=*/objects.empty());
  if (failure)
    return makeError(failure->blame, failure->message);
  return std::move(objects);
}

/// A call of a later piece's function is declared as those of the C library are. A table has only one user.
void Pieces::shareFunctions(mlir::ModuleOp piece) {
  const llvm::SmallVector<LLVMFuncOp> own(piece.getOps<LLVMFuncOp>());
  for (const mlir::StringAttr name : referencesIn(piece))
    if (mlir::Operation *earlier = declared.lookup(name))
      piece.push_back(earlier->clone());
  for (const LLVMFuncOp function : own) {
    showToOtherPiecesOnly(function);
    declared.insert(function->cloneWithoutRegions());
  }
}

void Pieces::compileWritten(bool isWhole) {
  mlir::OwningOpRef piece = mlir::ModuleOp::create(growing.getLoc());
  piece->getBody()->getOperations().splice(piece->getBody()->end(), growing.getBody()->getOperations());
  if (failure)
    return;
  if (!isWhole)
    shareFunctions(*piece);
  if (Expected<std::string> object = compiler(*piece))
    objects.push_back(std::move(*object));
  else
    failure = takeFailure(object.takeError());
}

} // namespace tenon::cpu
