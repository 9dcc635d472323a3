#include "Output.h"
#include "driver/Gpu.h"
#include "driver/hpvm/Building.h"
#include "driver/hpvm/CompilerFlags.h"
#include "report/Text.h"

#include <llvm/ADT/StringSwitch.h>

namespace tenon::cli {
namespace {

/// hpvm-clang's flags name a target too.
Expected<std::string> targetOf(const Arguments &arguments) {
  const CcArguments &cc = arguments.cc;
  const std::string &given = arguments.options.target;
  if (cc.tensorTarget == "cudnn" && cc.hasTarget && given != "cudnn")
    return badInput("-t cudnn means --target cudnn, but --target is {}; leave one out", given);
  if (cc.opencl && cc.hasTarget && !isGpuTarget(given))
    return badInput("--opencl means --target cuda, but --target is {}; leave one out", given);
  if (cc.tensorTarget == "cudnn")
    return "cudnn";
  return cc.opencl && !cc.hasTarget ? "cuda" : given;
}

Expected<ProgramOptions> programOptionsOf(const Arguments &arguments) {
  ProgramOptions options;
  options.output = arguments.output;
  options.compile = arguments.options;
  options.compile.target = TENON_TRY(targetOf(arguments));
  options.configurationFile = arguments.cc.configurationFile;
  options.embedWeights = arguments.cc.embedWeights;
  options.weightsFolder = arguments.cc.weightsFolder;
  TENON_CHECK(readCompilerFlags(arguments.cc.words, options));
  if (arguments.emit == "artefact")
    return options;
  if (options.form != ProgramForm::Executable)
    return badInput("--emit {} says where to stop, and so do -c, -S and -E; give one of them",
                    arguments.emit);
  options.form = llvm::StringSwitch<ProgramForm>(arguments.emit)
                     .Case("ir", ProgramForm::Ir)
                     .Case("llvm", ProgramForm::Llvm)
                     .Case("asm", ProgramForm::Assembly)
                     .Default(ProgramForm::Object);
  return options;
}

} // namespace

Expected<ExitCode> ccCommand(const Arguments &arguments) {
  const ProgramOptions options = TENON_TRY(programOptionsOf(arguments));
  const auto start = std::chrono::steady_clock::now();
  const BuiltProgram built = TENON_TRY(buildProgram(options));
  // Like any C compiler, it otherwise succeeds in silence.
  for (const std::string &note : built.notes)
    (void)std::fputs(fmt::format("tenon: note: {}\n", report::visible(note)).c_str(), stderr);
  if (!arguments.json)
    return ExitCode::Success;

  nlohmann::ordered_json report{{"outputs", built.outputs}, {"target", options.compile.target}};
  report["notes"] = built.notes;
  report["seconds"] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (asksForEmulation(options.compile))
    report["emulated"] = true;
  setJsonResult(report);
  return ExitCode::Success;
}

} // namespace tenon::cli
