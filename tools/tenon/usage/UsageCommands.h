// The commands that describe the program: `tenon completion` and `tenon manual`.
#pragma once

#include <optional>
#include <string>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
}

namespace tenon::cli {

void addUsageCommands(CLI::App &app);

/// What to print, if the line that `app` has parsed names one of them.
std::optional<std::string> requestedUsage(const CLI::App &app);

} // namespace tenon::cli
