// A layer's configuration, or the arguments of one call of it.
#pragma once

#include "import/keras/Json.h"

#include <set>

namespace tenon::keras {

/// A value that is null counts as absent. Reading a malformed one gives a harmless value and keeps the
/// problem, so that callers need not check each. Integers are below 2^31.
class Settings {
public:
  using Key = std::string_view;

  /// `noun` is what messages call a key.
  Settings(Json values, std::string_view noun) : values(std::move(values)), noun(noun) {}

  const Json &raw(Key key);
  bool has(Key key) { return !raw(key).is_null(); }
  bool flag(Key key, bool fallback = false);
  double real(Key key, double fallback);
  int64_t integer(Key key, int64_t fallback);
  /// At least 1. It is required unless there is a fallback.
  int64_t count(Key key, std::optional<int64_t> fallback = std::nullopt);
  /// A list, or one integer as a list.
  Extents integers(Key key, const Extents &fallback = {});
  /// One for each of `rank` axes, or one integer for all.
  Extents sizes(Key key, int64_t rank, std::optional<int64_t> fallback, int64_t least = 1);
  /// The first is the default.
  std::string_view choice(Key key, std::initializer_list<std::string_view> choices);

  void ignore(std::initializer_list<Key> keys);
  void ignoreAll();
  /// Keeps the problem that the value is not `wanted`, such as "a number".
  void reject(Key key, std::string_view wanted);

  /// The first problem.
  Error check() const;
  /// Fails for a key that nothing has read, unless it matters only for training.
  Error checkAllRead() const;

private:
  Json values;
  std::string_view noun;
  std::set<std::string, std::less<>> read;
  std::string problem;
};

/// The value, if it is an integer below 2^31.
std::optional<int64_t> smallIntegerOf(const Json &value);

} // namespace tenon::keras
