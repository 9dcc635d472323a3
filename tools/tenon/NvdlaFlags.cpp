#include "NvdlaFlags.h"

#include <CLI/CLI.hpp>

namespace tenon::cli {

void addNvdlaFlags(CLI::App &command, CompileOptions &options, const std::string &compilingGroup) {
  command.add_option("--config", options.config, "The NVDLA: by default nv_full for fp16, nv_small for int8")
      ->check(CLI::IsMember({"nv_full", "nv_large", "nv_small"}));
  command.add_flag("!--no-fallback", options.fallback, "Fail if the CPU would run a node for the target")
      ->group(compilingGroup);
  const auto add = [&](const std::string &name, const char *values, const char *help) {
    command
        .add_option_function<std::string>(
            "--" + name, [&options, name](const std::string &value) { options.targetOptions[name] = value; },
            help)
        ->type_name(values)
        ->group(compilingGroup);
  };
  add("weight-scales", "filter|tensor", "NVDLA: an int8 scale for each filter (the default) or each layer");
  add("input-layout", "feature|image", "NVDLA: how the inputs lie in the device's memory");
  add("fold-mean", "M,...", "NVDLA: the loadable subtracts this from its input, by channel");
  add("fold-std", "S,...", "NVDLA: and then divides by this");
}

void chooseNvdlaPrecision(const CLI::App &command, CompileOptions &options) {
  if (options.target != "nvdla" || command.count("--precision") != 0)
    return;
  const bool hasOnlyInt8 = !options.config.empty() && options.config != "nv_full";
  options.precision = hasOnlyInt8 || !options.calibration.empty() ? "int8" : "fp16";
}

} // namespace tenon::cli
