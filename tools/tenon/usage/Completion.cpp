#include "Usage.h"

#include <fmt/ranges.h>

namespace tenon::cli {
namespace {

using Paths = OptionUsage::Paths;

/// What to offer for a word that is neither an option nor its value. `cc` declares none, and takes files.
OptionUsage operandOf(const CommandUsage &command) {
  return command.positionals.empty() ? OptionUsage{.value = "FILE", .paths = Paths::Files}
                                     : command.positionals.front();
}

std::string withBackslashes(std::string_view text, std::string_view special) {
  std::string result;
  for (const char character : text) {
    if (special.find(character) != std::string_view::npos)
      result += '\\';
    result += character;
  }
  return result;
}

/// zsh and fish both read '\'' as a quote within quotes.
std::string inQuotes(std::string_view text) {
  std::string result = "'";
  for (const char character : text)
    result += character == '\'' ? R"('\'')" : std::string(1, character);
  return result + "'";
}

constexpr const char *bashScript = R"sh(# Completion of tenon for bash, from `tenon completion bash`.
_tenon() {{
  local current=$2 previous=$3 command= options= words= paths=
  ((COMP_CWORD > 1)) && command=${{COMP_WORDS[1]}}
  # bash splits --option=value into three words.
  if [[ ${{COMP_WORDS[COMP_CWORD]}} == = ]]; then
    current=
  elif [[ $previous == = ]]; then
    previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  fi

  case $command in
{}  esac

  [[ $current == -* ]] && words=$options paths=
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  # bash offers these if no word fits.
  [[ -z $paths ]] || compopt -o "$paths"
}}
complete -F _tenon tenon
)sh";

std::string bashOffer(const OptionUsage &option) {
  const char *paths = option.paths == Paths::Files     ? "default"
                      : option.paths == Paths::Folders ? "dirnames"
                                                       : "";
  return fmt::format("words='{}' paths={}", fmt::join(option.words, " "), paths);
}

std::string bashCase(const std::string &pattern, const CommandUsage &command, const OptionUsage &operand) {
  std::vector<std::string> spellings;
  std::string values;
  for (const OptionUsage &option : command.options) {
    spellings.insert(spellings.end(), option.spellings.begin(), option.spellings.end());
    if (!option.value.empty())
      values += fmt::format("        {}) {} ;;\n", fmt::join(option.spellings, "|"), bashOffer(option));
  }
  return fmt::format(
      "    {})\n      options='{}'\n      case $previous in\n{}        *) {} ;;\n      esac ;;\n", pattern,
      fmt::join(spellings, " "), values, bashOffer(operand));
}

constexpr const char *zshScript = R"sh(#compdef tenon
# Completion of tenon for zsh, from `tenon completion zsh`.
_tenon() {{
  if ((CURRENT == 2)); then
    local -a choices=({}
    )
    _describe command choices
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $funcstack[1] == _tenon ]]; then _tenon "$@"; else compdef _tenon tenon; fi
)sh";

/// The message and the action of a specification for `_arguments`.
std::string zshOffer(const OptionUsage &option) {
  const std::string words = fmt::format("({})", fmt::join(option.words, " "));
  std::string action = option.words.empty() ? " " : words;
  if (option.paths == Paths::Folders)
    action = "_files -/";
  else if (option.paths == Paths::Files)
    action = option.words.empty()
                 ? "_files"
                 : fmt::format(R"({{_alternative "values:value:{}" files:file:_files}})", words);
  return fmt::format(":{}:{}", withBackslashes(option.value, ":"), withBackslashes(action, ":"));
}

std::string zshCase(const CommandUsage &command) {
  std::string text = fmt::format("    {}) _arguments \\\n", command.name);
  for (const OptionUsage &option : command.options)
    for (const std::string &spelling : option.spellings) {
      const bool isFlag = option.value.empty();
      const char *joining = spelling.starts_with("--") ? "=" : "+";
      const std::string specification =
          fmt::format("{}{}{}[{}]{}", isFlag ? "" : "*", spelling, isFlag ? "" : joining,
                      withBackslashes(option.help, R"([]:\)"), isFlag ? "" : zshOffer(option));
      text += fmt::format("      {} \\\n", inQuotes(specification));
    }
  return text + fmt::format("      {} ;;\n", inQuotes("*" + zshOffer(operandOf(command))));
}

std::string fishOffer(const OptionUsage &option) {
  const std::string words = option.paths == Paths::Folders ? "(__fish_complete_directories)"
                                                           : fmt::format("{}", fmt::join(option.words, " "));
  return fmt::format(" {} -a {}", option.paths == Paths::Files ? "-F" : "-f", inQuotes(words));
}

std::string fishOptions(const std::string &start, const CommandUsage &command) {
  std::string text;
  for (const OptionUsage &option : command.options) {
    text += start;
    for (const std::string &spelling : option.spellings)
      text += spelling.starts_with("--") ? " -l " + spelling.substr(2) : " -s " + spelling.substr(1);
    if (!option.value.empty())
      text += " -r" + fishOffer(option);
    text += fmt::format(" -d {}\n", inQuotes(option.help));
  }
  return text;
}

} // namespace

std::string bashCompletion(const CommandUsage &program) {
  OptionUsage commands;
  std::string cases;
  for (const CommandUsage &command : program.commands) {
    commands.words.push_back(command.name);
    cases += bashCase(command.name, command, operandOf(command));
  }
  return fmt::format(bashScript, bashCase("''", program, commands) + cases);
}

std::string zshCompletion(const CommandUsage &program) {
  std::string choices, cases;
  for (const CommandUsage &command : program.commands) {
    choices += "\n      " + inQuotes(command.name + ":" + command.job);
    cases += zshCase(command);
  }
  for (const OptionUsage &option : program.options)
    choices += "\n      " + inQuotes(option.spellings.back() + ":" + option.help);
  return fmt::format(zshScript, choices, cases);
}

std::string fishCompletion(const CommandUsage &program) {
  const std::string first = "complete -c tenon -n __fish_use_subcommand";
  std::string text = "# Completion of tenon for fish, from `tenon completion fish`.\n"
                     "function __tenon_runs\n  set -l words (commandline -opc)\n"
                     "  test \"$words[2]\" = $argv[1]\nend\n" +
                     fishOptions(first, program);
  for (const CommandUsage &command : program.commands) {
    const std::string start = fmt::format("complete -c tenon -n '__tenon_runs {}'", command.name);
    text += fmt::format("\n{} -f -a {} -d {}\n", first, command.name, inQuotes(command.job));
    // Files are offered anyway, and to force them here would force them for every option too.
    if (const OptionUsage operand = operandOf(command); operand.paths != Paths::Files)
      text += start + fishOffer(operand) + "\n";
    text += fishOptions(start, command);
  }
  return text;
}

} // namespace tenon::cli
