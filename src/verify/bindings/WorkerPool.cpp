#include "verify/bindings/WorkerPool.h"

#include "support/Subprocess.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Errno.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tenon {
namespace {

using llvm::sys::RetryAfterSignal;

constexpr size_t longestLog = 8192;

Error systemFailure(const char *action) { return badInput("cannot {}: {}", action, std::strerror(errno)); }

/// A request on the queue: its text, and the socket on which the asker waits for the report.
struct Envelope {
  explicit Envelope(llvm::MutableArrayRef<char> bytes) : text{bytes.data(), bytes.size()} {
    header.msg_iov = &text;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }

  iovec text;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

class Keeper {
public:
  Keeper(const WorkerCommand &command, const std::string &logPath)
      : command(command), log(open(logPath.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) {}

  [[noreturn]] void serve(int queue) {
    for (;;) {
      if (worker <= 0)
        startWorker();
      std::array<char, PATH_MAX> text{};
      Envelope envelope(text);
      const ssize_t size = RetryAfterSignal(-1, recvmsg, queue, &envelope.header, MSG_CMSG_CLOEXEC);
      const cmsghdr *attached = size > 0 ? CMSG_FIRSTHDR(&envelope.header) : nullptr;
      if (!attached)
        break;
      int asker = -1;
      std::memcpy(&asker, CMSG_DATA(attached), sizeof asker);
      std::string report = worker > 0 ? pass({text.data(), static_cast<size_t>(size)}, asker)
                                      : "could not be started, for want of processes or files";
      report += '\0' + takeLog();
      send(asker, report.data(), report.size(), MSG_NOSIGNAL);
      close(asker);
    }
    if (worker > 0)
      stopWorker();
    _exit(0);
  }

private:
  void startWorker() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      return;
    worker = forkDependant();
    if (worker == 0)
      becomeWorker(ends[1]);
    channel = ends[0];
    close(ends[1]);
    if (worker < 0)
      close(channel);
  }

  [[noreturn]] void becomeWorker(int socket) const {
    dup2(socket, STDIN_FILENO);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    const rlimit noCore{};
    setrlimit(RLIMIT_CORE, &noCore);
    for (const auto &[name, value] : command.environment)
      setenv(name.c_str(), value.c_str(), 1);
    std::vector<std::string> words = command.words;
    std::vector<char *> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string &word) { return word.data(); });
    execv(pointers.front(), pointers.data());
    std::perror("cannot start it");
    _exit(127);
  }

  /// Gives how the worker ended, if it did.
  std::string pass(std::string_view request, int asker) {
    send(channel, request.data(), request.size(), MSG_NOSIGNAL);
    std::array<pollfd, 2> watched{{{channel, POLLIN, 0}, {asker, POLLIN, 0}}};
    RetryAfterSignal(-1, poll, watched.data(), watched.size(), -1);
    char answer = 0;
    if (watched[0].revents == 0 || RetryAfterSignal(-1, recv, channel, &answer, 1, 0) != 1)
      return stopWorker();
    if (answer != 0)
      stopWorker();
    return "";
  }

  /// A worker that is already on its way out keeps its own status.
  std::string stopWorker() {
    kill(worker, SIGKILL);
    int status = 0;
    RetryAfterSignal(-1, waitpid, std::exchange(worker, 0), &status, 0);
    close(channel);
    return WIFSIGNALED(status) ? fmt::format("crashed ({})", strsignal(WTERMSIG(status)))
                               : fmt::format("ended with status {}", WEXITSTATUS(status));
  }

  std::string takeLog() const {
    std::string text(longestLog, '\0');
    text.resize(std::max<ssize_t>(0, pread(log, text.data(), text.size(), 0)));
    (void)!ftruncate(log, 0);
    return text;
  }

  const WorkerCommand &command;
  int log, channel = -1;
  pid_t worker = 0;
};

} // namespace

Expected<std::unique_ptr<WorkerPool>> WorkerPool::create() {
  std::unique_ptr<WorkerPool> pool(new WorkerPool);
  pool->folder = TENON_TRY(TemporaryFolder::create());
  void *memory = mmap(nullptr, sizeof *requests, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return systemFailure("share memory between processes");
  pool->requests = new (memory) std::atomic<int64_t>(0);
  return pool;
}

WorkerPool::~WorkerPool() {
  if (queue >= 0) {
    shutdown(queue, SHUT_RDWR);
    close(queue);
  }
  for (const pid_t keeper : keepers)
    RetryAfterSignal(-1, waitpid, keeper, nullptr, 0);
  if (requests)
    munmap(requests, sizeof *requests);
}

Error WorkerPool::start(const WorkerCommand &command, int count) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return systemFailure("make a socket");
  queue = ends[0];
  const llvm::scope_exit closer([&] { close(ends[1]); });
  // If it were inherited as ignored, workers would end without a status.
  (void)std::signal(SIGCHLD, SIG_DFL);
  for (int number = 0; number < count; ++number) {
    const pid_t keeper = forkDependant();
    if (keeper < 0)
      return systemFailure("start a process");
    if (keeper == 0) {
      close(queue);
      Keeper(command, folder->pathOf(fmt::format("{}.log", number))).serve(ends[1]);
    }
    keepers.push_back(keeper);
  }
  return Error::success();
}

Expected<WorkerReport> WorkerPool::ask(const std::string &request) const {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return systemFailure("make a socket");
  const llvm::scope_exit closer([&] { close(ends[0]); });
  std::string text = request + '\0';
  Envelope envelope({text.data(), text.size()});
  cmsghdr *attached = CMSG_FIRSTHDR(&envelope.header);
  attached->cmsg_len = CMSG_LEN(sizeof(int));
  attached->cmsg_level = SOL_SOCKET;
  attached->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(attached), &ends[1], sizeof(int));
  const ssize_t sent = RetryAfterSignal(-1, sendmsg, queue, &envelope.header, MSG_NOSIGNAL);
  close(ends[1]);

  std::string report(2 * longestLog, '\0');
  const ssize_t size = sent < 0 ? 0 : RetryAfterSignal(-1, recv, ends[0], report.data(), report.size(), 0);
  if (size <= 0)
    return internalFault("the process that keeps the binding's worker has gone");
  *requests += request.empty() ? 0 : 1;
  const auto [ending, log] = llvm::StringRef(report.data(), size).split('\0');
  return WorkerReport{ending.str(), log.str()};
}

} // namespace tenon
