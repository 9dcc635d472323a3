// A named set of cases that judge a target. The runner filters, shards, isolates and reports them.
#pragma once

#include "verify/Tally.h"
#include "verify/Verification.h"

#include <functional>

namespace tenon {

/// The drawn models that may fail, as in "softmax/*:spread=100,size0>64".
struct ExcusedDraws {
  struct Condition {
    std::string parameter;
    char relation; ///< '=', '<' or '>'.
    std::string value;
  };

  /// A glob.
  std::string cases;
  std::vector<Condition> conditions;
  std::string reason;
};

/// What the command line says about how each case runs.
struct SuiteOptions {
  CompileOptions compile;
  int threads = 1;
  uint64_t seed = 0;
  /// All of a suite that is otherwise sampled.
  bool full = false;
  GivenLimits limits;
  /// Seconds for each case.
  double timeout = 120;
  /// The numerical suite's --replay and --save-cases.
  std::string replay, saveTo;
  /// May be null.
  std::shared_ptr<Tally> tally;
  /// Known failures of the numerical suite that name parameters.
  std::vector<ExcusedDraws> excused;
  /// Null for the C runtime.
  std::shared_ptr<const LanguageBinding> binding;
};

struct SuiteCase {
  /// Unique in its suite, and the same on every machine.
  std::string name;
  /// If not empty, the case is skipped, and this says why.
  std::string skip;
  /// If not empty, the case must fail, and this says why.
  std::string knownFailure;
  /// Called in a process of its own. The error's message is the reason for a failure.
  std::function<Error()> run;
  /// For a case that is run in several modes, which then share its name.
  std::string mode;
  /// The file or folder that it comes from, if any.
  std::string path;
  /// Left out unless the run is full or filtered.
  bool outsideSample = false;
  /// For a known failure that was listed under other limits than this run's.
  bool mayPass = false;

  /// "name (mode)", or the name alone.
  std::string label() const { return mode.empty() ? name : name + " (" + mode + ")"; }
};

} // namespace tenon
