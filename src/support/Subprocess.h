// Child processes that end when this one does, however that ends.
#pragma once

#include "support/Error.h"

#include <llvm/ADT/ArrayRef.h>

#include <optional>
#include <string>
#include <sys/types.h>

namespace tenon {

/// Like `fork`. The child is killed when the calling thread ends.
pid_t forkDependant();

/// Files for a program's standard streams. Those not given are this process's own.
struct Redirections {
  std::optional<std::string> input, output;
  /// It may be the same as `output`.
  std::optional<std::string> errors;
};

/// Runs the program whose path is the first word, and gives its exit status. It is an error if the program
/// cannot start, or if a signal ends it.
Expected<int> runToExit(llvm::ArrayRef<llvm::StringRef> command, const Redirections &streams);

} // namespace tenon
