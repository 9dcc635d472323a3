#include "CcFlags.h"
#include "CommandLine.h"
#include "NvdlaFlags.h"
#include "Output.h"
#include "driver/Approximating.h"
#include "driver/Gpu.h"
#include "driver/hpvm/Outlining.h"
#include "targets/plugin/Plugin.h"
#include "usage/UsageCommands.h"

#include <llvm/ADT/StringExtras.h>

namespace tenon::cli {
namespace {

/// "NAME=1x3x224x224" or "1x3x224x224". A name may itself hold "=".
Error addShape(llvm::StringRef text, CompileOptions &options) {
  const size_t equals = text.rfind('=');
  const std::string name = equals == llvm::StringRef::npos ? "" : text.take_front(equals).str();
  std::string extents = text.drop_front(equals + 1).trim("[]() ").lower();
  std::ranges::replace(extents, ',', 'x');
  std::vector<int64_t> shape;
  if (extents != "scalar")
    for (const llvm::StringRef part : llvm::split(extents, 'x'))
      if (part.trim().getAsInteger(10, shape.emplace_back()) || shape.back() < 0)
        return badInput("--shape {}: '{}' is not a size; write it like input=1x3x224x224", text.str(),
                        part.str());
  if (!options.shapes.emplace(name, shape).second)
    return badInput("--shape {}: that input already has a shape", text.str());
  return Error::success();
}

Error addPluginOption(llvm::StringRef text, CompileOptions &options) {
  const auto [name, value] = text.split('=');
  if (name.empty() || name == text)
    return badInput("--plugin-option {}: write it as NAME=VALUE", text.str());
  if (!options.targetOptions.emplace(std::string(plugin::optionPrefix) + name.str(), value.str()).second)
    return badInput("--plugin-option {}: '{}' already has a value", text.str(), name.str());
  return Error::success();
}

/// Such a target may be named again for an artefact that was compiled for it.
bool isAccelerator(const std::string &target) {
  return target == "nvdla" || isGpuTarget(target) || plugin::isPluginPath(target);
}

class Parser : CommandLine {
public:
  std::variant<Arguments, ExitCode> parse(int argc, char **argv) {
    const bool json = std::any_of(argv, argv + argc, [](std::string_view word) { return word == "--json"; });
    try {
      std::vector<std::string> words(argv + 1, argv + argc);
      if (!words.empty() &&
          (words.front() == "cc" || (words.front() == "inspect" && llvm::any_of(words, namesProgramFile))))
        if (Error error = takeCompilerWords(*app.get_subcommand(words.front()), words, arguments.cc.words))
          return reportError(std::move(error), json);
      std::ranges::reverse(words);
      app.parse(words);
    } catch (const CLI::Success &request) {
      std::ostringstream text;
      app.exit(request, text);
      print(text.str());
      return ExitCode::Success;
    } catch (const CLI::ParseError &error) {
      return reportError(badInput("{}\nRun with --help for the options.", error.what()), json);
    }
    if (const std::optional<std::string> usage = requestedUsage(app)) {
      print(*usage);
      return ExitCode::Success;
    }
    if (!arguments.command)
      return reportError(badInput("name a command\n\n{}", app.help()), json);
    chooseNvdlaPrecision(*app.get_subcommands().front(), arguments.options);
    const bool makesModels = arguments.command == testCommand || arguments.command == fuzzCommand;
    if (CompileOptions &options = arguments.options;
        makesModels && options.precision == "int8" && options.calibration.empty())
      options.calibration = ownInputs;
    if (!makesModels && arguments.command != calibrateCommand && arguments.command != ccCommand &&
        arguments.cc.words.empty() && arguments.model.empty() && !recoverModel(arguments.inputs) &&
        !recoverModel(arguments.expected) && !recoverModelAfterData())
      return reportError(badInput("MODEL is required\nRun with --help for the options."), json);
    for (const std::string &shape : shapes)
      if (Error error = addShape(shape, arguments.options))
        return reportError(std::move(error), json);
    for (const std::string &option : pluginOptions)
      if (Error error = addPluginOption(option, arguments.options))
        return reportError(std::move(error), json);
    for (const CLI::Option *option : app.get_subcommands().front()->parse_order())
      if (option->get_group() == compilingGroup && arguments.compilingOption.empty() &&
          (option->get_name() != "--target" || !isAccelerator(arguments.options.target)))
        arguments.compilingOption = option->get_name();
    return arguments;
  }

private:
  /// An option that takes a list of files also swallows a model that is named after them.
  bool recoverModel(std::vector<std::string> &files) {
    if (files.size() < 2 || llvm::StringRef(files.back()).ends_with(".npy") ||
        llvm::StringRef(files.back()).ends_with(".pb"))
      return false;
    arguments.model = files.back();
    files.pop_back();
    return true;
  }

  bool recoverModelAfterData() {
    for (std::vector<std::string> *files :
         {&arguments.data.data, &arguments.data.labels, &arguments.data.inputs, &arguments.emitHpvm.tuneData,
          &arguments.emitHpvm.tuneLabels})
      for (const char *extension : {".onnx", ".keras", ".h5", ".hdf5", ".mlir", ".so", ".nvdla"})
        if (!files->empty() && files->back().ends_with(extension))
          return recoverModel(*files);
    return false;
  }
};

} // namespace

std::variant<Arguments, ExitCode> parseArguments(int argc, char **argv) { return Parser().parse(argc, argv); }

} // namespace tenon::cli
