#include "UsageCommands.h"

#include "Usage.h"

#include <CLI/CLI.hpp>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace tenon::cli {
namespace {

bool isWord(llvm::StringRef text) {
  return !text.empty() && llvm::isLower(text.front()) && llvm::all_of(text, [](char character) {
    return llvm::isLower(character) || llvm::isDigit(character) || character == '-' || character == '_';
  });
}

bool namesFile(llvm::StringRef text) {
  return text == "TEXT" || text.contains("FILE") || text.contains("PATH") || text.ends_with(".so");
}

/// CLI11 writes a set of choices as "TEXT:{a,b}".
std::string valueOf(const CLI::Option &option) {
  const std::string type = option.get_type_name();
  std::string choices = llvm::StringRef(type).split(":{").second.split('}').first.str();
  std::ranges::replace(choices, ',', '|');
  return choices.empty() ? type : choices;
}

/// In a type name such as "cpu|cuda|PLUGIN.so", the lower-case alternatives are words to offer.
OptionUsage usageOfOption(const CLI::Option &option) {
  OptionUsage usage{
      .help = option.get_description(), .group = option.get_group(), .isRequired = option.get_required()};
  for (const std::string &name : option.get_snames())
    usage.spellings.push_back("-" + name);
  for (const std::string &name : option.get_lnames())
    usage.spellings.push_back("--" + name);
  if (option.get_items_expected_max() == 0)
    return usage;

  usage.value = valueOf(option);
  usage.defaultValue = option.get_default_str();
  for (const llvm::StringRef alternative : llvm::split(usage.value, '|'))
    if (isWord(alternative))
      usage.words.push_back(alternative.str());
    else if (alternative == "DIR")
      usage.paths = OptionUsage::Paths::Folders;
    else if (namesFile(alternative))
      usage.paths = OptionUsage::Paths::Files;
  if (option.get_positional() && usage.words.empty())
    usage.value = option.get_name() + (option.get_items_expected_max() > 1 ? "..." : "");
  return usage;
}

/// Leaves out what the help hides.
CommandUsage usageOf(const CLI::App &app) {
  CommandUsage usage{.name = app.get_name(), .job = app.get_description(), .footer = app.get_footer()};
  for (const CLI::Option *option : app.get_options())
    if (!option->get_group().empty())
      (option->get_positional() ? usage.positionals : usage.options).push_back(usageOfOption(*option));
  for (const CLI::App *command : app.get_subcommands([](const CLI::App *) { return true; }))
    if (!command->get_group().empty())
      usage.commands.push_back(usageOf(*command));
  return usage;
}

} // namespace

void addUsageCommands(CLI::App &app) {
  app.add_subcommand("completion", "Print the script with which a shell completes Tenon's commands")
      ->footer("Example:\n  tenon completion bash > ~/.local/share/bash-completion/completions/tenon")
      ->add_option("SHELL")
      ->description("The shell")
      ->type_name("TEXT")
      ->check(CLI::IsMember({"bash", "zsh", "fish"}))
      ->required();
  app.add_subcommand("manual", "Print the manual page")->footer("Example:\n  tenon manual | man -l -");
}

std::optional<std::string> requestedUsage(const CLI::App &app) {
  if (app.got_subcommand("manual"))
    return manualPage(usageOf(app), TENON_VERSION);
  if (!app.got_subcommand("completion"))
    return std::nullopt;
  const std::string shell = app.get_subcommand("completion")->get_option("SHELL")->results().front();
  return (shell == "bash" ? bashCompletion : shell == "zsh" ? zshCompletion : fishCompletion)(usageOf(app));
}

} // namespace tenon::cli
