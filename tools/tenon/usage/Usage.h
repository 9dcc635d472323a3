// The command line as plain data, read from the parser's own definitions. The completion scripts and the
// manual page are written from it, so they always agree with the program.
#pragma once

#include <string>
#include <vector>

namespace tenon::cli {

struct OptionUsage {
  /// With their dashes. A positional has none.
  std::vector<std::string> spellings;
  /// How its value is written, such as "FILE" or "npy|pb". A flag has none.
  std::string value;
  std::string help, group, defaultValue;
  bool isRequired = false;

  /// What a shell should offer for the value.
  enum class Paths : unsigned char { None, Files, Folders } paths = Paths::None;
  std::vector<std::string> words;

  bool operator==(const OptionUsage &) const = default;
};

struct CommandUsage {
  std::string name, job;
  /// The text that ends its help.
  std::string footer;
  std::vector<OptionUsage> options, positionals;
  std::vector<CommandUsage> commands;
};

std::string bashCompletion(const CommandUsage &program);
std::string zshCompletion(const CommandUsage &program);
std::string fishCompletion(const CommandUsage &program);

/// In the `man` macros.
std::string manualPage(const CommandUsage &program, const std::string &version);

} // namespace tenon::cli
