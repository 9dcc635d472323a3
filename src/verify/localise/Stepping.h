// Judges each kernel of an artefact on the operands that it really had.
//
// The interpreter walks the graph that the artefact was compiled from, which gives it the control flow and
// the symbols' values. At each `tn.fused` operation it lets the artefact take one step, checks the step's
// buffers, and goes on with a copy of the artefact's result in place of its own.
#pragma once

#include "artefact/LoadedArtefact.h"
#include "verify/Verification.h"
#include "verify/localise/Bounded.h"

namespace tenon {
class Graph;
}

namespace tenon::localise {

/// One execution of a step.
struct Event {
  int64_t step;
  /// Of the result.
  uintptr_t address;
  size_t bytes;
  uint64_t hash;
};

uint64_t hashOf(const void *memory, size_t bytes);

/// A result that an event gave in another run.
struct Deviation {
  size_t event;
  std::vector<std::byte> result;
};

struct SteppedRun {
  std::vector<StepCheck> steps;
  std::vector<Event> events;
  /// Empty if the run did not reach its end.
  std::vector<Tensor> outputs;
  std::optional<Cause> fault;
  /// For a kernel's fault: when it came, and what the result should have been.
  size_t faultyEvent = 0;
  Bounded rightResult;
  /// The step where the run leaves the interpreter's own by more than the limit, or else by most.
  std::optional<Cause> drift;
};

/// `artefact` has not run yet. With `deviation`, its result is judged in place of that event's.
Expected<SteppedRun> stepThrough(LoadedArtefact &artefact, const Graph &compiled,
                                 llvm::ArrayRef<Tensor> inputs, const GivenLimits &limits,
                                 const Deviation *deviation = nullptr);

} // namespace tenon::localise
