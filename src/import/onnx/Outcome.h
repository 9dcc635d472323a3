// The values that a node or graph gives, which may still hang on a condition.
//
// Ranks are static, so branches that give different ranks cannot be joined. They stay open as a fork, what
// follows is built once in each, and they are joined when their values agree.
#pragma once

#include "import/onnx/Operand.h"

namespace tenon::onnx {

class Outcome {
public:
  Outcome() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Outcome(Operands values) : values(std::move(values)) {}
  Outcome(Operand value) : values{std::move(value)} {}
  // NOLINTEND(google-explicit-constructor)

  /// A fork on a scalar bool. A side that fails on bad input fails only the runs that take it.
  static Expected<Outcome> fork(Emitter &emit, Value condition,
                                llvm::function_ref<Expected<Outcome>(bool)> side);

  /// Replaces the values at each open end by what `next` builds there from them.
  Error extend(Emitter &emit, llvm::function_ref<Expected<Outcome>(Operands)> next);
  size_t openEnds() const;

  bool canJoin() const;
  Expected<Operands> join(Emitter &emit);

private:
  void collectEnds(std::vector<const Operands *> &ends) const;
  std::optional<Forms> joinedForms() const;
  Expected<Emitter::Values> joinAs(Emitter &emit, const Forms &forms);
  /// Runs `body` in the draft of each side that has not failed. Fails once both have.
  Error forEachSide(Emitter &emit, llvm::function_ref<Error(size_t side)> body);

  Operands values;
  // For a fork, the side for true is the first.
  Value condition;
  std::vector<Emitter::Draft> drafts;
  std::vector<Outcome> sides;
};

} // namespace tenon::onnx
