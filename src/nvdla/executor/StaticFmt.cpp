// Debian has no static fmt. This emits from its headers the one function that the simulator takes from it.

#include <fmt/format.h>

namespace {

[[gnu::used]] std::string (*const keptFormat)(fmt::string_view, fmt::format_args) = &fmt::vformat;

} // namespace
