// Looks for choices that break a property and shrinks them, with RapidCheck.
#pragma once

#include "verify/numerical/Choices.h"

#include <optional>

namespace tenon::numerical {

struct Verdict {
  enum class Kind : std::uint8_t {
    Passed,
    Failed,
    /// The model says nothing about the property.
    Discarded,
  };

  Kind kind = Kind::Passed;
  std::string reason;
  /// Of a failure: whether each step was within its bound, and whether a process crashed or hung.
  bool isRounding = false, lostProcess = false;
};

struct Search {
  /// Asks for every choice of one model.
  std::function<void(Choices &)> ask;
  /// Judges the model that a text of choices gives.
  std::function<Verdict(const std::string &)> judge;
  /// How many models must pass.
  int count = 1;
  uint64_t seed = 0;
  /// Shrinking stops this long after the first failure.
  double secondsToShrink = 45;
};

struct Counterexample {
  std::string choices, reason;
};

/// Gives nothing if the property holds. It is an error if models are discarded more than rarely.
Expected<std::optional<Counterexample>> findCounterexample(const Search &search);

} // namespace tenon::numerical
