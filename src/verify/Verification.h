// What is to be checked, and how.
#pragma once

#include "support/Error.h"
#include "support/ModelValue.h"
#include "verify/Diagnosis.h"

#include <tenon/compiler.hpp>

namespace tenon {

class LanguageBinding;

/// Limits that the user gives in place of the derived ones.
struct GivenLimits {
  std::optional<double> absolute, relative;
};

struct Verification {
  enum class Judge : std::uint8_t { Reference, OnnxRuntime, Expected };

  /// An .onnx or .mlir file. Empty for an artefact that has only `expected` to judge it.
  std::string source;
  /// What was compiled from `source`. If empty, `source` is compiled with `options`.
  std::string artefact;
  /// Dimensions that `options.shapes` leaves open stay symbolic.
  CompileOptions options;
  /// 0 uses every CPU that the process may.
  int threads = 1;
  /// In graph order.
  std::vector<ModelValue> inputs;
  Judge judge = Judge::Reference;
  std::vector<ModelValue> expected;
  GivenLimits limits;
  /// Also run the IR after each pass when nothing has failed.
  bool alwaysCheckPasses = false;
  /// Fail if the CPU runs a layer that is within the limits of the NVDLA, or if a plug-in runs nothing.
  bool expectsOffload = false;
  /// Seconds after which a plug-in that has not finished compiling or running counts as hung.
  double timeout = 600;
  /// What runs the artefact for the outputs that are judged. Null for the C runtime.
  std::shared_ptr<const LanguageBinding> binding;
};

} // namespace tenon
