// Looks at each part of the compiler in turn for the cause of a wrong answer.
#pragma once

#include "verify/Judge.h"
#include "verify/localise/Stepping.h"

namespace tenon::localise {

/// What is known before the search.
struct Evidence {
  const Verification &verification;
  /// Those that the artefact was compiled with.
  CompileOptions options;
  std::vector<Tensor> inputs;
  /// How the outputs are judged.
  OutputLimits limits;
  /// The artefact's outputs, and the judge's. Either is empty if that run failed or was not made.
  std::vector<ModelValue> actual, expected;
  /// Nothing for the reference target, and for an artefact that cannot be stepped.
  std::optional<SteppedRun> stepped;
  /// Whether the source, after its passes, is another graph than the artefact's.
  bool foreignArtefact = false;
};

/// The model as imported with its inputs' shapes, which is what the reference judge runs.
Expected<Graph> importForInputs(const Verification &verification);

/// Its outputs by the interpreter, in memory of their own. `inputs` are parts.
Expected<std::vector<ModelValue>> interpret(const Graph &graph, llvm::ArrayRef<Tensor> inputs);

/// Fills in the passes, the cause and the notes. A fault fails the diagnosis, even if the outputs agree.
Error findCause(const Evidence &evidence, Diagnosis &diagnosis);

} // namespace tenon::localise
