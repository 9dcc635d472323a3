// What the commands print.
#pragma once

#include "Commands.h"

#include <nlohmann/json_fwd.hpp>

#include <chrono>

namespace tenon::cli {

void print(std::string_view text);

/// `finish` prints it, so that an error while the command cleans up replaces it and does not follow it.
void setJsonResult(const nlohmann::ordered_json &object);

/// For `main`, once the command has returned `code`.
void finish(ExitCode code);

/// Prints the message on standard error and, with `json`, makes it the result too.
ExitCode reportError(Error error, bool json);

/// A name from a model, with control characters escaped so that it cannot drive a terminal.
std::string printable(std::string_view name);

/// Says on a terminal what is being done, until it goes out of scope.
class Progress {
public:
  explicit Progress(std::string_view activity);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress();

  /// Adds a count. It may be called often, since the line is redrawn only a few times a second.
  void update(int64_t done, int64_t total);

private:
  std::string activity;
  std::chrono::steady_clock::time_point drawn;
  bool shown;
};

} // namespace tenon::cli
