// Declares every command and option. Parsing a command line with `app` fills the other members.
#pragma once

#include "Commands.h"

#include <CLI/CLI.hpp>

namespace tenon::cli {

inline constexpr int maxThreads = 1024;
inline constexpr const char *compilingGroup = "Compiling";

class CommandLine {
public:
  CommandLine();

  CLI::App app{"Tenon compiles neural networks to fast code, and checks the result.", "tenon"};
  Arguments arguments;
  std::vector<std::string> shapes, pluginOptions;

private:
  // What several commands share, in SharedFlags.cpp.
  static CLI::Validator isAmount();
  CLI::App *addCommand(const std::string &name, decltype(Arguments::command) command, const std::string &job,
                       const std::string &example);
  void addGpuFlags(CLI::App *sub);
  CLI::App *addModelCommand(const std::string &name, decltype(Arguments::command) command,
                            const std::string &job, const std::string &example);
  void addInputs(CLI::App *sub);
  void addLimits(CLI::App *sub);
  void addReport(CLI::App *sub);
  void addScoring(CLI::App *sub);
  void addRangeMethod(CLI::App *sub);

  void addCompile();
  void addEmitHpvmFlags(CLI::App *sub);
  void addRun();
  void addVerify();
  void addBench();
  void addInspect();
  void addEval();
  void addCalibrate();
  void addTune();
  void addTest();
  void addFuzz();
  void addCc();
};

} // namespace tenon::cli
