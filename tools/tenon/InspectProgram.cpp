#include "InspectProgram.h"

#include "Destinations.h"
#include "Output.h"
#include "driver/hpvm/CompilerFlags.h"
#include "driver/hpvm/Outlining.h"
#include "hpvm/show/Show.h"
#include "support/Files.h"

namespace tenon::cli {
namespace {

Expected<hpvm::Outline> readOutline(const Arguments &arguments) {
  if (arguments.cc.words.empty())
    return outlineGraphs(arguments.model);
  ProgramOptions options;
  options.compile = arguments.options;
  TENON_CHECK(readCompilerFlags(arguments.cc.words, options));
  if (!options.output.empty() || options.form != ProgramForm::Executable)
    return badInput(
        "inspect builds nothing, so it takes none of -o, -c, -S and -E; --draw FILE writes a picture");
  return outlineProgram(options);
}

} // namespace

bool inspectsProgram(const Arguments &arguments) {
  return !arguments.cc.words.empty() || holdsGraphs(arguments.model);
}

Expected<ExitCode> inspectProgram(const Arguments &arguments) {
  const llvm::StringRef drawing = arguments.output;
  const bool isSvg = drawing.ends_with_insensitive(".svg");
  if (!drawing.empty() && !isSvg && !drawing.ends_with_insensitive(".dot") &&
      !drawing.ends_with_insensitive(".gv"))
    return badInput("--draw {}: the name must end in .svg, or in .dot or .gv for Graphviz", arguments.output);
  if (!arguments.options.shapes.empty())
    return badInput("a program's tensors get their shapes when it runs, so --shape does not apply");
  if (!drawing.empty())
    TENON_CHECK(checkDestination(arguments, "--draw", arguments.output));

  const hpvm::Outline outline = TENON_TRY(readOutline(arguments));
  if (!drawing.empty())
    TENON_CHECK(writeFile(arguments.output, isSvg ? hpvm::drawAsSvg(outline) : hpvm::drawAsDot(outline)));
  if (arguments.json)
    setJsonResult(hpvm::showAsJson(outline));
  else
    print(hpvm::showAsText(outline));
  return ExitCode::Success;
}

} // namespace tenon::cli
