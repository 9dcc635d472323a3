// Checks one drawn graph in this process.
#pragma once

#include "verify/fuzz/Campaign.h"
#include "verify/fuzz/Generator.h"

namespace tenon::fuzz {

struct Verdict {
  enum class Kind : std::uint8_t { Passed, Rounding, Unjudged, Finding };

  Kind kind = Kind::Passed;
  /// What findings with one cause have in common.
  std::string group;
  std::string message;
};

/// `path` holds the drawn model.
Verification verificationOf(const Drawn &drawn, const std::string &path, const Settings &settings);
Expected<Verdict> check(const Drawn &drawn, const Settings &settings);

/// For a graph that ended in an error, a crash or a hang. Its group is the message without names and numbers.
Verdict breakdown(std::string_view message);
Verdict breakdown(Error error);

} // namespace tenon::fuzz
