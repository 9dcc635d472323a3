// One check of a model in a process of its own, and what became of it.
#pragma once

#include "draft/Draft.h"
#include "verify/Verification.h"

namespace tenon::reducer {

struct Symptom {
  enum class Kind : std::uint8_t {
    Passed,
    /// The model is not valid, or the judge cannot run it.
    Refused,
    WrongAnswer,
    /// An internal error, a crash or a hang.
    Breakdown,
  };

  Kind kind = Kind::Passed;
  std::string message;
  std::optional<Cause> cause;

  bool isFailure() const { return kind == Kind::WrongAnswer || kind == Kind::Breakdown; }
  /// The nodes that any case with this symptom must have one of; none if the fault may move.
  llvm::ArrayRef<std::string> blamedNodes() const;
  /// Whether `other` is this failure in another model.
  bool recursAs(const Symptom &other) const;
};

Expected<Symptom> runTrial(const Verification &verification, double seconds);

/// The same, with the case in place of the verification's model and inputs.
Expected<Symptom> runTrial(const draft::Case &subject, Verification verification, double seconds);

} // namespace tenon::reducer
