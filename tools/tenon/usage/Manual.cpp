#include "Usage.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tenon::cli {
namespace {

constexpr const char *description = R"(.SH DESCRIPTION
.B tenon
reads an ONNX or Keras model, and writes an artefact: one file for a CPU, a GPU or an accelerator,
which a small C library runs.
It checks the compiled code against a reference interpreter, and measures its speed and accuracy.
.PP
An artefact or a plug-in is code.
Trust it as you would a shared library.
)";

constexpr const char *ending = R"(.SH EXIT STATUS
.TP
0
Success
.TP
1
A check failed
.TP
2
Bad usage, bad input or an unsupported model
.TP
3
A fault in Tenon
.SH SEE ALSO
.BR tenon\-opt (1),
and the pages in
.I docs
among Tenon's sources, which Debian's package has in
.IR /usr/share/doc/tenon .
)";

/// So that it is set as it stands, and can be pasted into a shell.
std::string literal(std::string_view text) {
  std::string result;
  for (const char character : text)
    if (character == '\\')
      result += "\\e";
    else if (character == '-')
      result += "\\-";
    else if (character == '\'')
      result += "\\(aq";
    else if (character == '|')
      result += "|\\:";
    else if (character == '.' && (result.empty() || result.back() == '\n'))
      result += "\\&.";
    else
      result += character;
  return result;
}

std::string namesOf(const OptionUsage &option) {
  std::vector<std::string> spellings;
  spellings.reserve(option.spellings.size());
  for (const std::string &spelling : option.spellings)
    spellings.push_back(fmt::format("\\fB{}\\fR", literal(spelling)));
  return fmt::format("{}", fmt::join(spellings, ", "));
}

std::string entryOf(const OptionUsage &option) {
  std::string text = ".TP\n" + namesOf(option);
  if (!option.value.empty())
    text += fmt::format("{}\\fI{}\\fR", option.spellings.empty() ? "" : " ", literal(option.value));
  text += "\n";
  if (!option.help.empty())
    text += literal(option.help) + ".\n";
  if (!option.defaultValue.empty())
    text += fmt::format("By default, {}.\n", literal(option.defaultValue));
  return text + (option.isRequired ? "Required.\n" : "");
}

bool holds(const std::vector<OptionUsage> &options, const OptionUsage &option) {
  return std::ranges::find(options, option) != options.end();
}

/// Those that most commands have in the same form.
std::vector<OptionUsage> commonOptions(const CommandUsage &program) {
  std::vector<OptionUsage> common;
  for (const CommandUsage &command : program.commands)
    for (const OptionUsage &option : command.options) {
      const auto hasIt = [&](const CommandUsage &other) { return holds(other.options, option); };
      if (2 * std::ranges::count_if(program.commands, hasIt) > std::ssize(program.commands) &&
          !holds(common, option))
        common.push_back(option);
    }
  return common;
}

/// Says which of the common options the command takes, by the shorter list.
std::string shareOf(const CommandUsage &command, const std::vector<OptionUsage> &common) {
  std::vector<std::string> taken, lacking;
  for (const OptionUsage &option : common) {
    const auto isNamesake = [&](const OptionUsage &own) { return own.spellings == option.spellings; };
    (std::ranges::any_of(command.options, isNamesake) ? taken : lacking).push_back(namesOf(option));
  }
  if (lacking.empty())
    return "It takes the common options.\n";
  if (taken.size() < lacking.size())
    return fmt::format("Of the common options, it takes only {}.\n", fmt::join(taken, ", "));
  return fmt::format("It takes the common options, except {}.\n", fmt::join(lacking, ", "));
}

std::string sectionOf(const CommandUsage &command, const std::vector<OptionUsage> &common) {
  std::string text = ".SS tenon " + command.name;
  for (const OptionUsage &positional : command.positionals)
    text += " " + literal(positional.value);
  text += fmt::format("\n{}.\n{}", literal(command.job), shareOf(command, common));
  for (const OptionUsage &positional : command.positionals)
    text += entryOf(positional);

  std::vector<std::string> groups{"Options"};
  for (const OptionUsage &option : command.options)
    if (!holds(common, option) && std::ranges::find(groups, option.group) == groups.end())
      groups.push_back(option.group);
  for (const std::string &group : groups) {
    if (group != groups.front())
      text += fmt::format(".PP\n{}:\n", literal(group));
    for (const OptionUsage &option : command.options)
      if (option.group == group && !holds(common, option))
        text += entryOf(option);
  }
  return text + fmt::format(".PP\n.EX\n{}\n.EE\n", literal(command.footer));
}

} // namespace

std::string manualPage(const CommandUsage &program, const std::string &version) {
  // It has no date, so that the same program gives the same bytes.
  std::string text =
      fmt::format(".TH TENON 1 \"\" \"Tenon {}\"\n.nr HY 0\n.nh\n.ad l\n.SH NAME\ntenon \\- {}\n", version,
                  "compile neural networks to fast code, and check the result");
  text += ".SH SYNOPSIS\n.B tenon\n.I COMMAND\n.RI [ OPTION ]...\n.RI [ ARGUMENT ]...\n";
  for (const OptionUsage &option : program.options)
    text += fmt::format(".br\n.B tenon {}\n", literal(option.spellings.back()));
  text += description;

  const std::vector<OptionUsage> common = commonOptions(program);
  text += ".SH COMMON OPTIONS\n";
  for (const OptionUsage &option : common)
    text += entryOf(option);
  text += ".SH COMMANDS\n";
  for (const CommandUsage &command : program.commands)
    text += sectionOf(command, common);
  return text + ending;
}

} // namespace tenon::cli
