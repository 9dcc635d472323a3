#pragma once

#include "fuzz/Format.h"

#include <gmock/gmock.h>

#include <cstdlib>

namespace tenon::parsers {

inline bool isFullRun() { return llvm::StringRef(std::getenv("TENON_TEST_FULL")) == "1"; }

/// "read", or the error, as "exit 2: ..." or "exit 3: ...".
inline std::string outcomeOf(Error error) {
  if (!error)
    return "read";
  const Failure failure = takeFailure(std::move(error));
  return fmt::format("exit {}: {}", failure.blame == Blame::Input ? 2 : 3, failure.message);
}

inline auto isRefusedWith(const std::string &words) {
  return testing::AllOf(testing::StartsWith("exit 2"), testing::HasSubstr(words));
}

} // namespace tenon::parsers
