#include "driver/hpvm/Building.h"

#include "driver/Compilation.h"
#include "driver/Plugins.h"
#include "driver/hpvm/Processor.h"
#include "driver/hpvm/Program.h"
#include "driver/hpvm/Units.h"
#include "hpvm/ir/Dialect.h"
#include "ir/TextVersion.h"
#include "support/Outputs.h"
#include "targets/plugin/Plugin.h"

#include <fmt/ranges.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/TargetParser/Host.h>

namespace tenon {
namespace {

namespace fs = llvm::sys::fs;

std::string defaultOutput(ProgramForm form, llvm::StringRef input) {
  const std::string stem = llvm::sys::path::stem(input).str();
  switch (form) {
  case ProgramForm::Units:
  case ProgramForm::Object:
    return stem + ".o";
  case ProgramForm::Ir:
    return stem + ".mlir";
  case ProgramForm::Llvm:
    return stem + ".ll";
  case ProgramForm::Assembly:
    return stem + ".s";
  default:
    return "a.out";
  }
}

Error checkOutput(const std::string &output, const ProgramOptions &options) {
  std::vector<std::string> read{options.configurationFile, options.compile.calibration,
                                options.compile.tuning};
  for (const ProgramInput &input : options.inputs)
    if (input.isFile)
      read.push_back(input.word);
  if (fs::is_regular_file(output) &&
      llvm::any_of(read, [&](auto &file) { return fs::equivalent(file, output); }))
    return badInput("writing {} would replace a file that this command reads; choose another name with -o",
                    output);
  // Better to learn now than after compiling that the folder is missing.
  return checkCanWrite(output);
}

Error copyOut(const std::string &scratch, const std::string &output) {
  return writeFile(output, TENON_TRY(MappedFile::open(scratch))->contents());
}

/// `-c` and `-E`, which treat each source alone.
Expected<BuiltProgram> buildEachSource(const ProgramOptions &options) {
  BuiltProgram built;
  std::vector<ProgramInput> sources;
  for (const ProgramInput &input : options.inputs)
    if (languageOf(input) != Language::None || (input.isFile && options.form == ProgramForm::Preprocessed))
      sources.push_back(input);
    else if (input.isFile)
      return badInput("-c compiles sources, and {} is not named like one; say its language with -x",
                      input.word);
  if (sources.size() != 1 && !options.output.empty())
    return badInput("-o names one file, but each of {} sources would write its own", sources.size());

  const auto folder = TENON_TRY(TemporaryFolder::create());
  const Installation installation = TENON_TRY(Installation::find());
  const Clang clang = TENON_TRY(Clang::find(options.verbose));
  const SourceCompiler compiler = TENON_TRY(SourceCompiler::create(options, installation, clang, *folder));
  std::vector<std::string> rejected;
  for (const ProgramInput &source : sources) {
    if (options.form == ProgramForm::Preprocessed) {
      const std::string scratch = options.output.empty() ? "" : folder->pathOf("preprocessed");
      if (!TENON_TRY(compiler.preprocess(source, scratch))) {
        rejected.push_back(source.word);
      } else if (!scratch.empty() && fs::exists(scratch)) {
        TENON_CHECK(copyOut(scratch, options.output));
        built.outputs.push_back(options.output);
      }
      continue;
    }
    const std::string output =
        options.output.empty() ? defaultOutput(options.form, source.word) : options.output;
    TENON_CHECK(checkOutput(output, options));
    if (const std::optional<std::string> unit = TENON_TRY(compiler.compile(source, output))) {
      TENON_CHECK(writeFile(output, *unit));
      built.outputs.push_back(output);
    } else {
      rejected.push_back(source.word);
    }
  }
  if (!rejected.empty())
    return badInput("clang could not compile {}", fmt::join(rejected, ", "));
  return built;
}

Error writeGraphs(Program &program, const std::string &output) {
  std::string text = irHeading.line();
  llvm::raw_string_ostream stream(text);
  program.graphs->print(stream, mlir::OpPrintingFlags().enableDebugInfo());
  return writeFile(output, text);
}

/// Optimises the lowered code, and writes it to `scratch` in the form that the options ask for.
Error generateCode(Program &program, const ProgramOptions &options, const std::string &scratch) {
  llvm::Module &code = *program.code;
  addProcessorCheck(code);
  if (!code.getModuleFlag(keepsDebugInfoFlag))
    llvm::StripDebugInfo(code);
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(code, &stream))
    return internalFault("the lowered program is not valid: {}", faults);
  const std::string bitcode = program.folder->pathOf("program.bc");
  TENON_CHECK(writeFile(bitcode, bitcodeOf(code)));

