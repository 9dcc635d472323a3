#include "CommandLine.h"

#include "CcFlags.h"
#include "DataFlags.h"
#include "TuneFlags.h"
#include "usage/UsageCommands.h"

#include <llvm/ADT/ArrayRef.h>

namespace tenon::cli {

CommandLine::CommandLine() {
  app.set_version_flag("--version", "tenon " TENON_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Example:\n  tenon compile model.onnx -o model.so\n\n"
             "Exit codes: 0 success, 1 a check failed, 2 bad usage or input, 3 a fault in Tenon.");
  addCompile();
  addRun();
  addVerify();
  addBench();
  addInspect();
  addEval();
  addCalibrate();
  addTune();
  addTest();
  addFuzz();
  addCc();
  addUsageCommands(app);
}

void CommandLine::addCompile() {
  CLI::App *sub = addModelCommand("compile", compileCommand, "Write an artefact",
                                  "model.onnx -o model.so --shape input=1x3x224x224");
  sub->add_option("-o,--output", arguments.output, "The file to write, or for hpvm-c the folder")->required();
  sub->add_option("--emit", arguments.emit,
                  "Stop at an earlier form; onnx writes int8 as QDQ, cuda the GPU kernels' source, "
                  "hpvm-c a program with its weight files, and jar the artefact with the Java library")
      ->check(CLI::IsMember({"onnx", "hpvm-c", "ir", "cuda", "llvm", "asm", "object", "artefact", "jar"}));
  addEmitHpvmFlags(sub);
}

void CommandLine::addEmitHpvmFlags(CLI::App *sub) {
  EmitHpvmArguments &hpvm = arguments.emitHpvm;
  const size_t common = sub->get_options().size();
  sub->add_option("-t", hpvm.version, "The leaves' hint; by default, tensor")
      ->check(CLI::IsMember({"tensor", "cudnn"}));
  addDataFlags(*sub, arguments.data);
  sub->get_option("--data")->required(false)->description("Samples to write as test_input.bin");
  sub->get_option("--batch")->description("Samples in each launch; by default, the model's or 100");
  sub->add_option("--tune-data", hpvm.tuneData, "Samples to write as tune_input.bin")
      ->type_name("[NAME=]PATH");
  sub->add_option("--tune-labels", hpvm.tuneLabels, "Their labels")->type_name("FILE");
  for (CLI::Option *option : llvm::ArrayRef(sub->get_options()).drop_front(common).vec())
    option->group("For --emit hpvm-c")->each([&hpvm, option](const std::string &) {
      hpvm.given.push_back(option->get_name());
    });
}

void CommandLine::addRun() {
  CLI::App *sub = addModelCommand("run", runCommand, "Run a model on tensor files",
                                  "model.so --input image.npy --output-dir out");
  addInputs(sub);
  sub->get_option("--input")->description(".npy, .pb, JPEG or PNG files; unnamed ones go in graph order");
  addPreprocessingFlags(*sub, arguments.data.preprocessing);
  sub->add_option("--output-dir", arguments.output, "Where to write output_0, output_1, ...")
      ->type_name("DIR");
  sub->add_option("--output-format", arguments.outputFormat, "Of the files to write")
      ->check(CLI::IsMember({"npy", "pb", "dimg"}))
      ->capture_default_str();
}

void CommandLine::addVerify() {
  CLI::App *sub =
      addModelCommand("verify", verifyCommand, "Check that compiled code computes what the model says",
                      "model.onnx --against onnxruntime");
  addInputs(sub);
  CLI::Option *against = sub->add_option("--against", arguments.against, "The judge")
                             ->check(CLI::IsMember({"reference", "onnxruntime"}))
                             ->capture_default_str();
  sub->add_option("--model,--source", arguments.source, "The model that an artefact was compiled from");
  sub->add_option("--expected,--expect", arguments.expected, "Judge by these outputs instead")
      ->type_name("[NAME=]FILE")
      ->excludes(against);
  addLimits(sub);
  sub->add_flag("--check-passes", arguments.checkPasses,
                "Run the graph after each pass even if the outputs agree");
  sub->add_flag("--expect-offload", arguments.expectOffload,
                "Fail if the CPU runs a layer that is within the limits of the NVDLA, or if a plug-in "
                "runs nothing");
  sub->add_option("--timeout", arguments.pluginTimeout, "Seconds after which a plug-in counts as hung")
      ->check(isAmount())
      ->check(CLI::Range(0.001, 86400.0).description(""))
      ->capture_default_str();
  addReport(sub);
  sub->add_option("--reduce", arguments.reduceInto, "On a failure, write the smallest case that fails here")
      ->type_name("DIR");
}

void CommandLine::addBench() {
  CLI::App *sub = addModelCommand("bench", benchCommand, "Time whole runs", "model.so --threads 2");
  addInputs(sub);
  sub->add_option("--seconds", arguments.seconds, "How long to measure")
      ->check(isAmount())
      ->check(CLI::Range(0.0, 86400.0).description(""))
      ->capture_default_str();
  sub->add_flag("--profile", arguments.profile,
                "Also give each kernel's time, GFLOP/s and share of the peak");
  addReport(sub);
}

void CommandLine::addInspect() {
  CLI::App *sub = addModelCommand("inspect", inspectCommand,
                                  "Show a model's inputs, outputs, operators and cost, or a program's graphs",
                                  "model.onnx\n  tenon inspect main.c -I include --draw graph.svg");
  sub->get_option("MODEL")->description(
      "An .onnx, .keras, .h5 or .mlir file, an artefact, an NVDLA loadable, "
      "or HPVM-C sources with a C compiler's flags");
  sub->add_option("--draw", arguments.output, "Draw a program's graphs, as SVG or for Graphviz")
      ->type_name("FILE.svg|FILE.dot");
}

void CommandLine::addEval() {
  CLI::App *sub = addModelCommand("eval", evalCommand, "Measure a classifier's accuracy on a data set",
                                  "model.onnx --data photos --labels labels.csv --resize 256 --crop 224 "
                                  "--mean 0.485,0.456,0.406 --std 0.229,0.224,0.225");
  EvalArguments &eval = arguments.eval;
  addDataFlags(*sub, arguments.data);
  addScoring(sub);
  CLI::Option *expect =
      sub->add_option("--expect", eval.expect, "Fail unless top-1 is this, as in 0.923 or 92.3%")
          ->type_name("VALUE");
  sub->add_option("--margin,--tolerance", eval.margin,
                  "Either way, in the unit of --expect; by default, 0.5%")
      ->type_name("VALUE")
      ->needs(expect);
  sub->add_option("--against,--compare", eval.against,
                  "List the samples that get another class from: reference, a precision on the CPU such as "
                  "fp32, or another model or artefact")
      ->type_name("reference|PRECISION|FILE");
  sub->add_flag("--by-class", eval.byClass, "List every class, however many there are");
  sub->add_option("--predictions", eval.predictions, "Write each sample's class")->type_name("FILE.csv");
  addReport(sub);
}

void CommandLine::addCalibrate() {
  CLI::App *sub =
      addModelCommand("calibrate", calibrateCommand, "Find the ranges for int8, or convert a table",
                      "model.onnx --data samples.npy -o table.json");
  CalibrateArguments &calibrate = arguments.calibrate;
  sub->get_option("MODEL")->description("An .onnx, .keras, .h5 or .mlir file, or a table to convert");
  sub->get_option("--calibration")
      ->description("A table to convert, with the names that MODEL gives its layers");
  addDataFlags(*sub, arguments.data);
  sub->get_option("--data")->required(false);
  sub->add_option("-o,--output", arguments.output, "The table to write")->required();
  sub->add_option("--format", calibrate.format, "Of the table to write")
      ->transform(CLI::IsMember({"tenon", "nvdla", "tensorrt", "hpvm"}, CLI::ignore_case))
      ->capture_default_str();
  addRangeMethod(sub);
  addRankFlags(*sub, arguments.tune);
  addScoring(sub);
  addReport(sub);
}

void CommandLine::addTune() {
  CLI::App *sub = addModelCommand("tune", tuneCommand, "Find the fastest knobs within an accuracy budget",
                                  "model.onnx --data x.npy --labels y.npy --max-loss 1 -o tuning.json");
  sub->add_option("-o,--output", arguments.output,
                  "The file to write; by default, MODEL's name with .tuning.json");
  addTuneFlags(*sub, arguments.tune);
  addDataFlags(*sub, arguments.data);
  addRangeMethod(sub);
  addScoring(sub);
  addReport(sub);
}

void CommandLine::addTest() {
  CLI::App *sub = addCommand("test", testCommand, "Run a suite, or cases in ONNX's test layout",
                             "--suite conformance -O1 --filter conv --junit results.xml");
  TestArguments &test = arguments.test;
  sub->get_option("--threads")->description("Threads for each case; by default, 1");
  sub->add_option("--suite", test.suite, "numerical, conformance or models")
      ->type_name("numerical|conformance|models");
  sub->add_option("PATH", test.paths,
                  "A folder with model.onnx and test_data_set_0, or one that holds such folders; for a "
                  "suite, where its data or models are");
  sub->add_option("--mode", test.modes,
                  "Compile with the inputs' shapes (static), ranks (dynamic) or values (constant); join "
                  "several with commas, or say all. By default, static, and for a suite all")
      ->type_name("static|dynamic|constant|all");
  sub->add_option("--runtime", test.runtime, "The binding through which each model is run")
      ->check(CLI::IsMember({"c", "python", "jni"}))
      ->capture_default_str();
  sub->add_flag("--full", test.full, "Run all of a suite, instead of a seeded sample");
  sub->add_option("--seed", arguments.seed, "For the sample, and the cases and inputs that Tenon makes up")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""));
  sub->add_option("--shard", test.shard, "Only the I-th of N equal parts, counted from 1")->type_name("I/N");
  addLimits(sub);
  sub->add_option("--junit", test.junit, "Write the results as JUnit XML")->type_name("FILE");
  sub->add_option("--replay", test.replay, "Check the one model that a failed numerical case printed")
      ->type_name("CASE:PARAMETERS");
  sub->add_option("--save-cases", test.saveTo,
                  "Also write the numerical suite's models, in ONNX's test layout")
      ->type_name("DIR");
  addReport(sub);
  sub->add_flag("--list", test.list, "Name the selected cases, and run none")
      ->excludes("--junit", "--report");
  sub->add_option("--filter", test.filters, "Only cases whose names match; repeat for more")
      ->type_name("REGEX")
      ->allow_extra_args(false);
  sub->add_option("--known-failures", test.knownFailures,
                  "Lines of case, modes and reason; these count as skipped, and fail if they pass")
      ->type_name("FILE");
  sub->add_option("-j,--jobs", test.jobs, "Cases to run at once; by default, one for each CPU")
      ->check(CLI::Range(1, maxThreads).description(""));
  sub->add_option("--timeout", test.timeout, "Seconds for each case")
      ->check(isAmount())
      ->check(CLI::Range(0.001, 86400.0).description(""))
      ->capture_default_str();
}

