// `compile --emit hpvm-c`.
#include "Output.h"
#include "driver/HpvmExporting.h"
#include "export/hpvm/Folder.h"
#include "export/hpvm/HpvmExport.h"
#include "export/hpvm/Source.h"
#include "targets/plugin/Plugin.h"

#include <nlohmann/json.hpp>

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

/// HPVM-C is float32 and suits any hardware, so these choices are made when the program is built.
Error checkNothingIsCompiled(const CompileOptions &options) {
  const auto leaveOut = [](const std::string &option) {
    return badInput(
        "{} does not apply to --emit hpvm-c, which writes the model as it is; choose the hardware "
        "and any approximation when you build the program with tenon cc",
        option);
  };
  if (!llvm::is_contained({"cpu", "tensor", "cudnn"}, options.target))
    return leaveOut("--target " + options.target);
  if (options.precision != "fp32")
    return leaveOut("--precision " + options.precision);
  if (!options.targetOptions.empty())
    return leaveOut(options.targetOptions.begin()->first.starts_with(plugin::optionPrefix)
                        ? "--plugin-option"
                        : "--" + options.targetOptions.begin()->first);
  for (const auto &[flag, value] : {std::pair{"--calibration", options.calibration},
                                    {"--tuning", options.tuning},
                                    {"--config", options.config}})
    if (!value.empty())
      return leaveOut(flag);
  return Error::success();
}

Expected<hpvmc::ExportOptions> exportOptionsOf(const Arguments &arguments) {
  const EmitHpvmArguments &own = arguments.emitHpvm;
  const std::string &target = arguments.options.target;
  if (!own.version.empty() && target != "cpu" && target != own.version)
    return badInput("-t {} and --target {} ask for different versions; give one", own.version, target);
  hpvmc::ExportOptions options{own.version == "cudnn" || target == "cudnn", arguments.data.batch};
  if (!arguments.data.data.empty())
    options.data["test"] = arguments.data;
  else if (!arguments.data.labels.empty())
    return badInput("--labels needs --data");
  if (!own.tuneData.empty()) {
    DataOptions &tune = options.data["tune"] = arguments.data;
    tune.data = own.tuneData;
    tune.labels = own.tuneLabels;
  } else if (!own.tuneLabels.empty()) {
    return badInput("--tune-labels needs --tune-data");
  }
  for (const std::string &flag : own.given)
    if (options.data.empty() && flag != "-t" && flag != "--batch")
      return badInput("{} is for the samples of --data, and does not change the network", flag);
  return options;
}

Json toJson(const hpvmc::Network &network, llvm::ArrayRef<hpvmc::Port> ports) {
  Json list = Json::array();
  for (const hpvmc::Port &port : ports)
    list.push_back({{"name", port.name},
                    {"shape", llvm::ArrayRef(network.shapeOf(port).extents()).vec()},
                    {"model_shape", llvm::ArrayRef(port.shape).vec()},
                    {"channels_last_in_model", port.channelsLast}});
  return list;
}

std::string textOf(const hpvmc::Network &network, const hpvmc::Written &written) {
  std::string text;
  for (const auto &[role, ports] : {std::pair{"Input", &network.inputs}, {"Output", &network.outputs}})
    for (const hpvmc::Port &port : *ports)
      text += fmt::format("{} '{}': {}\n", role, printable(port.name), hpvmc::describeLayout(network, port));
  for (const auto &[name, data] : written.data)
    text += fmt::format("Data for -d {}: {} samples {} labels; {}\n", name, data.samples,
                        data.hasLabels ? "with" : "without", data.recipe);
  return text + fmt::format("Wrote {} ({} nodes, batches of {}), and {} weight files in {}\n", written.source,
                            network.nodes.size() - network.inputs.size(), written.batch, written.weightFiles,
                            written.weights);
}

} // namespace

Expected<ExitCode> emitHpvmCommand(const Arguments &arguments) {
  TENON_CHECK(checkNothingIsCompiled(arguments.options));
  hpvmc::ExportOptions options = TENON_TRY(exportOptionsOf(arguments));
  // Without a commit it leaves nothing.
  TENON_CHECK(hpvmc::Folder::create(arguments.output).takeError());
  std::optional<Progress> progress(std::in_place, "Writing HPVM-C");
  options.progress = [&](int64_t done, int64_t total) { progress->update(done, total); };
  const hpvmc::Network network = TENON_TRY(translateToHpvm(arguments.model, arguments.options));
  const hpvmc::Written written = TENON_TRY(hpvmc::exportNetwork(network, options, arguments.output));
  progress.reset();
  if (!arguments.json) {
    print(textOf(network, written));
    return ExitCode::Success;
  }
  Json sets = Json::object();
  for (const auto &[name, data] : written.data)
    sets[name] = {{"samples", data.samples}, {"labels", data.hasLabels}, {"preprocessing", data.recipe}};
  setJsonResult({{"output", arguments.output},
                 {"emit", arguments.emit},
                 {"source", written.source},
                 {"weights", written.weights},
                 {"version", options.isForCudnn ? "cudnn" : "tensor"},
                 {"batch", written.batch},
                 {"nodes", network.nodes.size() - network.inputs.size()},
                 {"weight_files", written.weightFiles},
                 {"inputs", toJson(network, network.inputs)},
                 {"outputs", toJson(network, network.outputs)},
                 {"data", sets}});
  return ExitCode::Success;
}

} // namespace tenon::cli
