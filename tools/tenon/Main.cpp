#include "Commands.h"
#include "Destinations.h"
#include "Emulation.h"
#include "Output.h"
#include "Stopping.h"
#include "driver/Plugins.h"
#include "driver/hpvm/tensors/Serving.h"

#include <cstdio>
#include <unistd.h>

namespace tenon::cli {
namespace {

/// Only the programs of `tenon cc` start this, so the help does not list it.
ExitCode compileTensors() {
  Error error = serveProgram(STDIN_FILENO, [](const std::string &text) {
    (void)std::fputs(fmt::format("tenon: warning: {}\n", printable(text)).c_str(), stderr);
  });
  return error ? reportError(std::move(error), false) : ExitCode::Success;
}

ExitCode runProgram(int argc, char **argv) {
  if (argc == 2 && std::string_view(argv[1]) == "compile-tensors")
    return compileTensors();
  if (std::any_of(argv, argv + argc, [](std::string_view word) { return word == "--json"; }))
    reportFatalErrorsAsJson();
  auto parsed = parseArguments(argc, argv);
  auto *arguments = std::get_if<Arguments>(&parsed);
  if (!arguments)
    return *std::get_if<ExitCode>(&parsed);
  if (arguments->output == "-" && arguments->command != runCommand && arguments->emit != "hpvm-c")
    arguments->output = "/dev/stdout";
  if (Error error = checkReportPaths(*arguments))
    return reportError(std::move(error), arguments->json);
  if (Error error = setUpEmulation(*arguments))
    return reportError(std::move(error), arguments->json);
  // Some commands would come to it late, or never.
  if (isPlugin(arguments->options))
    if (Error error = checkPluginOptions(arguments->options))
      return reportError(std::move(error), arguments->json);
  Expected<ExitCode> result = arguments->command(*arguments);
  return result ? *result : reportError(result.takeError(), arguments->json);
}

} // namespace
} // namespace tenon::cli

int main(int argc, char **argv) {
  tenon::cli::handleFatalErrors();
  const tenon::cli::ExitCode code = tenon::cli::runProgram(argc, argv);
  tenon::cli::finish(code);
  return static_cast<int>(code);
}
