// Errors as values, for the libraries that have no LLVM. Each has its own `Problem`, with a `message`.
#pragma once

#include <optional>
#include <string>
#include <utility>

namespace tenon {

/// Success, or a problem.
template <typename Problem>
class [[nodiscard]] BasicStatus {
public:
  BasicStatus() = default;
  BasicStatus(Problem found) : found(std::move(found)) {}

  bool ok() const { return !found; }
  /// Only when not `ok()`.
  const Problem &problem() const { return *found; }
  const std::string &message() const { return found->message; }

private:
  std::optional<Problem> found;
};

/// A value, or a problem.
template <typename T, typename Problem>
class [[nodiscard]] BasicResult {
public:
  BasicResult(T value) : value(std::move(value)) {}
  BasicResult(Problem found) : found(std::move(found)) {}

  bool ok() const { return value.has_value(); }
  const Problem &problem() const { return found; }
  const std::string &message() const { return found.message; }
  T &operator*() { return *value; }
  const T &operator*() const { return *value; }
  T *operator->() { return &*value; }
  const T *operator->() const { return &*value; }

private:
  std::optional<T> value;
  Problem found;
};

} // namespace tenon
