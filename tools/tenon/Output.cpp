#include "Output.h"

#include <nlohmann/json.hpp>

#include <cstdio>
#include <unistd.h>

namespace tenon::cli {
namespace {

/// Rises only if a key goes or changes its meaning; see docs/compatibility.md.
constexpr int jsonVersion = 1;

void write(std::FILE *stream, std::string_view text) {
  (void)std::fwrite(text.data(), 1, text.size(), stream);
}

std::string escapeControls(std::string_view text, bool keepLines) {
  std::string result;
  for (const char character : text)
    if ((static_cast<unsigned char>(character) < ' ' || character == '\x7f') &&
        !(keepLines && character == '\n'))
      result += fmt::format("\\x{:02x}", character);
    else
      result += character;
  return result;
}

void printAsIs(const nlohmann::ordered_json &object) {
  print(object.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

} // namespace

void print(std::string_view text) { write(stdout, text); }

void printJson(const nlohmann::ordered_json &object) {
  nlohmann::ordered_json marked = object;
  marked["json_version"] = jsonVersion;
  printAsIs(marked);
}

ExitCode reportError(Error error, bool json) {
  const Failure failure = takeFailure(std::move(error));
  const bool isFault = failure.blame == Blame::Tenon;
  write(stderr, fmt::format("tenon: {}: {}\n", isFault ? "internal error" : "error",
                            escapeControls(failure.message, true)));
  if (json)
    printAsIs({{"error", failure.message}});
  return isFault ? ExitCode::Fault : ExitCode::BadInput;
}

std::string printable(std::string_view name) { return escapeControls(name, false); }

Progress::Progress(std::string_view activity) : activity(activity), shown(isatty(STDERR_FILENO) != 0) {
  if (shown)
    write(stderr, fmt::format("{}...", activity));
}

void Progress::update(int64_t done, int64_t total) {
  const auto now = std::chrono::steady_clock::now();
  if (!shown || now - drawn < std::chrono::milliseconds(100))
    return;
  drawn = now;
  write(stderr, fmt::format("\r\x1b[K{}... {} of {}", activity, done, total));
}

Progress::~Progress() {
  if (shown)
    write(stderr, "\r\x1b[K");
}

} // namespace tenon::cli
