// The cases that are expected to fail. Each line of the file has a case, its modes and the reason:
//
//   # A comment.
//   test_string_concat  all               String tensors are not supported.
//   test_example        dynamic,constant  ...
#pragma once

#include "verify/TestCase.h"

namespace tenon {

/// Reasons, by case and mode.
using KnownFailures = std::map<std::pair<std::string, TestMode>, std::string>;

Expected<KnownFailures> readKnownFailures(const std::string &path);

} // namespace tenon
