#include "Output.h"

#include "Destinations.h"
#include "Stopping.h"
#include "report/Text.h"

#include <llvm/ADT/StringExtras.h>
#include <nlohmann/json.hpp>

#include <cstdio>
#include <unistd.h>

namespace tenon::cli {
namespace {

/// Rises only if a key goes or changes its meaning; see docs/compatibility.md.
constexpr int jsonVersion = 1;

std::string jsonResult;

void write(std::FILE *stream, std::string_view text) {
  const bool isWritten =
      std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
  if (!isWritten && stream == stdout)
    stopForStandardOutput(errno);
}

void setResultAsIs(const nlohmann::ordered_json &object) {
  jsonResult = object.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

} // namespace

void print(std::string_view text) {
  std::vector<std::string> parts;
  for (const llvm::StringRef part : llvm::split(text, '\t'))
    parts.push_back(report::visible(part));
  write(standardOutputIsTaken() ? stderr : stdout, llvm::join(parts, "\t"));
}

void setJsonResult(const nlohmann::ordered_json &object) {
  nlohmann::ordered_json marked = object;
  marked["json_version"] = jsonVersion;
  setResultAsIs(marked);
}

void finish(ExitCode code) {
  noteFinished(code);
  write(stdout, jsonResult);
}

ExitCode reportError(Error error, bool json) {
  const Failure failure = takeFailure(std::move(error));
  const bool isFault = failure.blame == Blame::Tenon;
  write(stderr, fmt::format("tenon: {}: {}\n", isFault ? "internal error" : "error",
                            report::visible(failure.message)));
  if (json)
    setResultAsIs({{"error", failure.message}});
  return isFault ? ExitCode::Fault : ExitCode::BadInput;
}

std::string printable(std::string_view name) {
  return llvm::join(llvm::split(report::visible(name), '\n'), "\\x0a");
}

Progress::Progress(std::string_view activity)
    : activity(printable(activity)), shown(isatty(STDERR_FILENO) != 0) {
  if (shown)
    write(stderr, this->activity + "...");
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
