#include "Calibrate.h"
#include "InspectProgram.h"
#include "Offload.h"
#include "Output.h"
#include "Session.h"
#include "driver/Assembly.h"
#include "driver/Inspection.h"

#include <llvm/ADT/StringExtras.h>

namespace tenon::cli {
namespace {

constexpr size_t mostDeclinedShown = 5;

std::string textOf(const Json &value) {
  return value.is_string() ? printable(value.get<std::string>()) : value.dump();
}

std::string joined(const Json &list, std::string_view separator) {
  std::vector<std::string> parts;
  for (const Json &item : list)
    parts.push_back(textOf(item));
  return fmt::format("{}", fmt::join(parts, separator));
}

void printField(std::string_view label, std::string_view text) {
  print(fmt::format("{:<11} {}\n", label, text));
}

std::string megabytes(const Json &bytes) { return fmt::format("{:.3f} MB", bytes.get<double>() / 1e6); }

void printValues(std::string_view label, const Json &values) {
  for (const Json &value : values)
    printField(label, fmt::format("{}: {}{}[{}]", textOf(value["name"]),
                                  value["kind"] == "tensor" ? "" : textOf(value["kind"]) + " of ",
                                  textOf(value["type"]),
                                  value["shape"].empty() ? "scalar" : joined(value["shape"], "x")));
}

void printPlugin(const Json &plugin) {
  printField("Plug-in", fmt::format("{} {}, {}", textOf(plugin["name"]), textOf(plugin["version"]),
                                    textOf(plugin["file"])));
  const Json &format = plugin["format"], &tolerance = plugin["tolerance"];
  printField("Numbers", fmt::format("{}, with {} exponent and {} fraction bits", textOf(format["name"]),
                                    textOf(format["exponent_bits"]), textOf(format["fraction_bits"])));
  printField("Tolerance", fmt::format("absolute {}, relative {}", textOf(tolerance["absolute"]),
                                      textOf(tolerance["relative"])));
  for (const Json &option : plugin["options"])
    printField("Option",
               fmt::format("{}={}{}  {}", textOf(option["name"]), textOf(option["value"]),
                           option["choices"].is_null() ? "" : " (" + textOf(option["choices"]) + ")",
                           textOf(option["help"])));
}

void printModel(const Json &report, const std::string &chosenTarget) {
  const bool isKeras = report["format"] == "keras";
  if (isKeras)
    printField("Format", textOf(report["producer"]));
  if (report.contains("opset"))
    printField("Format",
               fmt::format("ONNX, opset {}, from '{}'", textOf(report["opset"]), textOf(report["producer"])));
  std::vector<std::string> counts;
  for (const auto &[name, count] : report["operators"].items())
    counts.push_back(fmt::format("{} {}", textOf(count), printable(name)));
  printField(isKeras ? "Layers" : "Operators", fmt::format("{}", fmt::join(counts, ", ")));
  const Json &operations = report["operations"];
  printField("Cost", operations.is_string()
                         ? textOf(operations) + " operations"
                         : fmt::format("{:.3f} million operations", operations.get<double>() / 1e6));
  printField("Weights", megabytes(report["weight_bytes"]));
  if (report.contains("plugin"))
    printPlugin(report["plugin"]);
  for (const auto &[target, declined] : report["declined"].items())
    if (declined.empty())
      printField("Target", target + " takes every node");
    else if (target == chosenTarget || declined.size() <= mostDeclinedShown)
      printField("Target", target + " declines\n  " + joined(declined, "\n  "));
    else
      printField("Target",
                 fmt::format("{0} declines {1} nodes; --target {0} lists them", target, declined.size()));
}

void printListing(const Json &loadable) {
  const std::string listing = loadable["listing"];
  for (const llvm::StringRef line : llvm::split(llvm::StringRef(listing).rtrim(), '\n'))
    print(printable(line) + "\n");
}

std::string describeMachine(const Json &partition) {
  if (partition.contains("vectors"))
    return "tiled for " + textOf(partition["vectors"]);
  return partition.value("emulated", false) ? "for emulation only"
                                            : "for " + joined(partition["gpu_arch"], ", ");
}

void printArtefact(const Json &report) {
  printField("Format", fmt::format("artefact, version {}", textOf(report["format_version"])));
  printField("Needs",
             fmt::format("{} {}", textOf(report["architecture"]), joined(report["cpu_features"], " ")));
  for (const Json &partition : report.value(Json::json_pointer("/compilation/partitions"), Json::array())) {
    if (!partition.contains("vectors") && !partition.contains("gpu_arch"))
      continue;
    printField("Schedule",
               fmt::format("{} steps, {}", partition["steps"].size(), describeMachine(partition)));
    printField("Weights", megabytes(partition["weight_bytes"]));
    printField("Arena", partition.contains("arena_bytes") ? megabytes(partition["arena_bytes"])
                                                          : "sized for each run");
  }
  if (const Json plugin = report.value(Json::json_pointer("/compilation/plugin"), Json()); plugin.is_object())
    printPlugin(plugin);
  print(cli::textOf(recordedPlacement(report.value("compilation", Json()).dump())));
  for (const Json &loadable : report.value("loadables", Json::array())) {
    print("\n");
    printListing(loadable);
  }
}

} // namespace

Expected<ExitCode> inspectCommand(const Arguments &arguments) {
  if (inspectsProgram(arguments))
    return inspectProgram(arguments);
  if (!arguments.output.empty())
    return badInput("--draw is for HPVM-C programs; verify and bench draw a model with --report");
  if (isCalibrationTable(arguments.model)) {
    printTable(TENON_TRY(readCalibration(arguments.model)), arguments.json);
    return ExitCode::Success;
  }
  TENON_CHECK(checkOptionsApply(arguments));
  if (!arguments.options.shapes.empty() && isArtefact(arguments.model))
    return badInput("{} is already compiled, so --shape cannot change it", arguments.model);
  const Json report = TENON_TRY(inspect(arguments.model, arguments.options));
  if (arguments.json) {
    setJsonResult(report);
    return ExitCode::Success;
  }
  if (report["format"] == "plugin") {
    printPlugin(report["plugin"]);
    return ExitCode::Success;
  }
  printValues("Input", report["inputs"]);
  printValues("Output", report["outputs"]);
  if (report["format"] == "artefact")
    printArtefact(report);
  else if (report["format"] == "nvdla")
    printListing(report);
  else
    printModel(report, arguments.options.target);
  return ExitCode::Success;
}

} // namespace tenon::cli
