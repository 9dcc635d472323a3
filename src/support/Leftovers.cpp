#include "support/Leftovers.h"

#include <llvm/Support/SaveAndRestore.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <dirent.h>
#include <fcntl.h>
#include <list>
#include <sched.h>
#include <string_view>
#include <unistd.h>

namespace tenon::leftovers {
namespace {

struct Entry {
  std::string path;
  Kind kind;
};

struct Signal {
  int number;
  const char *name;
};

constexpr std::array<Signal, 6> stopSignals{{{SIGHUP, "SIGHUP"},
                                             {SIGINT, "SIGINT"},
                                             {SIGQUIT, "SIGQUIT"},
                                             {SIGTERM, "SIGTERM"},
                                             {SIGUSR2, "SIGUSR2"},
                                             {SIGXCPU, "SIGXCPU"}}};

/// The process in which a thread holds the lock. In a fork, its parent's number thus means that it is free.
std::atomic<pid_t> lockedIn = 0;
thread_local int lockDepth = 0;

/// The latest first, so that a folder comes after its contents. It is never destroyed, since a signal may
/// come while the process exits.
std::list<Entry> *entries = nullptr;
pid_t entriesOwner = 0;

/// What `add` is allocating an entry for, under the lock.
struct Arrival {
  const char *path = nullptr;
  Kind kind = Kind::Whole;
  pid_t owner = 0;
} arrival;

pid_t programId = 0;
void (*announceSignal)(const char *) = nullptr;

void lock() {
  const pid_t self = getpid();
  if (lockDepth++ == 0)
    while (lockedIn.exchange(self) == self)
      sched_yield();
}

sigset_t stopSignalSet() {
  sigset_t set;
  sigemptyset(&set);
  for (const Signal &signal : stopSignals)
    sigaddset(&set, signal.number);
  return set;
}

void removeTree(int parent, const char *name);

void removeContents(int folder) {
  alignas(dirent64) std::array<char, 1024> block;
  for (ssize_t size = 0; (size = getdents64(folder, block.data(), block.size())) > 0;)
    for (ssize_t offset = 0; offset < size;) {
      const auto *entry = reinterpret_cast<const dirent64 *>(&block[offset]);
      if (const std::string_view name = entry->d_name; name != "." && name != "..")
        removeTree(folder, entry->d_name);
      offset += entry->d_reclen;
    }
}

/// Follows no link.
void removeTree(int parent, const char *name) {
  if (unlinkat(parent, name, 0) == 0)
    return;
  // A child process may still be adding files.
  constexpr int mostAttempts = 8;
  for (int attempt = 0; attempt < mostAttempts; ++attempt) {
    const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
      return;
    removeContents(folder);
    close(folder);
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno != ENOTEMPTY)
      return;
  }
}

void removeAs(Kind kind, const char *path) {
  if (kind == Kind::Whole)
    removeTree(AT_FDCWD, path);
  else
    rmdir(path);
}

void stopBy(int number) {
  removeAll();
  // From here a second signal ends the process, in case standard error blocks.
  const sigset_t set = stopSignalSet();
  (void)std::signal(number, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  if (getpid() == programId)
    announceSignal(std::ranges::find(stopSignals, number, &Signal::number)->name);
  (void)std::raise(number);
  // The first process of a container cannot be killed so.
  constexpr int shellsOffset = 128;
  _exit(shellsOffset + number);
}

void handle(int number, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_mask = stopSignalSet();
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

} // namespace

Uninterrupted::Uninterrupted() {
  const sigset_t set = stopSignalSet();
  pthread_sigmask(SIG_BLOCK, &set, &earlierMask);
  lock();
}

Uninterrupted::~Uninterrupted() {
  if (--lockDepth == 0)
    lockedIn = 0;
  pthread_sigmask(SIG_SETMASK, &earlierMask, nullptr);
}

void add(const std::string &path, Kind kind) {
  const Uninterrupted guard;
  const llvm::SaveAndRestore arriving(arrival, Arrival{path.c_str(), kind, getpid()});
  if (entriesOwner != getpid()) {
    entries = new std::list<Entry>;
    entriesOwner = getpid();
  }
  entries->push_front({path, kind});
}

void forget(const std::string &path) {
  const Uninterrupted guard;
  if (entriesOwner != getpid())
    return;
  if (const auto entry = std::ranges::find(*entries, path, &Entry::path); entry != entries->end())
    entries->erase(entry);
}

void remove(const std::string &path) {
  removeTree(AT_FDCWD, path.c_str());
  forget(path);
}

void removeAll() {
  lock();
  if (arrival.owner == getpid())
    removeAs(arrival.kind, arrival.path);
  if (entriesOwner != getpid())
    return;
  for (const Entry &entry : *entries)
    removeAs(entry.kind, entry.path.c_str());
}

void removeOnSignals(void (*installOthers)(), void (*announce)(const char *signalName)) {
  programId = getpid();
  announceSignal = announce;
  std::array<struct sigaction, stopSignals.size()> inherited{};
  for (size_t index = 0; index < stopSignals.size(); ++index)
    sigaction(stopSignals[index].number, nullptr, &inherited[index]);
  installOthers();
  for (size_t index = 0; index < stopSignals.size(); ++index)
    handle(stopSignals[index].number, inherited[index].sa_handler == SIG_IGN ? SIG_IGN : stopBy);
  // A library may call `exit`.
  (void)std::atexit(removeAll);
  // The programs that this one starts would inherit SIG_IGN.
  for (const int number : {SIGPIPE, SIGXFSZ})
    handle(number, [](int) {});
}

} // namespace tenon::leftovers
