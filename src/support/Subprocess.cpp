#include "support/Subprocess.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/Errno.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace tenon {
namespace {

bool redirect(const std::optional<std::string> &path, int flags, int stream) {
  if (!path)
    return true;
  const int file = open(path->c_str(), flags, 0600);
  return file == stream || (file >= 0 && dup2(file, stream) >= 0 && close(file) == 0);
}

/// Sends `report` the errno of a failure. The parent may have threads, so this allocates nothing.
[[noreturn]] void become(char *const *words, const Redirections &streams, int report) {
  constexpr int forOutput = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
  if (redirect(streams.input, O_RDONLY, STDIN_FILENO) && redirect(streams.output, forOutput, STDOUT_FILENO) &&
      redirect(streams.errors, forOutput, STDERR_FILENO))
    execv(words[0], words);
  const int cause = errno;
  (void)!write(report, &cause, sizeof cause);
  _exit(1);
}

} // namespace

pid_t forkDependant() {
  const pid_t parent = getpid(), child = fork();
  if (child != 0)
    return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent)
    _exit(1);
  return 0;
}

Expected<int> runToExit(llvm::ArrayRef<llvm::StringRef> command, const Redirections &streams) {
  std::vector<std::string> words(command.begin(), command.end());
  std::vector<char *> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string &word) { return word.data(); });
  const auto failure = [&](const char *cause) {
    return badInput("running '{}' failed: {}", words.front(), cause);
  };

  std::array<int, 2> report{};
  if (pipe2(report.data(), O_CLOEXEC) != 0)
    return failure(std::strerror(errno));
  const llvm::scope_exit closer([&] { close(report[0]); });
  // If it were inherited as ignored, the child would end without a status.
  if (struct sigaction action{}; sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
    (void)std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = forkDependant();
  if (child == 0)
    become(pointers.data(), streams, report[1]);
  int cause = child < 0 ? errno : 0, status = 0;
  close(report[1]);
  if (child > 0) {
    llvm::sys::RetryAfterSignal(-1, ::read, report[0], &cause, sizeof cause);
    if (llvm::sys::RetryAfterSignal(-1, ::waitpid, child, &status, 0) < 0)
      cause = errno;
  }
  if (cause != 0)
    return failure(std::strerror(cause));
  if (WIFSIGNALED(status))
    return failure(strsignal(WTERMSIG(status)));
  return WEXITSTATUS(status);
}

} // namespace tenon
