// Errors as values for the NVDLA libraries, which the runtime loads and which therefore use no LLVM.
// Every problem is the fault of the loadable or of the caller's data.
#pragma once

#include "basics/Result.h"

#include <fmt/format.h>

#include <string>
#include <utility>

namespace tenon::nvdla {

struct Problem {
  std::string message;
};

template <typename... Args>
Problem problem(fmt::format_string<Args...> format, Args &&...args) {
  return {fmt::format(format, std::forward<Args>(args)...)};
}

using Status = BasicStatus<Problem>;
template <typename T>
using Result = BasicResult<T, Problem>;

} // namespace tenon::nvdla

/// The value of a `Result`, or a return of its problem from the enclosing function.
#define NVDLA_TRY(...)                                                                                       \
  __extension__({                                                                                            \
    auto nvdlaTried = (__VA_ARGS__);                                                                         \
    if (!nvdlaTried.ok())                                                                                    \
      return ::tenon::nvdla::Problem{nvdlaTried.message()};                                                  \
    std::move(*nvdlaTried);                                                                                  \
  })

/// Returns the problem of a `Status`, if it has one, from the enclosing function.
#define NVDLA_CHECK(...)                                                                                     \
  do {                                                                                                       \
    if (const ::tenon::nvdla::Status nvdlaChecked = (__VA_ARGS__); !nvdlaChecked.ok())                       \
      return ::tenon::nvdla::Problem{nvdlaChecked.message()};                                                \
  } while (false)

/// Returns a formatted problem from the enclosing function unless `condition` holds.
#define NVDLA_REQUIRE(condition, ...)                                                                        \
  do {                                                                                                       \
    if (!(condition))                                                                                        \
      return ::tenon::nvdla::problem(__VA_ARGS__);                                                           \
  } while (false)
