// What checking a model finds: whether it is right, and if not, where it first goes wrong.
#pragma once

#include "compare/Compare.h"
#include "driver/Placement.h"

#include <optional>
#include <string>
#include <vector>

namespace tenon {

/// Where a wrong answer starts.
struct Cause {
  enum class Part : std::uint8_t {
    Importer,
    Pass,
    Kernel,
    /// A buffer changed between the step that wrote it and a step that reads it.
    Planner,
    /// Tenon agrees with its interpreter at every step, and the judge with neither.
    Outside,
    /// A plug-in gives a wrong result, fails, crashes or hangs.
    Plugin,
  };
  enum class Kind : std::uint8_t {
    Fault,
    /// A fault that comes and goes with the number of threads, or from run to run.
    Race,
    /// Each step is within its bound, but the differences grew past the end-to-end limit.
    Rounding,
  };

  Part part;
  Kind kind;
  /// The ONNX operator, the pass, the kernel generator or a plug-in's operation: "Gemm", "tn-fuse",
  /// "product", "max_pool".
  std::string name;
  /// The labels of the source nodes.
  std::vector<std::string> nodes;
  /// The schedule's step, for a kernel or the planner.
  std::optional<int64_t> step;
  /// The tensor that is first wrong, and its elements.
  std::string tensor;
  compare::Comparison comparison;
  /// A sentence or two for a person, which says where the wrong elements lie.
  std::string explanation;
};

/// In lower case: "kernel", "race".
const char *nameOf(Cause::Part part);
const char *nameOf(Cause::Kind kind);

/// A few lines for a person: the part, the nodes, the elements, and whether it is rounding.
std::string describe(const Cause &cause);

/// One step of the schedule, judged on the inputs that it really had.
struct StepCheck {
  std::vector<std::string> nodes, operations;
  std::string generator, resultType;
  /// The steps whose results it reads.
  std::vector<int64_t> after;
  bool passed = true;
  /// Of the element that comes closest to its bound, or exceeds it most: above 1 is a failure.
  double shareOfBound = 0;
  double maxAbsoluteError = 0;
  /// The RMS error against the interpreter's own run up to here, over the RMS of the values.
  double accumulatedError = 0;
  double seconds = 0;
  /// How often it ran: not at all in a branch that is not taken, and many times in a loop.
  int64_t runs = 0;
};

struct PassCheck {
  std::string name;
  bool passed = true;
  /// Of the value that the pass changes most, against the same value before it.
  double rmsRelativeError = 0;
};

struct Diagnosis {
  bool passed = false;
  /// Why not.
  std::string reason;
  std::vector<std::string> outputNames;
  std::vector<compare::Comparison> outputs;
  /// For an approximated model: how far each output is from the exact model's. It decides nothing.
  std::vector<compare::Comparison> fromExact;
  std::vector<PassCheck> passes;
  std::vector<StepCheck> steps;
  /// There is one whenever the check fails and the source model is at hand.
  std::optional<Cause> cause;
  /// For a model that was compiled for an accelerator.
  std::optional<Placement> placement;
  /// For a plug-in: what its results were judged by.
  std::optional<compare::Tolerance> pluginTolerance;
  /// What could not be checked, and why.
  std::vector<std::string> notes;

  /// That on the outputs, which have these names.
  void takeVerdict(const compare::SetComparison &verdict, const std::vector<std::string> &names);
};

} // namespace tenon