void CommandLine::addFuzz() {
  CLI::App *sub = addCommand("fuzz", fuzzCommand, "Check random graphs, and reduce those that fail",
                             "--seed 7 --seconds 600");
  FuzzArguments &fuzz = arguments.fuzz;
  sub->get_option("--threads")->description("Threads for each graph; by default, drawn");
  sub->get_option("--tile-for")
      ->description("Use the tilings of avx512, avx2, sse or neon; by default, drawn");
  sub->get_option("-O")
      ->description("Optimisation level, 0 to 3; by default, drawn")
      ->default_str("")
      ->each([this](const std::string &) { arguments.fuzz.levelIsFixed = true; });
  const auto isNumber = CLI::Range(int64_t{0}, INT64_MAX / 2).description("");
  sub->add_option("--seed", arguments.seed, "Which series of graphs")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""));
  sub->add_option("--count", fuzz.count, "Stop after this many graphs; without --seconds, 100")
      ->check(isNumber);
  sub->add_option("--seconds", fuzz.seconds, "Stop after this long")
      ->check(isAmount())
      ->check(CLI::Range(0.0, 1e9).description(""));
  sub->add_option("--first", fuzz.first, "The number of the first graph; with --count 1 it replays one")
      ->check(isNumber);
  sub->add_option("--focus", fuzz.focus, "Build each graph around one of these operators or patterns")
      ->delimiter(',')
      ->type_name("NAME,...");
  sub->add_option("--against", arguments.against, "The judge")
      ->check(CLI::IsMember({"reference", "onnxruntime"}))
      ->capture_default_str();
  addLimits(sub);
  sub->add_option("-o,--output-dir", fuzz.folder, "Where to save findings")
      ->type_name("DIR")
      ->capture_default_str();
  sub->add_flag("--draw-only", fuzz.drawOnly, "Save every graph in ONNX's test layout, and compile none");
  sub->add_option("-j,--jobs", fuzz.jobs, "Graphs to check at once; by default, one for each CPU")
      ->check(CLI::Range(1, maxThreads).description(""));
  sub->add_option("--timeout", fuzz.timeout, "Seconds after which a graph counts as a hang")
      ->check(isAmount())
      ->check(CLI::Range(0.001, 86400.0).description(""))
      ->capture_default_str();
}

void CommandLine::addCc() {
  CLI::App *sub =
      addCommand("cc", ccCommand, "Build an HPVM-C program", "main.c util.cpp -I include -o program");
  addCcFlags(*sub, arguments);
  sub->add_option("--shape", shapes, "With embedded weights: the shape of a tensor graph's input")
      ->type_name("[NAME=]1x3x224x224")
      ->allow_extra_args(false);
}

} // namespace tenon::cli
