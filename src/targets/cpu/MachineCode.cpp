#include "support/Files.h"
#include "targets/cpu/Lowering.h"

#include <lld/Common/Driver.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Errno.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

LLD_HAS_DRIVER(elf)

namespace tenon::cpu {
namespace {

/// The generators have already tiled, unrolled and vectorised. What is left is to tidy the index
/// arithmetic; LLVM's full pipeline takes several times as long and reshapes loops that were right.
constexpr llvm::StringLiteral tidyingPasses =
    "function<eager-inv>(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(loop-rotate,licm),"
    "early-cse,instcombine<no-verify-fixpoint>,simplifycfg,adce)";

/// A tile fills the registers, and its instructions are emitted in an order that fits them. LLVM's scheduler
/// would move loads up until sums spill in the inner loop. It can be turned off only for the whole process.
void keepInstructionOrder() {
  if (llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup("enable-misched");
      option && option->getNumOccurrences() == 0)
    option->addOccurrence(0, option->ArgStr, "false");
}

Expected<std::unique_ptr<llvm::TargetMachine>> createTargetMachine(const Machine &machine, bool optimise) {
  static std::once_flag initialised;
  std::call_once(initialised, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    keepInstructionOrder();
  });
  const llvm::Triple triple(machine.architecture + "-unknown-linux-gnu");
  std::string problem;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!target)
    return internalFault("{}", problem);
  // The base CPU and a list, so that the code uses nothing that the artefact does not declare.
  const std::string features =
      machine.features.empty() ? "" : fmt::format("+{}", fmt::join(machine.features, ",+"));
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, triple.isX86() ? "x86-64" : "generic", features, llvm::TargetOptions(), llvm::Reloc::PIC_,
      std::nullopt, optimise ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::Less));
}

Error tidy(llvm::Module &module, llvm::TargetMachine &targetMachine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&targetMachine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  llvm::ModulePassManager passes;
  TENON_CHECK(builder.parsePassPipeline(passes, tidyingPasses));
  passes.run(module, modules);
  return Error::success();
}

} // namespace

Expected<std::string> generateMachineCode(llvm::Module &module, const Machine &machine, bool optimise,
                                          CodeForm form) {
  const auto targetMachine = TENON_TRY(createTargetMachine(machine, optimise));
  module.setTargetTriple(targetMachine->getTargetTriple());
  module.setDataLayout(targetMachine->createDataLayout());
  for (llvm::Function &function : module)
    if (!function.isDeclaration()) {
      function.addFnAttr("tune-cpu", machine.tuning);
      // Some tunings would otherwise split 512-bit vectors in two.
      function.addFnAttr("prefer-vector-width", "512");
    }
  TENON_CHECK(tidy(module, *targetMachine));

  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  if (form == CodeForm::LlvmText) {
    module.print(stream, nullptr);
    return bytes.str().str();
  }
  llvm::legacy::PassManager passes;
  const auto fileType =
      form == CodeForm::Object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile;
  if (targetMachine->addPassesToEmitFile(passes, stream, nullptr, fileType))
    return internalFault("LLVM cannot write code for {}", machine.architecture);
  passes.run(module);
  return bytes.str().str();
}

Expected<std::string> linkSharedLibrary(llvm::ArrayRef<std::string> objects) {
  const auto folder = TENON_TRY(TemporaryFolder::create());
  const std::string output = folder->pathOf("model.so");
  std::vector<std::string> inputs;
  for (const std::string &object : objects) {
    inputs.push_back(folder->pathOf(fmt::format("model{}.o", inputs.size())));
    TENON_CHECK(writeFile(inputs.back(), object));
  }
  std::vector<const char *> command{"ld.lld", "-shared",     "-Bsymbolic",  "-z", "now",
                                    "-z",     "noexecstack", "--threads=1", "-o", output.c_str()};
  for (const std::string &input : inputs)
    command.push_back(input.c_str());

  static std::mutex linkerIsGlobal;
  const std::scoped_lock lock(linkerIsGlobal);
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  const lld::Result result = lld::lldMain(command, stream, stream, {{lld::Gnu, &lld::elf::link}});
  // lld resets all of LLVM's options.
  keepInstructionOrder();
  if (result.retCode != 0 && messages.find(llvm::sys::StrError(ENOMEM)) != std::string::npos)
    return badInput("out of memory");
  if (result.retCode != 0 && messages.find(output) != std::string::npos)
    return badInput("cannot write a temporary file; set TMPDIR to a folder with room: {}", messages);
  if (result.retCode != 0)
    return internalFault("linking failed: {}", messages);
  return std::string(TENON_TRY(MappedFile::open(output))->contents());
}

} // namespace tenon::cpu
