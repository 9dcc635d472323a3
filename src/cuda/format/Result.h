// Errors as values for the libraries under src/cuda, which use the standard library alone.
#pragma once

#include "basics/Result.h"

#include <tenon/runtime.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace tenon::cuda {

struct Problem {
  tenon_error_code code = TENON_ERROR_INTERNAL;
  std::string message;
};

/// Strings and numbers, one after another.
template <typename... Parts>
std::string joined(const Parts &...parts) {
  std::string text;
  auto append = [&]<typename Part>(const Part &part) {
    if constexpr (std::is_arithmetic_v<Part>)
      text += std::to_string(part);
    else
      text += std::string_view(part);
  };
  (append(parts), ...);
  return text;
}

template <typename... Parts>
Problem problem(tenon_error_code code, const Parts &...parts) {
  return {code, joined(parts...)};
}

using Status = BasicStatus<Problem>;
template <typename T>
using Result = BasicResult<T, Problem>;

} // namespace tenon::cuda

/// The value of a `Result`, or a return of its problem from the enclosing function.
#define GPU_TRY(...)                                                                                         \
  __extension__({                                                                                            \
    auto gpuTried = (__VA_ARGS__);                                                                           \
    if (!gpuTried.ok())                                                                                      \
      return gpuTried.problem();                                                                             \
    std::move(*gpuTried);                                                                                    \
  })

/// Returns the problem of a `Status`, if it has one, from the enclosing function.
#define GPU_CHECK(...)                                                                                       \
  do {                                                                                                       \
    if (const ::tenon::cuda::Status &gpuChecked = (__VA_ARGS__); !gpuChecked.ok())                           \
      return gpuChecked.problem();                                                                           \
  } while (false)
