// The cases that are expected to fail. Each line of the file has a case, its modes and the reason:
//
//   # A comment.
//   test_string_concat  all               String tensors are not supported.
//   test_example        dynamic,constant  ...
//   softmax/*:spread=100  all             Only the drawn models with these parameters may fail.
#pragma once

#include "verify/suites/TestCase.h"

namespace tenon {

struct KnownFailures {
  /// Reasons, by case and mode.
  std::map<std::pair<std::string, TestMode>, std::string> cases;
  std::vector<ExcusedDraws> draws;
};

Expected<KnownFailures> readKnownFailures(const std::string &path);

} // namespace tenon
