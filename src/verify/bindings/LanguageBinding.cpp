#include "verify/bindings/LanguageBinding.h"

#include "export/jar/Jar.h"
#include "runtime/partitions.h"
#include "support/Files.h"
#include "verify/Isolation.h"
#include "verify/Judge.h"
#include "verify/bindings/Exchange.h"
#include "verify/bindings/WorkerPool.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Process.h>
#include <llvm/Support/Program.h>

#include <filesystem>

namespace tenon {
namespace {

namespace fs = std::filesystem;

/// Its argument is where a build tree has the package.
constexpr const char *pythonScript = R"python(
import sys
sys.path[:] = [entry for entry in [sys.argv[1], *sys.path] if entry]
sys.excepthook = lambda kind, error, _: print(f"{kind.__name__}: {error}", file=sys.stderr)
from tenon._suite_worker import serve
serve()
)python";

std::string variable(const char *name) { return llvm::sys::Process::GetEnv(name).value_or(""); }

Expected<std::string> findProgram(const std::string &name, const char *advice) {
  const llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(name);
  if (!program || !llvm::sys::fs::can_execute(*program))
    return badInput("there is no program '{}'; {}", name, advice);
  return *program;
}

Expected<WorkerCommand> javaCommand(const std::string &scratch) {
  const std::string home = variable("JAVA_HOME");
  const std::string java = TENON_TRY(
      findProgram(home.empty() ? "java" : home + "/bin/java", "install Java 11 or later, or set JAVA_HOME"));
  return WorkerCommand{.words = {java, "-Xcheck:jni", "-XX:+IgnoreUnrecognizedVMOptions",
                                 "-XX:ActiveProcessorCount=1", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
                                 "-XX:-CreateCoredumpOnCrash", "-XX:ErrorFile=" + scratch + "/crash-%p.log",
                                 "-Djava.io.tmpdir=" + scratch, "-cp", TENON_TRY(jar::findLibrary()),
                                 "tenon.SuiteWorker"},
                       // In the C locale, Java opens no file whose path is not ASCII.
                       .environment = {{"LC_ALL", "C.UTF-8"}}};
}

Expected<WorkerCommand> pythonCommand() {
  const std::string given = variable("TENON_PYTHON");
  const std::string python = TENON_TRY(findProgram(given.empty() ? "python3" : given,
                                                   "set TENON_PYTHON to a Python that has Tenon's package"));
  const fs::path program = llvm::sys::fs::getMainExecutable("tenon", reinterpret_cast<void *>(&variable));
  return WorkerCommand{.words = {python, "-c", pythonScript, program.parent_path().parent_path() / "python"}};
}

/// The first line in which the JVM objects to a use of JNI. It carries on after most.
std::optional<std::string> findJniComplaint(llvm::StringRef log) {
  for (const llvm::StringRef line : llvm::split(log, '\n'))
    for (const char *mark : {"in native method", "WARNING: JNI", "native JNI code", "Warning: SIG"})
      if (line.contains(mark))
        return line.trim().str();
  return std::nullopt;
}

/// Of a JVM's report of a crash, only the signal and the frame say anything about the case.
std::string essenceOf(llvm::StringRef log) {
  std::vector<llvm::StringRef> lines;
  for (llvm::StringRef line : llvm::split(log, '\n'))
    if (line.starts_with("#  SIG"))
      lines.push_back(line.drop_front().split(" at pc").first.trim());
    else if (line.starts_with("# C ") || line.starts_with("# V "))
      lines.push_back(line.drop_front(3).trim());
    else if (!line.starts_with("#") && !line.trim().empty())
      lines.push_back(line);
  return lines.empty() ? "" : ": " + llvm::join(lines, "\n");
}

} // namespace

LanguageBinding::LanguageBinding(bool isJava) : isJava(isJava) {}
LanguageBinding::~LanguageBinding() = default;

Expected<std::shared_ptr<LanguageBinding>> LanguageBinding::named(const std::string &runtime) {
  if (runtime == "c")
    return nullptr;
  if (runtime != "python" && runtime != "jni")
    return badInput("there is no runtime '{}'; choose from c, python and jni", runtime);
  return std::shared_ptr<LanguageBinding>(new LanguageBinding(runtime == "jni"));
}

Error LanguageBinding::start(int jobs) {
  pool = TENON_TRY(WorkerPool::create());
  const WorkerCommand command = TENON_TRY(isJava ? javaCommand(pool->scratch()) : pythonCommand());
  TENON_CHECK(pool->start(command, jobs));
  const WorkerReport report = TENON_TRY(pool->ask(""));
  if (report.ending.empty())
    return Error::success();
  return badInput("{} {}{}; {}", command.words.front(), report.ending, essenceOf(report.log),
                  isJava ? "set JAVA_HOME to Java 11 or later"
                         : "set TENON_PYTHON to a Python that has this version of Tenon's package");
}

Expected<std::vector<ModelValue>> LanguageBinding::run(const LoadedArtefact &artefact,
                                                       llvm::ArrayRef<Tensor> inputs) const {
  const ArtefactDescription &description = artefact.description();
  const tenon_model *model = artefact.runtimeModel();
  const auto folder = TENON_TRY(TemporaryFolder::create());
  TENON_CHECK(writeFile(folder->pathOf("model.so"),
                        {static_cast<const char *>(tenon_model_file(model)), tenon_model_file_size(model)}));
  TENON_CHECK(writeRequest(folder->pathOf("request"), artefact.threadCount(),
                           TENON_TRY(putTogether(portsOf(description.inputs), inputs))));

  const WorkerReport report = TENON_TRY(pool->ask(folder->pathOf("")));
  // The JVM catches most signals, reports them, and exits.
  const bool reportsCrash = llvm::StringRef(report.log).contains("# A fatal error has been detected");
  if (!report.ending.empty()) {
    noteLostProcess();
    return badInput("{} {}{}", isJava ? "the JVM" : "Python", reportsCrash ? "crashed" : report.ending,
                    essenceOf(report.log));
  }
  if (const std::optional<std::string> complaint = isJava ? findJniComplaint(report.log) : std::nullopt)
    return badInput("-Xcheck:jni objects: {}", *complaint);
  return readReply(folder->pathOf("reply"), portsOf(description.outputs));
}

Error LanguageBinding::repeat(const LoadedArtefact &artefact, llvm::ArrayRef<Tensor> inputs,
                              std::vector<ModelValue> &outputs) const {
  const std::string context = fmt::format("through {}", title());
  Expected<std::vector<ModelValue>> own = run(artefact, inputs);
  if (!own)
    return withContext(own.takeError(), context);
  Expected<PairedOutputs> pairs = pairOutputs(portsOf(artefact.description().outputs), *own, outputs);
  if (!pairs)
    return withContext(pairs.takeError(), context);
  for (auto [name, got, inC] : llvm::zip(pairs->names, pairs->actual, pairs->expected))
    if (const compare::Comparison result =
            compare::compare(viewOf(got), viewOf(inC), limitFor(inC.type(), {}));
        !result.passed)
      return badInput("{}, output '{}' is not what it is through C: {}", context, name, result.describe());
  outputs = std::move(*own);
  return Error::success();
}

int64_t LanguageBinding::runCount() const { return pool->requestCount(); }

} // namespace tenon
