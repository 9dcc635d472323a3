#include "CommandLine.h"
#include "NvdlaFlags.h"
#include "targets/cuda/Settings.h"

#include <llvm/ADT/StringExtras.h>

namespace tenon::cli {

/// A range alone would let NaN through.
CLI::Validator CommandLine::isAmount() {
  return {[](const std::string &text) {
            double amount = 0;
            const bool valid = llvm::to_float(text, amount) && std::isfinite(amount) && amount >= 0;
            return valid ? "" : "'" + text + "' is not a finite number of at least 0";
          },
          ""};
}

CLI::App *CommandLine::addCommand(const std::string &name, decltype(Arguments::command) command,
                                  const std::string &job, const std::string &example) {
  CLI::App *sub = app.add_subcommand(name, job);
  sub->footer(fmt::format("Example:\n  tenon {} {}", name, example));
  sub->callback([this, command] { arguments.command = command; });
  sub->add_option("--threads", arguments.threads, "Threads to run on; by default, one for each CPU")
      ->check(CLI::Range(1, maxThreads).description(""));
  sub->add_flag("--json", arguments.json, "Print one JSON object");

  CompileOptions &options = arguments.options;
  auto addCompiling = [&](const std::string &flag, auto &value, const std::string &help) {
    return sub->add_option(flag, value, help)->capture_default_str()->group(compilingGroup);
  };
  addCompiling("--target", options.target,
               "cpu, cuda, cudnn, nvdla, a plug-in's .so file, or reference for the interpreter")
      ->type_name("cpu|cuda|cudnn|nvdla|reference|PLUGIN.so");
  addCompiling("--precision", options.precision,
               "fp32, int8, or bf16 or fp16 for products of that type with float32 sums")
      ->type_name("fp32|bf16|fp16|int8");
  addCompiling("--calibration", options.calibration,
               "The ranges for int8: a table, or 'inputs' for those of the inputs");
  addCompiling("--tuning", options.tuning,
               "Each layer's knobs, from tenon tune or HPVM; FILE:N picks point N");
  addCompiling("--cpu", options.cpu, "native, x86-64-v3, x86-64-v4, armv8-a, or an LLVM CPU name")
      ->type_name("native|x86-64-v3|x86-64-v4|armv8-a|NAME");
  addCompiling("--tile-for", options.tileFor,
               "Use the tilings of avx512, avx2, sse or neon, whatever the CPU")
      ->type_name("avx512|avx2|sse|neon");
  sub->add_flag("!--no-winograd", options.winograd,
                "Compute every convolution directly: slower, with less rounding")
      ->group(compilingGroup);
  addCompiling("-O", options.optimisationLevel, "Optimisation level, 0 to 3");
  sub->add_option("--plugin-option", pluginOptions, "One that the plug-in declares; repeat for more")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false)
      ->group(compilingGroup);
  addGpuFlags(sub);
  addNvdlaFlags(*sub, options, compilingGroup);
  return sub;
}

void CommandLine::addGpuFlags(CLI::App *sub) {
  auto &given = arguments.options.targetOptions;
  sub->add_option_function<std::string>(
         "--gpu-arch", [&given](const std::string &list) { given[cuda::architecturesOption] = list; },
         "GPU: the architectures to build for; by default, sm_80,sm_90")
      ->type_name("sm_90,...")
      ->group(compilingGroup);
  sub->add_flag_callback(
         "--tf32", [&given] { given[cuda::tf32Option] = "true"; },
         "GPU: let float32 products round their factors to TF32, for the tensor cores")
      ->group(compilingGroup);
  sub->add_flag_callback(
      "--emulate", [&given] { given[cuda::emulateOption] = "true"; },
      "GPU: run the kernels on the CPU, with bounds checks and no timings");
}

CLI::App *CommandLine::addModelCommand(const std::string &name, decltype(Arguments::command) command,
                                       const std::string &job, const std::string &example) {
  CLI::App *sub = addCommand(name, command, job, example);
  sub->add_option("MODEL", arguments.model,
                  "An .onnx, .keras, .h5 or .mlir file, an artefact, or an NVDLA loadable");
  sub->add_option("--shape", shapes, "Fix an input's shape; repeat for each")
      ->type_name("[NAME=]1x3x224x224")
      ->allow_extra_args(false);
  sub->add_option("--seed", arguments.seed, "For the inputs that Tenon makes up")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""));
  return sub;
}

void CommandLine::addInputs(CLI::App *sub) {
  sub->add_option("--input", arguments.inputs, ".npy or .pb files; unnamed ones go in graph order")
      ->type_name("[NAME=]FILE");
  sub->add_flag("--dynamic", arguments.dynamic,
                "Keep open dimensions symbolic, instead of fixing them to the inputs'")
      ->group(compilingGroup);
}

void CommandLine::addLimits(CLI::App *sub) {
  sub->add_option("--atol", arguments.atol, "The absolute error that an output's element may have")
      ->check(isAmount());
  sub->add_option("--rtol", arguments.rtol, "The further error that it may have, relative to its own size")
      ->check(isAmount());
}

void CommandLine::addReport(CLI::App *sub) {
  sub->add_option_function<std::string>(
         "--report", [this](const std::string &path) { arguments.report = path; },
         "Also write the findings as one web page")
      ->type_name("FILE.html");
}

void CommandLine::addScoring(CLI::App *sub) {
  sub->add_option("--scores", arguments.eval.scores,
                  "The output with the scores or class ids, if several could be")
      ->type_name("NAME");
  sub->add_option("--threshold", arguments.eval.threshold,
                  "For a model with one score: above this, the class is 1");
}

void CommandLine::addRangeMethod(CLI::App *sub) {
  sub->add_option("--method", arguments.calibrate.method,
                  "How to choose each range; by default mse, the least squares")
      ->transform(CLI::IsMember({"minmax", "percentile", "entropy", "mse"}, CLI::ignore_case))
      ->transform(CLI::Transformer({{"min-max", "minmax"}, {"least-squares", "mse"}}).description(""));
  sub->add_option("--percentile", arguments.calibrate.percentile,
                  "The share of the values to keep; by default, 99.99");
}

} // namespace tenon::cli
