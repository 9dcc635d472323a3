#include "TuneFlags.h"

#include <CLI/CLI.hpp>
#include <llvm/ADT/StringExtras.h>

namespace tenon::cli {
namespace {

/// A range alone would let NaN through.
CLI::Validator isNumber(bool (*accepts)(double), const std::string &rule) {
  return {[accepts, rule](const std::string &text) {
            double number = 0;
            return llvm::to_float(text, number) && accepts(number) ? "" : "'" + text + "' is not " + rule;
          },
          ""};
}

void addProbeSamples(CLI::App &command, TuneArguments &tune) {
  command.add_option("--probe-samples", tune.probeSamples, "On how many samples each layer is tried alone")
      ->check(CLI::Range(int64_t{1}, int64_t{INT32_MAX}).description(""))
      ->capture_default_str();
}

} // namespace

void addTuneFlags(CLI::App &command, TuneArguments &tune) {
  command.get_option("--seed")->description("For the split of the data");
  command.get_option("--calibration")->description("The ranges for int8; by default, found from the data");
  command.get_option("--tuning")->description("Also try each point of this file, from tenon tune or HPVM");
  command.add_option("--max-loss", tune.maxLoss, "The percentage points of top-1 that may be lost")
      ->type_name("POINTS")
      ->check(isNumber([](double points) { return points >= 0 && points <= 100; }, "a number from 0 to 100"))
      ->capture_default_str();
  command.add_option("--held-out", tune.heldOut, "The share of the data that only checks the result")
      ->check(isNumber([](double share) { return share > 0 && share < 1; }, "a fraction between 0 and 1"))
      ->capture_default_str();
  command.add_option("--knobs", tune.knobs, "What may be set; by default int8,bf16,perf,samp")
      ->delimiter(',')
      ->transform(CLI::IsMember({"fp32", "bf16", "fp16", "int8", "perf", "samp"}, CLI::ignore_case));
  command.add_option("--speed", tune.speed, "By the clock, or by HPVM's cost model")
      ->check(CLI::IsMember({"measured", "modelled"}))
      ->capture_default_str();
  command.add_option("--format", tune.format, "Of the file to write; hpvm allows only fp16, perf and samp")
      ->transform(CLI::IsMember({"tenon", "hpvm"}, CLI::ignore_case))
      ->capture_default_str();
  command
      .add_option("--plot", tune.plot,
                  "Where to draw the trials; by default, the output's name with .svg added")
      ->type_name("FILE.svg");
  command
      .add_option("--progress", tune.progress,
                  "Keeps the measurements, for resuming; by default, the output's name with .progress added")
      ->type_name("FILE");
  addProbeSamples(command, tune);
}

void addRankFlags(CLI::App &command, TuneArguments &tune) {
  command.add_flag("--rank", tune.rank, "Rank a classifier's layers by the accuracy that int8 costs them");
  addProbeSamples(command, tune);
}

} // namespace tenon::cli
