#include "driver/hpvm/Clang.h"

#include "support/Subprocess.h"
#include "targets/cuda/toolchain/Tool.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>

namespace tenon {
namespace {

/// Tenon reads clang's bitcode and clang reads Tenon's, so their major versions must be equal.
constexpr int neededVersion = LLVM_VERSION_MAJOR;

/// Empty if the program will do.
Expected<std::string> objectionTo(const std::string &program) {
  const cuda::ToolRun run = TENON_TRY(cuda::runTool(program, {"--version"}));
  llvm::SmallVector<llvm::StringRef> parts;
  if (!run.succeeded || !llvm::Regex("clang version ([0-9]+)").match(run.log, &parts))
    return fmt::format("'{}' is not a working clang", program);
  return parts[1] == std::to_string(neededVersion) ? ""
                                                   : fmt::format("'{}' is clang {}", program, parts[1].str());
}

Expected<std::string> findPath() {
  const std::string chosen = cuda::environmentVariable("TENON_CLANG");
  const std::vector<std::string> names =
      chosen.empty() ? std::vector<std::string>{fmt::format("clang-{}", neededVersion), "clang"}
                     : std::vector{chosen};
  std::string objection =
      chosen.empty() ? "there is none on the PATH" : fmt::format("'{}' is not a program", chosen);
  for (const std::string &name : names)
    if (const std::optional<std::string> path = cuda::findProgram(name)) {
      objection = TENON_TRY(objectionTo(*path));
      if (objection.empty())
        return *path;
    }
  return badInput("building a program needs clang {0}, but {1}{2}. Install it (on Debian, sudo apt-get "
                  "install clang-{0}), or name it in TENON_CLANG",
                  neededVersion, chosen.empty() ? "" : "TENON_CLANG's ", objection);
}

} // namespace

Expected<Clang> Clang::find(bool verbose) { return Clang{TENON_TRY(findPath()), verbose}; }

Expected<bool> Clang::run(llvm::ArrayRef<std::string> arguments, std::optional<llvm::StringRef> input) const {
  std::vector<llvm::StringRef> command{path};
  llvm::append_range(command, arguments);
  if (verbose) {
    for (const llvm::StringRef word : command)
      llvm::sys::printArg(llvm::errs() << ' ', word, /*Quote=*/false);
    llvm::errs() << '\n';
  }
  return TENON_TRY(runToExit(command, {.input = std::optional<std::string>(input)})) == 0;
}

} // namespace tenon
