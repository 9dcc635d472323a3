// The versions of stored formats. docs/compatibility.md lists the formats, and says how to change one.
#pragma once

#include "support/Error.h"

#include <llvm/ADT/StringRef.h>

namespace tenon {

/// Refuses a version that only a later release knows. `what` names the stored thing, as in "the table".
inline Error checkVersion(std::string_view what, uint64_t found, uint64_t newest,
                          std::string_view advice = "use a newer Tenon") {
  if (found <= newest)
    return Error::success();
  return badInput("{} has version {}, and this Tenon reads up to version {}; {}", what, found, newest,
                  advice);
}

/// A format whose text starts with `prefix` and then its version. Text that does not is of version 1.
struct Heading {
  std::string_view what, prefix;
  uint64_t version;

  std::string line() const { return fmt::format("{}{}\n", prefix, version); }

  Error check(llvm::StringRef text, std::string_view advice = "use a newer Tenon") const {
    uint64_t found = 1;
    text.consume_front("\xef\xbb\xbf");
    text = text.ltrim();
    if (text.consume_front(prefix) && text.ltrim(" \t").consumeInteger(10, found))
      found = 1;
    return checkVersion(what, found, version, advice);
  }
};

} // namespace tenon
