#include "verify/Isolation.h"

#include "support/Files.h"
#include "support/Subprocess.h"

#include <llvm/ADT/StringRef.h>

#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <fcntl.h>
#include <map>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tenon {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t longestReason = 2000;
/// Of what a check printed before it gave its own reason.
constexpr size_t longestAside = 400;
/// A library may block the alarm or take it over, so a signal that it cannot follows after this long.
constexpr double secondsOfGrace = 1;
/// A library that calls exit(0) halfway must not count as a pass.
constexpr int passedStatus = 77;

/// What a child tells its parent, even if it dies.
struct Progress {
  /// It tells the limit's SIGKILL from another.
  Clock::time_point deadline = Clock::time_point::max();
  bool lostProcess = false;
};

struct Child {
  size_t number;
  std::string logPath;
  Clock::time_point start;
  std::shared_ptr<Progress> progress;

  std::string reasonPath() const { return logPath + ".reason"; }
};

/// Only a child has these.
std::optional<timer_t> killTimer;
Progress *ownProgress = nullptr;

void limitChild(double seconds) {
  // Without handlers the parent learns the signal, and no time goes on stack traces or core files.
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGALRM})
    (void)std::signal(number, SIG_DFL);
  const rlimit noCore{};
  setrlimit(RLIMIT_CORE, &noCore);
  sigevent kill{};
  kill.sigev_notify = SIGEV_SIGNAL;
  kill.sigev_signo = SIGKILL;
  if (timer_create(CLOCK_MONOTONIC, &kill, &killTimer.emplace()) != 0)
    killTimer.reset();
  restartTimeLimit(std::max(seconds, 1e-6));
}

[[noreturn]] void runChild(const Child &child, const TemporaryFolder &scratch,
                           llvm::function_ref<Error(size_t)> check) {
  const int log = open(child.logPath.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  // What a dying child leaves behind goes with the parent's folder.
  setenv("TMPDIR", scratch.pathOf(".").c_str(), 1);
  Error error = check(child.number);
  if (!error)
    _exit(passedStatus);
  const Failure failure = takeFailure(std::move(error));
  const std::string text = (failure.blame == Blame::Tenon ? "internal error: " : "") + failure.message;
  if (llvm::errorToBool(writeFile(child.reasonPath(), text)))
    (void)!write(STDERR_FILENO, text.data(), text.size());
  _exit(1);
}

std::string readText(const std::string &path) {
  const auto file = llvm::expectedToOptional(MappedFile::open(path));
  return file ? llvm::StringRef((*file)->contents()).trim().str() : "";
}

/// A sanitiser says most at the start, and a talkative library at the end.
std::string endsOf(llvm::StringRef text, size_t length) {
  if (text.size() <= length)
    return text.str();
  return text.take_front(length / 2).str() + " ... " + text.take_back(length / 2).str();
}

IsolatedOutcome outcomeOf(const Child &child, int status, IsolationLimits limits) {
  IsolatedOutcome outcome{.passed = WIFEXITED(status) && WEXITSTATUS(status) == passedStatus,
                          .seconds = std::chrono::duration<double>(Clock::now() - child.start).count()};
  const std::string reason = outcome.passed ? "" : readText(child.reasonPath());
  outcome.lostProcess = child.progress->lostProcess || (!outcome.passed && reason.empty());
  if (outcome.lostProcess)
    noteLostProcess();
  if (outcome.passed)
    return outcome;
  const std::string log = endsOf(readText(child.logPath), longestReason);
  if (!reason.empty())
    outcome.reason = reason.substr(0, longestReason) + (log.empty() ? "" : "\n" + endsOf(log, longestAside));
  else if (!WIFSIGNALED(status))
    outcome.reason = log.empty() ? fmt::format("ended with status {}", WEXITSTATUS(status)) : log;
  else if (WTERMSIG(status) == SIGALRM ||
           (WTERMSIG(status) == SIGKILL && Clock::now() >= child.progress->deadline))
    outcome.reason = fmt::format("timed out after {} s", limits.seconds);
  else
    outcome.reason =
        fmt::format("crashed ({}){}{}", strsignal(WTERMSIG(status)), log.empty() ? "" : ": ", log);
  return outcome;
}

} // namespace

Expected<std::shared_ptr<void>> shareBytes(size_t count) {
  void *page = mmap(nullptr, count, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED)
    return badInput("cannot share memory with a process: {}", std::strerror(errno));
  return std::shared_ptr<void>(page, [count](void *own) { munmap(own, count); });
}

void noteLostProcess() {
  if (ownProgress)
    ownProgress->lostProcess = true;
}

void restartTimeLimit(double seconds) {
  const auto microseconds = static_cast<int64_t>(std::ceil(seconds * 1e6));
  const itimerval alarm{.it_value = {microseconds / 1000000, microseconds % 1000000}};
  setitimer(ITIMER_REAL, &alarm, nullptr);
  const itimerspec kill{
      .it_value = {seconds == 0 ? 0 : static_cast<time_t>(std::ceil(seconds + secondsOfGrace)), 0}};
  if (ownProgress)
    ownProgress->deadline =
        seconds == 0 ? Clock::time_point::max() : Clock::now() + std::chrono::microseconds(microseconds);
  if (killTimer)
    timer_settime(*killTimer, 0, &kill, nullptr);
}

Error runIsolated(size_t count, IsolationLimits limits, llvm::function_ref<Error(size_t)> check,
                  llvm::function_ref<void(size_t, IsolatedOutcome)> finished) {
  const auto scratch = TENON_TRY(TemporaryFolder::create());
  // If it were inherited as ignored, children would end without a status.
  (void)std::signal(SIGCHLD, SIG_DFL);
  std::map<pid_t, Child> running;
  for (size_t next = 0; next < count || !running.empty();) {
    if (next < count && std::ssize(running) < limits.jobs) {
      const Child child{next, scratch->pathOf(fmt::format("{}.log", next)), Clock::now(),
                        TENON_TRY(share(Progress()))};
      (void)std::fflush(nullptr);
      const pid_t id = forkDependant();
      if (id == 0) {
        ownProgress = child.progress.get();
        limitChild(limits.seconds);
        runChild(child, *scratch, check);
      }
      if (id > 0) {
        running.emplace(id, child);
        ++next;
        continue;
      }
      if (running.empty())
        return badInput("cannot start a process: {}", std::strerror(errno));
    }
    int status = 0;
    const pid_t id = waitpid(-1, &status, 0);
    if (id < 0 && errno != EINTR)
      return internalFault("cannot wait for a process: {}", std::strerror(errno));
    if (const auto ended = running.extract(id))
      finished(ended.mapped().number, outcomeOf(ended.mapped(), status, limits));
  }
  return Error::success();
}

Expected<IsolatedOutcome> runIsolated(double seconds, llvm::function_ref<Error()> check) {
  IsolatedOutcome outcome;
  TENON_CHECK(runIsolated(
      1, {.seconds = seconds}, [&](size_t) { return check(); },
      [&](size_t, IsolatedOutcome ended) { outcome = std::move(ended); }));
  return outcome;
}

} // namespace tenon
