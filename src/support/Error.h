// Errors as values. Each says whose fault it is, which decides the program's exit code.
#pragma once

#include <fmt/format.h>
#include <llvm/Support/Error.h>

#include <string>
#include <utility>

namespace tenon {

using llvm::Error;
using llvm::Expected;

enum class Blame {
  Input, ///< Bad usage, a bad file or an unsupported model.
  Tenon, ///< A fault in the compiler.
};

struct Failure {
  Blame blame;
  std::string message;
};

Error makeError(Blame blame, std::string message);

/// Consumes `error`, which must not be a success. One that Tenon did not make is blamed on Tenon.
Failure takeFailure(Error error);

/// Puts "`context`: " before the message, and passes a success through.
Error withContext(Error error, const std::string &context);

template <typename... Args>
Error badInput(fmt::format_string<Args...> format, Args &&...args) {
  return makeError(Blame::Input, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
Error internalFault(fmt::format_string<Args...> format, Args &&...args) {
  return makeError(Blame::Tenon, fmt::format(format, std::forward<Args>(args)...));
}

} // namespace tenon

/// The value of an `Expected`, or a return of its error from the enclosing function.
#define TENON_TRY(...)                                                                                       \
  __extension__({                                                                                            \
    auto tenonTried = (__VA_ARGS__);                                                                         \
    if (!tenonTried)                                                                                         \
      return tenonTried.takeError();                                                                         \
    std::move(*tenonTried);                                                                                  \
  })

/// Returns an `Error` from the enclosing function unless it is a success.
#define TENON_CHECK(...)                                                                                     \
  do {                                                                                                       \
    if (::llvm::Error tenonChecked = (__VA_ARGS__))                                                          \
      return tenonChecked;                                                                                   \
  } while (false)
