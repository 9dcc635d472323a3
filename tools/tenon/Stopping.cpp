// The handlers here may not allocate.
#include "Stopping.h"

#include "runtime/plugin_library.h"
#include "support/Leftovers.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Signals.h>

#include <cstring>
#include <execinfo.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

namespace tenon::cli {
namespace {

/// The process that owes a JSON object, if any. Its forks do not.
pid_t owesJson = 0;
std::optional<ExitCode> finishedWith;
std::terminate_handler usualTermination = nullptr;
struct sigaction usualBadAddress{}, usualAbort{};

void say(int stream, std::initializer_list<const char *> parts) {
  for (const char *part : parts)
    (void)!write(stream, part, std::strlen(part));
}

void tell(std::initializer_list<const char *> message) {
  // A line of progress may be there.
  if (isatty(STDERR_FILENO))
    say(STDERR_FILENO, {"\r\x1b[K"});
  say(STDERR_FILENO, message);
}

/// All but printable ASCII becomes `?`, since the text may be in any encoding.
void sayInJsonString(llvm::StringRef text) {
  for (const char letter : text) {
    const std::array<char, 2> shown{llvm::isPrint(letter) ? letter : '?', '\0'};
    say(STDOUT_FILENO, {letter == '"' || letter == '\\' ? "\\" : "", shown.data()});
  }
}

[[noreturn]] void stop(ExitCode code, std::initializer_list<const char *> message) {
  leftovers::removeAll();
  if (std::exchange(owesJson, 0) == getpid()) {
    say(STDOUT_FILENO, {"{\n  \"error\": \""});
    llvm::for_each(message, sayInJsonString);
    say(STDOUT_FILENO, {"\"\n}\n"});
  }
  tell({code == ExitCode::Fault ? "tenon: internal error: " : "tenon: error: "});
  say(STDERR_FILENO, message);
  say(STDERR_FILENO, {"\n"});
  _exit(static_cast<int>(code));
}

[[noreturn]] void outOfMemory() {
  if (!finishedWith)
    stop(ExitCode::BadInput, {"out of memory"});
  leftovers::removeAll();
  _exit(static_cast<int>(*finishedWith));
}

void reportCrash(void * /*cookie*/) {
  std::array<void *, 256> frames;
  const int count = backtrace(frames.data(), frames.size());
  for (const void *frame : llvm::ArrayRef(frames).take_front(count))
    if (const tenon_plugin *plugin = tenon_plugin_holding(frame))
      stop(ExitCode::BadInput, {"the plug-in '", plugin->name, "' crashed"});
  stop(ExitCode::Fault, {"crashed"});
}

/// MLIR uses some results of `malloc` without checking them, and glibc aborts at some.
void screenCrash(int number, siginfo_t *fault, void *context) {
  constexpr uintptr_t nearNull = 1 << 16;
  if (errno == ENOMEM && (number == SIGABRT || (fault->si_code == SEGV_MAPERR &&
                                                reinterpret_cast<uintptr_t>(fault->si_addr) < nearNull)))
    outOfMemory();
  const struct sigaction &usual = number == SIGABRT ? usualAbort : usualBadAddress;
  if (usual.sa_flags & SA_SIGINFO)
    usual.sa_sigaction(number, fault, context);
  else
    usual.sa_handler(number);
}

void reportLlvmError(void * /*cookie*/, const char *reason, bool /*wantsCrashReport*/) {
  // The linker's, whose output is in a temporary folder.
  if (llvm::StringRef cause = reason; cause.consume_front("IO failure on output stream: "))
    stop(ExitCode::BadInput,
         {"cannot write a temporary file: ", cause.data(), "; set TMPDIR to a folder with room"});
  stop(ExitCode::Fault, {reason});
}

/// The standard library has no other way to say that these ran out.
void reportException() {
  try {
    if (std::current_exception())
      throw;
  } catch (const std::bad_alloc &) {
    outOfMemory();
  } catch (const std::system_error &error) {
    if (error.code() == std::errc::resource_unavailable_try_again)
      stop(ExitCode::BadInput, {"cannot start a thread: out of memory, or at the limit on processes"});
    usualTermination();
  } catch (...) {
    usualTermination();
  }
  usualTermination();
}

/// Otherwise the first files to be opened would get their numbers, and all that is printed. Using one still
/// fails.
void fillClosedStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(stream, F_GETFD) < 0)
      (void)!open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/// The Python package asks for this, since it cannot stop the program once it has been killed itself.
void endWithParentIfAsked() {
  if (const char *parent = std::getenv("TENON_PARENT"); parent && parent == std::to_string(getppid()))
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

void screenFirst(int number, struct sigaction &usual) {
  sigaction(number, nullptr, &usual);
  struct sigaction first = usual;
  first.sa_flags |= SA_SIGINFO;
  first.sa_sigaction = screenCrash;
  sigaction(number, &first, nullptr);
}

void handleCrashes() {
  llvm::sys::PrintStackTraceOnErrorSignal({});
  llvm::sys::AddSignalHandler(reportCrash, nullptr);
  screenFirst(SIGSEGV, usualBadAddress);
  screenFirst(SIGABRT, usualAbort);
}

} // namespace

void handleFatalErrors() {
  fillClosedStreams();
  llvm::install_fatal_error_handler(reportLlvmError);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { outOfMemory(); });
  std::set_new_handler(outOfMemory);
  usualTermination = std::set_terminate(reportException);
  leftovers::removeOnSignals(
      handleCrashes, [](const char *signalName) { tell({"tenon: error: stopped by ", signalName, "\n"}); });
  endWithParentIfAsked();
}

void reportFatalErrorsAsJson() { owesJson = getpid(); }

void noteFinished(ExitCode code) {
  owesJson = 0;
  finishedWith = code;
}

void stopForStandardOutput(int cause) {
  stop(ExitCode::BadInput, {"cannot write to standard output: ", std::strerror(cause)});
}

} // namespace tenon::cli
