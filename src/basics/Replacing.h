// Writes a file so that a failure, or a reader, never meets half of it.
//
// The new contents go to a file in the target's folder, which is then renamed over the target. Where the file
// system allows, that file has no name until it is whole, so even SIGKILL leaves nothing behind.
//
// The test kit and the runtime of HPVM-C use this too, so it is C++17 and needs no library of Tenon's or
// LLVM's. A function that gives an int gives 0 or an errno.
#pragma once

#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <optional>
#include <poll.h>
#include <string>
#include <string_view>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

namespace tenon::replacing {

struct Unfinished {
  int descriptor = -1;
  /// Empty if the descriptor is the destination itself.
  std::string target;
  /// Empty while the file has no name.
  std::string temporary;
};

/// N if `path` is /proc/self/fd/N, by whatever way its folder is named.
inline std::optional<int> descriptorAt(const std::filesystem::path &path) {
  const std::string name = path.filename();
  int number = 0;
  const auto [end, problem] = std::from_chars(name.data(), name.data() + name.size(), number);
  if (problem != std::errc() || end != name.data() + name.size())
    return std::nullopt;
  std::error_code absent;
  const bool isOwn = path.parent_path() == "/dev/fd" ||
                     std::filesystem::equivalent(path.parent_path(), "/proc/self/fd", absent);
  return isOwn ? std::optional(number) : std::nullopt;
}

/// The file that `path` leads to, which need not exist. Renaming onto a link would replace the link.
inline std::filesystem::path followLinks(std::filesystem::path path) {
  constexpr int mostLinks = 40;
  for (int links = 0; links < mostLinks && !descriptorAt(path); ++links) {
    std::error_code notLink;
    const std::filesystem::path next = std::filesystem::read_symlink(path, notLink);
    if (notLink)
      break;
    path = path.parent_path() / next;
  }
  return path;
}

/// 1 for /dev/stdout, for example.
inline std::optional<int> descriptorNamedBy(const std::string &path) {
  return descriptorAt(followLinks(path));
}

/// True of a pipe, a device, and a file that the process has been given open.
inline bool isWrittenInPlace(const std::string &path) {
  struct stat status{};
  return path.empty() || descriptorNamedBy(path) ||
         (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

/// For a pipe, this waits for a reader.
inline int openInPlace(const std::string &path, Unfinished &file) {
  // Opening it again would lose the position that `>>` or an earlier command left.
  if (const std::optional<int> given = descriptorNamedBy(path)) {
    if ((::fcntl(*given, F_GETFL) & O_ACCMODE) == O_RDONLY)
      return EBADF;
    file.descriptor = ::fcntl(*given, F_DUPFD_CLOEXEC, 0);
  } else {
    file.descriptor = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  }
  return file.descriptor < 0 ? errno : 0;
}

/// Calls `create` with hidden names beside the target, until one is free.
template <typename Create>
int giveName(Unfinished &file, Create create) {
  static std::atomic<unsigned> count;
  for (;;) {
    std::string name = std::filesystem::path(file.target).parent_path() /
                       (".tenon-" + std::to_string(::getpid()) + "-" + std::to_string(++count));
    if (create(name.c_str())) {
      file.temporary = std::move(name);
      return 0;
    }
    if (errno != EEXIST)
      return errno;
  }
}

inline int openBeside(const std::string &path, Unfinished &file) {
  struct stat status{};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (!exists && errno != ENOENT)
    return errno;
  const std::filesystem::path target = followLinks(path), folder = target.parent_path() / ".";
  file.target = target;
  // Only through /proc can any user name such a file later.
  if (::access("/proc/self/fd", X_OK) == 0)
    file.descriptor = ::open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
  const auto create = [&](const char *name) {
    return (file.descriptor = ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0;
  };
  if (const int cause = file.descriptor < 0 ? giveName(file, create) : 0)
    return cause;
  if (exists)
    ::fchmod(file.descriptor, status.st_mode & 0777);
  return 0;
}

inline int write(int descriptor, std::string_view bytes) {
  while (!bytes.empty())
    if (const ssize_t count = ::write(descriptor, bytes.data(), bytes.size()); count >= 0)
      bytes.remove_prefix(count);
    else if (pollfd room{descriptor, POLLOUT, 0}; errno == EAGAIN)
      ::poll(&room, 1, -1);
    else if (errno != EINTR)
      return errno;
  return 0;
}

/// Names the file and closes it, unless that has been done. Only the renaming is then left.
inline int close(Unfinished &file) {
  if (file.descriptor < 0)
    return 0;
  const std::string own = "/proc/self/fd/" + std::to_string(file.descriptor);
  const auto link = [&](const char *name) {
    return ::linkat(AT_FDCWD, own.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
  };
  if (const int cause = !file.target.empty() && file.temporary.empty() ? giveName(file, link) : 0)
    return cause;
  return ::close(std::exchange(file.descriptor, -1)) == 0 ? 0 : errno;
}

inline int commit(Unfinished &file) {
  if (const int cause = close(file))
    return cause;
  if (!file.temporary.empty() && std::rename(file.temporary.c_str(), file.target.c_str()) != 0)
    return errno;
  file.temporary.clear();
  return 0;
}

/// Does nothing after a commit.
inline void discard(Unfinished &file) {
  if (file.descriptor >= 0)
    ::close(std::exchange(file.descriptor, -1));
  if (!file.temporary.empty())
    ::unlink(std::exchange(file.temporary, {}).c_str());
}

inline int replaceFile(const std::string &path, std::string_view contents) {
  Unfinished file;
  int cause = isWrittenInPlace(path) ? openInPlace(path, file) : openBeside(path, file);
  if (cause == 0)
    cause = write(file.descriptor, contents);
  if (cause == 0)
    cause = commit(file);
  discard(file);
  return cause;
}

} // namespace tenon::replacing
