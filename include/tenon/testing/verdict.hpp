// What a test found.
#pragma once

#include "tenon/testing/tensor.hpp"

#include <iosfwd>

namespace tenon::testing {

struct Element {
  Shape position;
  double actual = 0, expected = 0, allowed = 0;
  /// "[0, 3] is 1.5, expected 1.25 +- 0.0002".
  std::string text;
};

/// The verdict on one tensor, or on one rule that the test broke.
struct Check {
  /// The tensor's; empty if it concerns the whole test.
  std::string name;
  bool passed = false;
  std::string summary;
  /// In a training check, the step from 1.
  int step = 0;

  int64_t compared = 0, mismatches = 0;
  /// The one that uses most of its allowance.
  Element worst;
  /// The first few that differ.
  std::vector<Element> listed;
  /// Over the elements that are finite on both sides.
  double maxAbsoluteError = 0, rmsRelativeError = 0;
  /// Patterns that the errors fit, the likeliest first.
  std::vector<std::string> causes;
  /// In a training check: the parameter agrees, but fails because its starting values would agree too.
  bool provesNothing = false;
};

struct [[nodiscard]] Verdict {
  std::string subject;
  std::vector<Check> checks;
  std::vector<std::string> notes;
  /// Reasons to trust a pass less. The test frameworks show these even then.
  std::vector<std::string> warnings = {};

  /// A verdict with no check fails.
  bool passed() const;
  explicit operator bool() const { return passed(); }
  /// Null if it passed, or has no check.
  const Check *firstFailure() const;
  std::string text() const;

  /// Adds it to the page that the variable TENON_TESTING_REPORT names, if that is set.
  void publish() const;
  /// For a plain `main`: prints and publishes it, and returns 0 or 1.
  int report() const;
};

std::ostream &operator<<(std::ostream &stream, const Verdict &verdict);

/// Writes Tenon's HTML report. Throws if it cannot, and then leaves an older file whole.
void writeReport(const std::string &path, const std::vector<Verdict> &verdicts);

} // namespace tenon::testing
