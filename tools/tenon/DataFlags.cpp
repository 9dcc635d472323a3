#include "DataFlags.h"

#include <CLI/CLI.hpp>
#include <llvm/ADT/StringExtras.h>

#include <cmath>

namespace tenon::cli {
namespace {

using Words = std::vector<std::string>;

constexpr const char *dataGroup = "Data";
constexpr const char *preprocessingGroup = "Preprocessing";

/// Lists come as several words or as one, perhaps in brackets.
Words itemsOf(const Words &words, const char *separators) {
  Words items;
  for (const std::string &word : words) {
    llvm::SmallVector<llvm::StringRef> parts;
    llvm::SplitString(word, parts, separators);
    items.insert(items.end(), parts.begin(), parts.end());
  }
  return items;
}

/// A decimal, or a fraction such as 1/255.
double numberOf(const std::string &flag, llvm::StringRef text) {
  const auto [above, below] = text.split('/');
  double numerator = 0, denominator = 1;
  if (above.empty() || !llvm::to_float(above, numerator) ||
      (text.contains('/') && !llvm::to_float(below, denominator)) || !std::isfinite(numerator / denominator))
    throw CLI::ValidationError(flag, "'" + text.str() + "' is not a finite number or fraction");
  return numerator / denominator;
}

CLI::Option *addNumbers(CLI::App &command, const std::string &flag, std::vector<double> &numbers,
                        const std::string &help) {
  const auto read = [flag, &numbers](const Words &words) {
    for (const std::string &item : itemsOf(words, ",;()[] "))
      numbers.push_back(numberOf(flag, item));
    if (numbers.empty())
      throw CLI::ValidationError(flag, "give a number");
  };
  return command.add_option_function<Words>(flag, read, help)->type_name("X[,Y,Z]");
}

CLI::Option *addSizes(CLI::App &command, const std::string &flag, std::vector<int64_t> &sizes,
                      const std::string &help) {
  const auto read = [flag, &sizes](const Words &words) {
    for (const std::string &item : itemsOf(words, "xX,()[] "))
      if (!llvm::to_integer(item, sizes.emplace_back(), 10) || sizes.back() < 1)
        throw CLI::ValidationError(flag, "'" + item + "' is not a size of at least 1");
    if (sizes.empty())
      throw CLI::ValidationError(flag, "give a size");
  };
  return command.add_option_function<Words>(flag, read, help);
}

CLI::Option *addChoice(CLI::App &command, const std::string &flag, std::string &choice, const Words &choices,
                       const std::string &help) {
  return command.add_option(flag, choice, help)->transform(CLI::IsMember(choices, CLI::ignore_case));
}

} // namespace

void addPreprocessingFlags(CLI::App &command, Preprocessing &preprocessing) {
  const Words layouts{"nchw", "nhwc", "chw", "hwc"};
  const auto setScale = [&](const std::string &text) { preprocessing.scale = numberOf("--scale", text); };
  for (CLI::Option *option : {
           addSizes(command, "--resize", preprocessing.resize, "The shorter side, or the height and width")
               ->type_name("N|HxW"),
           addChoice(command, "--interpolation", preprocessing.interpolation,
                     {"nearest", "bilinear", "bicubic", "lanczos"}, "For --resize; by default, bilinear"),
           addSizes(command, "--crop", preprocessing.crop, "Keep the centre, after resizing")
               ->type_name("N|HxW"),
           addChoice(command, "--channel-order", preprocessing.channelOrder, {"rgb", "bgr"},
                     "The model's; data is taken to be RGB"),
           command.add_flag_callback(
               "--bgr", [&] { preprocessing.channelOrder = "bgr"; }, "The same as --channel-order bgr"),
           command
               .add_option_function<std::string>("--scale", setScale,
                                                 "Multiply by this first, such as 1/255. By default 1, or "
                                                 "1/255 for 8-bit data if --mean and --std are fractions")
               ->type_name("FACTOR"),
           addNumbers(command, "--mean", preprocessing.mean, "Then subtract, in the model's channel order"),
           addNumbers(command, "--std", preprocessing.deviation, "Then divide by this deviation"),
           addChoice(command, "--layout", preprocessing.layout, layouts,
                     "The model's; by default, inferred from its input"),
           addChoice(command, "--data-layout", preprocessing.dataLayout, layouts,
                     "That of an array; by default, inferred from its shape"),
       })
    option->group(preprocessingGroup);
  command.get_option("--bgr")->excludes("--channel-order");
}

void addDataFlags(CLI::App &command, DataOptions &options) {
  const auto isCount = CLI::Range(int64_t{1}, int64_t{INT32_MAX}).description("");
  for (CLI::Option *option : {
           command
               .add_option("--data", options.data,
                           ".npy, .npz, idx, CIFAR, raw or CSV files, images, or folders of images")
               ->type_name("[NAME=]PATH")
               ->required(),
           command
               .add_option("--labels", options.labels, "Arrays or tables; not needed if the data has them")
               ->type_name("FILE"),
           command.add_option("--label-column", options.labelColumn, "Where a table has its labels")
               ->type_name("NAME|N|first|last"),
           command.add_option("--classes", options.classes, "Class names, one on each line, from label 0")
               ->type_name("FILE"),
           command.add_option("--input", options.inputs, "An input that is the same for every sample")
               ->type_name("[NAME=]FILE|NUMBER"),
           addSizes(command, "--data-shape", options.dataShape, "One sample of a raw file")
               ->type_name("3x32x32"),
           command.add_option("--data-type", options.dataType, "The elements of a raw file, such as uint8")
               ->type_name("TYPE"),
           command.add_option("--limit", options.limit, "Use only the first N samples")->check(isCount),
           command
               .add_option("--batch,--batch-size", options.batch, "Samples in each run, if the model lets")
               ->check(isCount),
       })
    option->group(dataGroup);
  addPreprocessingFlags(command, options.preprocessing);
}

} // namespace tenon::cli
