#include "verify/CommandText.h"

#include "report/Text.h"
#include "targets/plugin/Plugin.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace tenon {

std::string shellWord(std::string_view text) {
  auto isPlain = [](char letter) {
    return llvm::isAlnum(letter) || llvm::StringRef("+,-./:=@_").contains(letter);
  };
  if (!text.empty() && llvm::all_of(text, isPlain))
    return std::string(text);
  if (report::visible(text) == text && text.find('\n') == std::string_view::npos)
    return "'" + llvm::join(llvm::split(text, '\''), R"('\'')") + "'";
  // A terminal cannot show these bytes, so they are spelled in a form that the shell reads back.
  std::string word = "$'";
  for (const char letter : text)
    word += isPlain(letter) ? std::string(1, letter)
                            : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  return word + "'";
}

std::string commandText(std::vector<std::string> arguments, const CompileOptions &options, int threads,
                        const GivenLimits &limits) {
  auto add = [&](const char *flag, const auto &value) {
    arguments.insert(arguments.end(), {flag, fmt::format("{}", value)});
  };
  const CompileOptions usual;
  llvm::SmallString<128> target(options.target);
  if (plugin::isPluginPath(options.target) && !llvm::sys::fs::make_absolute(target))
    llvm::sys::path::remove_dots(target);
  if (target != usual.target)
    add("--target", target.str().str());
  for (const auto &[flag, member] :
       {std::pair{"--precision", &CompileOptions::precision},
        std::pair{"--calibration", &CompileOptions::calibration},
        std::pair{"--tuning", &CompileOptions::tuning}, std::pair{"--cpu", &CompileOptions::cpu},
        std::pair{"--tile-for", &CompileOptions::tileFor}})
    if (options.*member != usual.*member)
      add(flag, options.*member);
  if (options.optimisationLevel != usual.optimisationLevel)
    arguments.push_back(fmt::format("-O{}", options.optimisationLevel));
  if (!options.winograd)
    arguments.emplace_back("--no-winograd");
  if (!options.config.empty())
    add("--config", options.config);
  if (!options.fallback)
    arguments.emplace_back("--no-fallback");
  for (const auto &[name, value] : options.targetOptions)
    if (name.starts_with(plugin::optionPrefix))
      add("--plugin-option", fmt::format("{}={}", name.substr(plugin::optionPrefix.size()), value));
    else
      arguments.push_back(value == "true" ? "--" + name : fmt::format("--{}={}", name, value));
  if (threads > 0)
    add("--threads", threads);
  if (limits.absolute)
    add("--atol", *limits.absolute);
  if (limits.relative)
    add("--rtol", *limits.relative);
  std::string text =
      shellWord(llvm::sys::fs::getMainExecutable("tenon", reinterpret_cast<void *>(&shellWord)));
  for (const std::string &argument : arguments)
    text += " " + shellWord(argument);
  return text;
}

} // namespace tenon
