// Runs Tenon's graph passes on tn or hpvm text, like mlir-opt. From LLVM's IR of an HPVM-C program, in a
// .ll or .bc file, it first imports the graphs.

#include "hpvm/ir/Diagnostics.h"
#include "hpvm/tensors/Passes.h"
#include "hpvm/transforms/Passes.h"
#include "import/hpvm/Import.h"
#include "support/Files.h"
#include "support/Leftovers.h"
#include "support/Outputs.h"
#include "transforms/Passes.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/ToolOutputFile.h>
#include <mlir/Support/FileUtilities.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>
#include <mlir/Transforms/Passes.h>

namespace {

using namespace tenon;

/// The graphs as written, as text with their locations. A wrong program gives all its errors, as in `tenon
/// cc`.
Expected<std::string> importGraphs(const std::string &path) {
  llvm::LLVMContext llvmContext;
  llvm::SMDiagnostic problem;
  const std::unique_ptr<llvm::Module> program = llvm::parseIRFile(path, problem, llvmContext);
  if (!program)
    return badInput("{}: {}", path, problem.getMessage().str());
  if (llvm::verifyModule(*program, &llvm::errs()))
    return badInput("{} is not valid LLVM IR", path);

  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  hpvm::Diagnostics diagnostics(context);
  mlir::OwningOpRef<mlir::ModuleOp> graphs = hpvm::importProgram(*program, context);
  if (diagnostics.countErrors() > 0) {
    (void)hpvm::checkGraphs(*graphs);
    return diagnostics.takeErrors();
  }
  if (llvm::verifyModule(*program, &llvm::errs()))
    return internalFault("the importer left invalid LLVM IR");
  llvm::errs() << diagnostics.takeText();
  std::string text;
  llvm::raw_string_ostream stream(text);
  graphs->print(stream, mlir::OpPrintingFlags().enableDebugInfo().useLocalScope());
  return text;
}

Error optimiseProgram(const std::string &input, const std::string &outputPath,
                      mlir::DialectRegistry &registry) {
  const std::string text = TENON_TRY(importGraphs(input));
  std::string problem;
  const std::unique_ptr<llvm::ToolOutputFile> output = mlir::openOutputFile(outputPath, &problem);
  if (!output)
    return badInput("{}", problem);
  if (failed(mlir::MlirOptMain(output->os(), llvm::MemoryBuffer::getMemBuffer(text, input), registry,
                               mlir::MlirOptMainConfig::createFromCLOptions())))
    return badInput("{} did not pass", input);
  output->keep();
  return Error::success();
}

/// MLIR empties its output when it starts, and removes it after a failure.
Expected<bool> replaceIfItPasses(const std::string &output,
                                 llvm::function_ref<Expected<bool>(const std::string &)> run) {
  TENON_CHECK(checkCanWrite(output));
  const auto folder = TENON_TRY(TemporaryFolder::create());
  const std::string scratch = folder->pathOf("output");
  if (!TENON_TRY(run(scratch)))
    return false;
  // Options such as --show-dialects write nothing.
  if (llvm::sys::fs::exists(scratch))
    TENON_CHECK(writeFile(output, TENON_TRY(MappedFile::open(scratch))->contents()));
  return true;
}

} // namespace

int main(int argc, char **argv) {
  transforms::registerTenonPasses();
  hpvm::registerHpvmPasses();
  hpvm::registerHpvmTensorPasses();
  mlir::registerCSEPass();
  mlir::DialectRegistry registry;
  registry.insert<tn::TnDialect, hpvm::HpvmDialect, mlir::func::FuncDialect>();
  const auto [input, output] =
      mlir::registerAndParseCLIOptions(argc, argv, "Tenon's graph passes\n", registry);
  // MLIR's own handlers pass a signal on to these.
  leftovers::removeOnSignals([] {}, [](const char *) {});
  const auto run = [&](const std::string &path) -> Expected<bool> {
    if (!input.ends_with(".ll") && !input.ends_with(".bc"))
      return succeeded(mlir::MlirOptMain(argc, argv, input, path, registry));
    const llvm::InitLLVM stackTraces(argc, argv);
    TENON_CHECK(optimiseProgram(input, path, registry));
    return true;
  };
  Expected<bool> passed = output == "-" ? run(output) : replaceIfItPasses(output, run);
  if (Error error = passed.takeError()) {
    llvm::errs() << "tenon-opt: error: " << takeFailure(std::move(error)).message << "\n";
    return EXIT_FAILURE;
  }
  return *passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
