#include "targets/nvdla/Settings.h"

#include <llvm/ADT/StringExtras.h>

#include <cmath>

namespace tenon::nvdla::compiler {
namespace {

Expected<Hardware> readHardware(const CompileOptions &options) {
  if (options.precision != "fp16" && options.precision != "int8")
    return badInput("the nvdla target has no precision '{}'; choose fp16 or int8", options.precision);
  const Precision precision = options.precision == "int8" ? Precision::Int8 : Precision::Fp16;
  const Configuration *configuration = precision == Precision::Int8 ? &nvSmall : &nvFull;
  if (!options.config.empty())
    configuration = findConfiguration(options.config);
  if (!configuration)
    return badInput("unknown configuration '{}'; choose nv_full, nv_large or nv_small", options.config);
  if (!configuration->supports(precision))
    return badInput("{} has no fp16; choose --precision int8 or --config nv_full", configuration->name);
  return Hardware{*configuration, precision};
}

/// Whether the value is the second choice.
Expected<bool> readChoice(const std::string &name, const std::string &value, const char *first,
                          const char *second) {
  if (value != first && value != second)
    return badInput("--{} is '{}', but must be {} or {}", name, value, first, second);
  return value == second;
}

Expected<std::vector<float>> readNumbers(const std::string &name, const std::string &value) {
  std::vector<float> numbers;
  for (const llvm::StringRef text : llvm::split(value, ',')) {
    double number = 0;
    if (text.trim().getAsDouble(number) || !std::isfinite(static_cast<float>(number)))
      return badInput("--{} is '{}', but must be finite numbers with commas between", name, value);
    numbers.push_back(static_cast<float>(number));
  }
  return numbers;
}

} // namespace

Expected<Settings> readSettings(const CompileOptions &options) {
  Settings settings{TENON_TRY(readHardware(options))};
  for (const auto &[name, value] : options.targetOptions)
    if (name == "weight-scales")
      settings.hardware.scalesPerFilter = TENON_TRY(readChoice(name, value, "tensor", "filter"));
    else if (name == "input-layout")
      settings.takesImages = TENON_TRY(readChoice(name, value, "feature", "image"));
    else if (name == "fold-mean")
      settings.means = TENON_TRY(readNumbers(name, value));
    else if (name == "fold-std")
      settings.deviations = TENON_TRY(readNumbers(name, value));
    else
      return badInput("the nvdla target has no option --{}", name);
  if (!std::ranges::all_of(settings.deviations, [](float deviation) { return deviation > 0; }))
    return badInput("--fold-std must be positive");
  if (!settings.hardware.isInt8() && options.targetOptions.contains("weight-scales"))
    return badInput("--weight-scales is for --precision int8; fp16 weights have no scales");
  return settings;
}

} // namespace tenon::nvdla::compiler
