#include "targets/cpu/Lowering.h"

#include <llvm/IR/Module.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/LLVMCommon/ConversionTarget.h>
#include <mlir/Conversion/LLVMCommon/TypeConverter.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Arith/Transforms/Passes.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlow.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>
#include <mlir/Transforms/DialectConversion.h>

namespace tenon::cpu {
namespace {

/// Those that the code calls and does not define, which the C library has.
void declareFunctions(mlir::ModuleOp module) {
  mlir::SymbolTable symbols(module);
  mlir::OpBuilder builder(module.getContext());
  module.walk([&](mlir::LLVM::CallOp call) {
    if (call.getCallee() && !symbols.lookup(*call.getCallee()))
      symbols.insert(mlir::LLVM::LLVMFuncOp::create(builder, call.getLoc(), *call.getCallee(),
                                                    call.getCalleeFunctionType()),
                     module.getBody()->begin());
  });
}

} // namespace

void loadCodeDialects(mlir::MLIRContext &context) {
  context.loadDialect<mlir::arith::ArithDialect, mlir::cf::ControlFlowDialect, mlir::LLVM::LLVMDialect,
                      mlir::scf::SCFDialect, mlir::vector::VectorDialect>();
  mlir::registerBuiltinDialectTranslation(context);
  mlir::registerLLVMDialectTranslation(context);
}

Expected<std::unique_ptr<llvm::Module>> lowerToLlvm(mlir::ModuleOp module, llvm::LLVMContext &context) {
  declareFunctions(module);
  std::string diagnostics;
  const mlir::ScopedDiagnosticHandler handler(
      module.getContext(), [&](mlir::Diagnostic &diagnostic) { diagnostics += diagnostic.str() + "\n"; });
  if (mlir::failed(mlir::verify(module)))
    return internalFault("a kernel generator wrote invalid code: {}", diagnostics);

  const mlir::LLVMTypeConverter converter(module.getContext());
  mlir::RewritePatternSet patterns(module.getContext());
  mlir::populateSCFToControlFlowConversionPatterns(patterns);
  mlir::arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  mlir::arith::populateArithToLLVMConversionPatterns(converter, patterns);
  mlir::cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  mlir::populateVectorToLLVMConversionPatterns(converter, patterns);
  mlir::LLVMConversionTarget target(*module.getContext());
  // LLVM folds anyway, and MLIR's folders would bring in operations of further dialects.
  const mlir::ConversionConfig config{.foldingMode = mlir::DialectConversionFoldingMode::Never};
  // A conversion keeps all that it replaces until it ends, so each takes one function.
  const mlir::FrozenRewritePatternSet frozen(std::move(patterns));
  for (mlir::Operation &function : *module.getBody())
    if (mlir::failed(mlir::applyFullConversion(&function, target, frozen, config)))
      return internalFault("could not lower the generated code: {}", diagnostics);

  std::unique_ptr<llvm::Module> lowered = mlir::translateModuleToLLVMIR(module, context, "tenon");
  if (!lowered)
    return internalFault("could not translate the generated code: {}", diagnostics);
  return lowered;
}

} // namespace tenon::cpu
