// A unit is one source as LLVM bitcode, with its HPVM calls still in it. A graph may span several, so `-c`
// writes a unit in place of machine code.
#pragma once

#include "driver/hpvm/Clang.h"
#include "driver/hpvm/Installation.h"
#include "driver/hpvm/ProgramOptions.h"
#include "support/Files.h"
#include "targets/cpu/machine/Machine.h"

#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBufferRef.h>

namespace tenon {

/// The module flag of a unit that was compiled with `-g`. The line tables of others serve only diagnostics.
inline constexpr llvm::StringLiteral keepsDebugInfoFlag = "tenon.keeps_debug_info";

enum class Language : std::uint8_t { None, C, Cpp, Assembly };

/// `None` for a flag, and for a file that is only linked.
Language languageOf(const ProgramInput &input);

/// Whether it is a pipe or a device.
bool isStream(const std::string &path);

/// Fails on a file that cannot be read, and if there is none.
Error checkInputs(const ProgramOptions &options);

/// What clang is given at every step.
std::vector<std::string> flagsForEveryStep(const ProgramOptions &options);

class SourceCompiler {
public:
  static Expected<SourceCompiler> create(const ProgramOptions &options, const Installation &installation,
                                         const Clang &clang, const TemporaryFolder &folder);

  /// The bytes of a unit, or for assembly those of an object; nothing if clang has rejected the source.
  /// `product` is the file that a list of dependencies is for.
  Expected<std::optional<std::string>> compile(const ProgramInput &source, const std::string &product) const;

  /// Runs clang with the user's flags alone, as for `-E`. `output` may be empty.
  Expected<bool> preprocess(const ProgramInput &source, const std::string &output) const;

private:
  SourceCompiler(const ProgramOptions &options, cpu::Machine machine, Clang clang)
      : options(options), machine(std::move(machine)), clang(std::move(clang)) {}

  std::vector<std::string> flagsFor(const ProgramInput &source) const;

  const ProgramOptions &options;
  cpu::Machine machine;
  Clang clang;
  std::string headerFolder, scratchFile;
};

/// Reads a unit, or any other LLVM module as bitcode or text.
Expected<std::unique_ptr<llvm::Module>> readUnit(llvm::MemoryBufferRef file, llvm::LLVMContext &context);

std::string bitcodeOf(const llvm::Module &module);

} // namespace tenon