  std::vector<std::string> flags = flagsForEveryStep(options);
  // HPVM's Makefiles give -O1, at which clang would not vectorise. The user's own flags come later, and win.
  flags.insert(flags.begin(), "-fvectorize");
  // Generated loops ask to be vectorised, which is not always possible. Standard input keeps the temporary
  // folder's name out of the result.
  flags.insert(flags.end(), {"--target=" + code.getTargetTriple().str(), "-Wno-pass-failed",
                             "-Wno-override-module", "-x", "ir", "-", "-o", scratch});
  flags.emplace_back(options.form == ProgramForm::Llvm || options.form == ProgramForm::Assembly ? "-S"
                                                                                                : "-c");
  if (options.form == ProgramForm::Llvm)
    flags.insert(flags.end(), {"-emit-llvm", "-fno-discard-value-names"});
  if (!TENON_TRY(program.clang.run(flags, bitcode)))
    return badInput("clang could not generate the program's code");
  return Error::success();
}

Error link(const Program &program, const ProgramOptions &options, const std::string &object) {
  const std::string linked = program.folder->pathOf("program");
  std::vector<std::string> flags{"--driver-mode=g++", "-o", linked, object};
  llvm::append_range(flags, flagsForEveryStep(options));
  llvm::append_range(flags, program.linkArguments);
  // From here on, so that a C program does not depend on the C++ library.
  flags.emplace_back("-Wl,--as-needed,--start-group");
  llvm::append_range(flags, program.installation.archives);
  flags.insert(flags.end(), {"-Wl,--end-group", "-pthread", "-ldl"});
  if (options.compile.target != "cpu")
    flags.insert(flags.end(), {"-Xlinker", "-rpath", "-Xlinker", program.installation.companionFolder});
  if (!TENON_TRY(program.clang.run(flags)))
    return badInput("linking {} failed", options.output);

  TENON_CHECK(copyOut(linked, options.output));
  if (!fs::is_regular_file(options.output))
    return Error::success();
  // Whoever may read it may run it.
  const fs::perms mode = fs::getPermissions(options.output).get();
  if (const auto problem = fs::setPermissions(options.output, mode | fs::perms((mode & fs::all_read) >> 2)))
    return badInput("cannot make '{}' executable, though it was written: {}", options.output,
                    problem.message());
  return Error::success();
}

/// One Makefile's flags may serve programs of both kinds, so this is no error.
void noteUnusedOptions(Program &program, const ProgramOptions &options) {
  if (!program.graphs->getOps<hpvm::TensorLeafOp>().empty())
    return;
  const CompileOptions &compile = options.compile;
  const std::initializer_list<std::pair<bool, const char *>> tensorOptions{
      {compile.target == "nvdla", "--target nvdla"},
      {isPlugin(compile), "the plug-in"},
      {compile.target != "nvdla" && compile.precision != "fp32", "--precision"},
      {!compile.calibration.empty(), "--calibration"},
      {!compile.tuning.empty(), "--tuning"},
      {!options.configurationFile.empty(), "--conf-file"},
      {!compile.shapes.empty(), "--shape"},
      {options.embedWeights, "--embed-weights"},
      {!options.weightsFolder.empty(), "--weights"}};
  for (const auto &[isGiven, name] : tensorOptions)
    if (isGiven)
      program.notes.push_back(fmt::format("{} has no effect, since the program has no tensor nodes", name));
}

Error finishProgram(Program &program, const ProgramOptions &options) {
  const llvm::Triple &triple = program.code->getTargetTriple();
  if (options.form == ProgramForm::Executable &&
      triple.getArch() != llvm::Triple(llvm::sys::getProcessTriple()).getArch())
    return badInput("the code is for {}, and Tenon has the runtime only for this machine's architecture; use "
                    "--emit object, and link that with the runtime of a Tenon that was built there",
                    triple.getArchName().str());
  TENON_CHECK(recoverGraphs(program));
  if (options.form == ProgramForm::Ir)
    return writeGraphs(program, options.output);
  if (options.form == ProgramForm::Loadable)
    return writeBareLoadable(program, options);
  noteUnusedOptions(program, options);
  TENON_CHECK(compileTensorNodes(program, options));
  TENON_CHECK(lowerGraphs(program, options));

  const std::string generated = program.folder->pathOf("program.o");
  TENON_CHECK(generateCode(program, options, generated));
  return options.form == ProgramForm::Executable ? link(program, options, generated)
                                                 : copyOut(generated, options.output);
}

} // namespace

Expected<BuiltProgram> buildProgram(ProgramOptions options) {
  if (options.form == ProgramForm::Answer) {
    if (!TENON_TRY(TENON_TRY(Clang::find(options.verbose)).run(options.commonFlags)))
      return badInput("clang could not answer");
    return BuiltProgram();
  }
  TENON_CHECK(checkInputs(options));
  TENON_CHECK(checkOptions(options.compile));
  if (options.compile.target == "reference")
    return badInput(
        "the reference target interprets a model and builds no program; choose cpu, cuda, cudnn or "
        "nvdla");
  // The program may compile its tensor nodes in any folder.
  if (isPlugin(options.compile))
    options.compile.target = TENON_TRY(plugin::Plugin::open(options.compile)).path;
  if (!options.configurationFile.empty())
    TENON_CHECK(withContext(MappedFile::open(options.configurationFile).takeError(), "--conf-file"));

  const bool isWhole = options.form != ProgramForm::Preprocessed && options.form != ProgramForm::Units;
  if (isWhole && options.output.empty()) {
    const auto first = llvm::find_if(options.inputs, [](const ProgramInput &input) { return input.isFile; });
    options.output = defaultOutput(options.form, first == options.inputs.end() ? "a" : first->word);
  }
  if (!options.output.empty())
    TENON_CHECK(checkOutput(options.output, options));
  if (!isWhole)
    return buildEachSource(options);

  if (options.form == ProgramForm::Executable &&
      llvm::StringRef(options.output).ends_with_insensitive(".nvdla"))
    options.form = ProgramForm::Loadable;
  if (options.form == ProgramForm::Loadable && options.compile.target != "nvdla")
    return badInput("{}: a .nvdla file needs --target nvdla", options.output);
  Program program = TENON_TRY(readProgram(options));
  TENON_CHECK(finishProgram(program, options));
  return BuiltProgram{{options.output}, std::move(program.notes)};
}

} // namespace tenon
