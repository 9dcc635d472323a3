// The temporary files and folders that must go if the process ends without running its destructors.
#pragma once

#include <csignal>
#include <cstdint>
#include <string>

namespace tenon::leftovers {

enum class Kind : std::uint8_t {
  Whole,       ///< A file, or a folder with all that it holds.
  EmptyFolder, ///< A folder that stays if something else has been put there.
};

/// A fork starts with none. If the process ends here for lack of memory, `path` goes too.
void add(const std::string &path, Kind kind = Kind::Whole);
void forget(const std::string &path);

/// Removes it whole, and forgets it. That needs no memory.
void remove(const std::string &path);

/// Safe in a signal handler, and without free memory. The process must end next, since any other thread that
/// uses this header from then on waits for ever.
void removeAll();

/// While one lives, `removeAll` cannot start on another thread, nor a signal that stops the process arrive on
/// this one. So keep it for a few system calls that cannot block.
class Uninterrupted {
public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted &) = delete;
  Uninterrupted &operator=(const Uninterrupted &) = delete;
  ~Uninterrupted();

private:
  sigset_t earlierMask{};
};

/// For a program's `main`. A signal that asks it to stop, such as Ctrl-C's, then removes the leftovers, calls
/// `announce` with its name unless this is a fork, and ends the process as it would have. A closed pipe and a
/// limit on a file's size become errors of the write.
///
/// `installOthers` runs first, for handlers such as LLVM's. A signal that was ignored, as under nohup, stays
/// so.
void removeOnSignals(void (*installOthers)(), void (*announce)(const char *signalName));

} // namespace tenon::leftovers
