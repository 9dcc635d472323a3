#include "driver/hpvm/Units.h"

#include "driver/hpvm/Processor.h"
#include "support/Versions.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SourceMgr.h>

#include <array>

namespace tenon {
namespace {

constexpr llvm::StringLiteral versionFlag = "tenon.unit_version";
constexpr uint32_t unitVersion = 1;

/// HPVM's programs were written for clang 9, which only warned of these.
constexpr auto formerWarnings =
    std::to_array({"implicit-function-declaration", "implicit-int", "int-conversion", "register",
                   "incompatible-function-pointer-types", "incompatible-pointer-types"});

bool hasFlag(llvm::ArrayRef<std::string> flags, std::initializer_list<llvm::StringRef> prefixes) {
  return llvm::any_of(flags, [&](llvm::StringRef flag) {
    return llvm::any_of(prefixes, [&](llvm::StringRef prefix) { return flag.starts_with(prefix); });
  });
}

/// Where sources of both languages are built together, each `-std=` is for its own.
bool isForAnotherSource(llvm::StringRef flag, Language language, const ProgramOptions &options) {
  if (!flag.starts_with("-std="))
    return false;
  const Language meant = flag.contains("++") ? Language::Cpp : Language::C;
  return meant != language &&
         llvm::any_of(options.inputs, [&](const ProgramInput &input) { return languageOf(input) == meant; });
}

/// clang would name the list of dependencies, and its rule, after the temporary file.
std::vector<std::string> dependencyFlags(llvm::ArrayRef<std::string> given, const std::string &product) {
  std::vector<std::string> flags;
  if (!hasFlag(given, {"-MD", "-MMD", "-Wp,-MD", "-Wp,-MMD"}))
    return flags;
  if (!hasFlag(given, {"-MT", "-MQ"}))
    flags = {"-MQ", product};
  if (!hasFlag(given, {"-MF", "-Wp,-MD,", "-Wp,-MMD,"})) {
    llvm::SmallString<128> list(product);
    llvm::sys::path::replace_extension(list, "d");
    flags.insert(flags.end(), {"-MF", list.str().str()});
  }
  return flags;
}

} // namespace

Language languageOf(const ProgramInput &input) {
  if (!input.isFile)
    return Language::None;
  const llvm::StringRef extension = llvm::sys::path::extension(input.word);
  if (llvm::is_contained({".ll", ".bc"}, extension))
    return Language::None;
  return llvm::StringSwitch<Language>(input.language.empty() ? extension : input.language)
      .Cases({"c", ".c", ".i"}, Language::C)
      .Cases({"c++", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CC", ".CPP", ".ii"}, Language::Cpp)
      .Cases({"assembler", "assembler-with-cpp", ".s", ".S"}, Language::Assembly)
      .Default(Language::None);
}

bool isStream(const std::string &path) {
  bool result = false;
  return !llvm::sys::fs::is_other(path, result) && result;
}

Error checkInputs(const ProgramOptions &options) {
  if (llvm::none_of(options.inputs, [](auto &input) { return input.isFile || input.word.starts_with("-l"); }))
    return badInput("name the files to build, as in: tenon cc main.c -o program");
  for (const ProgramInput &input : options.inputs) {
    if (input.word == "-" && input.isFile && input.language.empty())
      return badInput("say which language standard input has, with -x c or -x c++");
    if (input.isFile && input.language.empty() &&
        llvm::is_contained({".onnx", ".keras", ".h5", ".hdf5", ".mlir"},
                           llvm::sys::path::extension(input.word)))
      return badInput("{} is not C or C++; tenon compile --emit hpvm-c writes a model as such a program",
                      input.word);
    // Opening a pipe here would take what is in it.
    if (!input.isFile || input.word == "-" || isStream(input.word))
      continue;
    if (Error error = MappedFile::open(input.word).takeError())
      return options.output.empty() && options.inputs.size() > 1 &&
                     !llvm::sys::path::has_extension(input.word)
                 ? badInput("{}. If it is the program to write, put -o before it",
                            takeFailure(std::move(error)).message)
                 : std::move(error);
  }
  return Error::success();
}

std::vector<std::string> flagsForEveryStep(const ProgramOptions &options) {
  // One list serves compiling and linking, so each step has flags that it does not use.
  std::vector<std::string> flags{"-Qunused-arguments",
                                 fmt::format("-O{}", options.compile.optimisationLevel)};
  llvm::append_range(flags, options.commonFlags);
  return flags;
}

Expected<SourceCompiler> SourceCompiler::create(const ProgramOptions &options,
                                                const Installation &installation, const Clang &clang,
                                                const TemporaryFolder &folder) {
  const cpu::Machine machine = TENON_TRY(cpu::Machine::named(options.compile.cpu));
  SourceCompiler compiler(options, machine, clang);
  compiler.headerFolder = installation.headerFolder;
  compiler.scratchFile = folder.pathOf("unit.o");
  return compiler;
}

std::vector<std::string> SourceCompiler::flagsFor(const ProgramInput &source) const {
  std::vector<std::string> flags = processorFlags(machine, options.commonFlags);
  llvm::append_range(flags, flagsForEveryStep(options));
  if (!llvm::is_contained(options.sourceFlags, "-Werror"))
    for (const char *warning : formerWarnings)
      flags.push_back(fmt::format("-Wno-error={}", warning));
  for (const std::string &flag : options.sourceFlags)
    if (!isForAnotherSource(flag, languageOf(source), options))
      flags.push_back(flag);
  // Last, so that a config.h of the user's own is found first.
  flags.insert(flags.end(), {"-isystem", headerFolder});
  if (!source.language.empty())
    flags.insert(flags.end(), {"-x", source.language});
  flags.push_back(source.word);
  return flags;
}

Expected<std::optional<std::string>> SourceCompiler::compile(const ProgramInput &source,
                                                             const std::string &product) const {
  const bool isAssembly = languageOf(source) == Language::Assembly;
  std::vector<std::string> flags = flagsFor(source);
  llvm::append_range(flags, dependencyFlags(options.sourceFlags, product));
  flags.insert(flags.end(), {"-c", "-o", scratchFile});
  if (!isAssembly) {
    flags.insert(flags.end(), {"-emit-llvm", "-fno-discard-value-names", "-Xclang", "-disable-llvm-passes",
                               "-Xclang", "-disable-O0-optnone"});
    // Errors in a graph are reported with a file and a line.
    if (!options.keepsDebugInfo)
      flags.emplace_back("-gline-tables-only");
  }
  if (!TENON_TRY(clang.run(flags)))
    return std::nullopt;

  const auto written = TENON_TRY(MappedFile::open(scratchFile));
  if (isAssembly)
    return std::string(written->contents());
  llvm::LLVMContext context;
  const auto unit = TENON_TRY(readUnit({written->contents(), source.word}, context));
  recordProcessorFeatures(*unit, machine, options.commonFlags);
  unit->addModuleFlag(llvm::Module::Max, versionFlag, unitVersion);
  if (options.keepsDebugInfo)
    unit->addModuleFlag(llvm::Module::Max, keepsDebugInfoFlag, 1);
  return bitcodeOf(*unit);
}

Expected<bool> SourceCompiler::preprocess(const ProgramInput &source, const std::string &output) const {
  std::vector<std::string> flags = flagsFor(source);
  if (!output.empty())
    flags.insert(flags.end(), {"-o", output});
  return clang.run(flags);
}

Expected<std::unique_ptr<llvm::Module>> readUnit(llvm::MemoryBufferRef file, llvm::LLVMContext &context) {
  const std::string name = file.getBufferIdentifier().str();
  // The parser of text needs a zero after it.
  const auto copy = llvm::MemoryBuffer::getMemBufferCopy(file.getBuffer(), name);
  llvm::SMDiagnostic problem;
  std::unique_ptr<llvm::Module> unit = llvm::parseIR(*copy, problem, context);
  if (!unit)
    return badInput("{}{}: {}. Compile its source again with tenon cc -c", name,
                    problem.getLineNo() > 0 ? fmt::format(":{}", problem.getLineNo()) : "",
                    problem.getMessage().str());
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(*unit, &stream))
    return badInput("{} is not valid LLVM IR: {}", name, llvm::StringRef(faults).rtrim().str());
  if (const auto *version =
          llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(unit->getModuleFlag(versionFlag)))
    TENON_CHECK(checkVersion(name + ", a file from tenon cc -c,", version->getLimitedValue(), unitVersion,
                             "use a newer Tenon, or compile its source again"));
  return unit;
}

std::string bitcodeOf(const llvm::Module &module) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  llvm::WriteBitcodeToFile(module, stream);
  return bytes;
}

} // namespace tenon
