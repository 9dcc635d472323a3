// Runs checks in child processes, so that a crash or a hang fails one check and no other.
#pragma once

#include "support/Error.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace tenon {

struct IsolatedOutcome {
  bool passed = false;
  /// The check's error, or how its process ended and what it printed.
  std::string reason;
  double seconds = 0;
  /// Whether its process, or one that worked for it, crashed, hung or called `exit`.
  bool lostProcess = false;
};

struct IsolationLimits {
  int jobs = 1;
  /// For each check.
  double seconds = 60;
};

/// Calls `check` for 0 to `count` - 1, each in a fork of this process, and `finished` here as each ends.
/// The process must have one thread. The children end with it.
Error runIsolated(size_t count, IsolationLimits limits, llvm::function_ref<Error(size_t)> check,
                  llvm::function_ref<void(size_t, IsolatedOutcome)> finished);

/// The same for one check.
Expected<IsolatedOutcome> runIsolated(double seconds, llvm::function_ref<Error()> check);

/// For a check that has lost a process which `runIsolated` did not start.
void noteLostProcess();

/// Memory that this process shares with its later children.
Expected<std::shared_ptr<void>> shareBytes(size_t count);

/// A value in which a check can say what it has found.
template <typename T>
  requires std::is_trivially_copyable_v<T>
Expected<std::shared_ptr<T>> share(T initial) {
  const std::shared_ptr<void> memory = TENON_TRY(shareBytes(sizeof(T)));
  return std::shared_ptr<T>(memory, new (memory.get()) T(initial));
}

/// For a check that has several parts: it may now take this long again, or with 0 any time.
void restartTimeLimit(double seconds);

} // namespace tenon
