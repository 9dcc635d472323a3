#include "Destinations.h"
#include "Offload.h"
#include "Output.h"
#include "approximate/Int8.h"
#include "artefact/LoadedArtefact.h"
#include "driver/Assembly.h"
#include "driver/Compilation.h"
#include "driver/Exporting.h"
#include "driver/Gpu.h"
#include "driver/Inspection.h"
#include "export/jar/Jar.h"
#include "support/Files.h"
#include "support/Outputs.h"
#include "targets/plugin/Plugin.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/FileSystem.h>

namespace tenon::cli {
namespace {

Error checkForm(const std::string &form, const CompileOptions &options) {
  const std::string &target = options.target;
  if ((form == "asm" || form == "object") && isGpuTarget(target) && asksForEmulation(options))
    return badInput("--emit {} writes code for a GPU; leave out --emulate", form);
  if (form == "cuda" && !isGpuTarget(target))
    return badInput("--emit cuda needs --target cuda or cudnn");
  if (form == "llvm" && isGpuTarget(target))
    return badInput("the {} target has no LLVM form; --emit cuda writes its source, asm its PTX and object "
                    "its fat binary",
                    target);
  return form == "jar" ? jar::findLibrary().takeError() : Error::success();
}

Error compileToJar(Graph &graph, const Arguments &arguments, Placement &placement) {
  const auto folder = TENON_TRY(TemporaryFolder::create());
  const std::string artefact = folder->pathOf("model.so");
  TENON_CHECK(compileGraph(graph, arguments.options, Stage::Artefact, artefact, &placement));
  const bool needsPlugin = plugin::isPluginPath(arguments.options.target) && placement.partitionsOnTarget > 0;
  return jar::pack(artefact, needsPlugin ? TENON_TRY(plugin::Plugin::open(arguments.options)).path : "",
                   arguments.output);
}

} // namespace

Expected<ExitCode> compileCommand(const Arguments &arguments) {
  if (isArtefact(arguments.model))
    return badInput("{} is already compiled; give the model that it came from", arguments.model);
  if (arguments.emit == "hpvm-c")
    return emitHpvmCommand(arguments);
  if (!arguments.emitHpvm.given.empty())
    return badInput("{} needs --emit hpvm-c", arguments.emitHpvm.given.front());
  if (llvm::sys::fs::equivalent(arguments.model, arguments.output))
    return badInput("{} is the model itself; choose another name for the output", arguments.output);
  TENON_CHECK(prepareDestination(arguments, "--output", arguments.output));
  forbidReading(arguments.output, "--output");
  if (arguments.emit != "onnx" && llvm::StringRef(arguments.output).ends_with_insensitive(".onnx"))
    return badInput("{} would not hold ONNX; add --emit onnx, or choose another name", arguments.output);
  if (arguments.emit != "jar" && llvm::StringRef(arguments.output).ends_with_insensitive(".jar"))
    return badInput("{} would not be a jar; add --emit jar, or choose another name", arguments.output);
  TENON_CHECK(checkForm(arguments.emit, arguments.options));
  const Stage stage = llvm::StringSwitch<Stage>(arguments.emit)
                          .Case("ir", Stage::Ir)
                          .Cases({"llvm", "cuda"}, Stage::Llvm)
                          .Case("asm", Stage::Assembly)
                          .Case("object", Stage::Object)
                          .Default(Stage::Artefact);
  const auto start = std::chrono::steady_clock::now();
  Json report{{"output", arguments.output}, {"emit", arguments.emit}};
  Placement placement;
  std::string int8Summary;
  if (arguments.emit == "onnx") {
    report.update(
        describeSignature(TENON_TRY(exportModel(arguments.model, arguments.options, arguments.output))));
  } else {
    const Progress progress("Compiling");
    TENON_CHECK(checkOptions(arguments.options));
    Graph graph = TENON_TRY(Graph::load(arguments.model, arguments.options));
    if (arguments.options.precision == "int8" && arguments.options.target != "nvdla") {
      const ProductCount count = countProducts(graph.function());
      report["products"] = {{"all", count.all}, {"int8", count.quantised}};
      int8Summary =
          fmt::format("Convolutions and matrix products in int8: {} of {}\n", count.quantised, count.all);
    }
    TENON_CHECK(arguments.emit == "jar"
                    ? compileToJar(graph, arguments, placement)
                    : compileGraph(graph, arguments.options, stage, arguments.output, &placement));
    report.update(describeSignature(graph.signature()));
  }
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  report["seconds"] = seconds;
  if (!placement.target.empty())
    report["placement"] = toJson(placement);
  const bool isForEmulation = asksForEmulation(arguments.options) && stage == Stage::Artefact;
  if (isForEmulation)
    report["emulated"] = true;
  if (arguments.json)
    setJsonResult(report);
  else
    print(fmt::format("{}{}Wrote {} in {:.1f} s{}\n", int8Summary, textOf(placement), arguments.output,
                      seconds, isForEmulation ? ". It runs only under emulation, and on no GPU." : ""));
  return ExitCode::Success;
}

} // namespace tenon::cli
