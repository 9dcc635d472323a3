// One drawn model, compiled once and verified at each of its sizes.
#pragma once

#include "verify/Suite.h"
#include "verify/numerical/Families.h"
#include "verify/numerical/Search.h"

namespace tenon::numerical {

/// The model's cases, one for each set of input shapes. They have the first one's model.
std::vector<draft::Case> buildRuns(const Family &family, Variant variant, Choices &choices);

/// Whether the plug-in takes every node, which costs no compilation. It is true too if the question fails, so
/// that judging the model says why.
bool isWhollyTaken(const draft::Case &run, const SuiteOptions &options);

/// Runs in a process of its own, so that a crash or a hang is a verdict. If `savedAs` is not empty, each run
/// is first written to a folder whose name starts with it, with the interpreter's outputs.
Verdict judgeRuns(llvm::ArrayRef<draft::Case> runs, const SuiteOptions &options, const std::string &savedAs);

} // namespace tenon::numerical
