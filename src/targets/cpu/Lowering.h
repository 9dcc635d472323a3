// From the generators' MLIR to a shared library, with no program outside this process.
#pragma once

#include "targets/cpu/machine/Machine.h"

#include <mlir/IR/BuiltinOps.h>

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace tenon::cpu {

void loadCodeDialects(mlir::MLIRContext &context);

/// Consumes the operations of `module`.
Expected<std::unique_ptr<llvm::Module>> lowerToLlvm(mlir::ModuleOp module, llvm::LLVMContext &context);

enum class CodeForm : std::uint8_t { LlvmText, Assembly, Object };
Expected<std::string> generateMachineCode(llvm::Module &module, const Machine &machine, bool optimise,
                                          CodeForm form);

Expected<std::string> linkSharedLibrary(llvm::ArrayRef<std::string> objects);

} // namespace tenon::cpu
