// Copying and printing JSON recurse, and so does LLVM's parser, so text from a file is measured first.
#pragma once

#include "support/Error.h"

#include <string_view>

namespace tenon {

/// Refuses lists and objects that nest far deeper than any that Tenon writes. `what` starts the message.
inline Error checkJsonDepth(std::string_view text, std::string_view what) {
  constexpr int limit = 64;
  int depth = 0;
  bool inText = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    if (inText && next == '\\')
      ++at;
    else if (next == '"')
      inText = !inText;
    else if (!inText && (next == ']' || next == '}') && depth > 0)
      --depth;
    else if (!inText && (next == '[' || next == '{') && ++depth > limit)
      return badInput("{} is nested more than {} deep, so it is damaged", what, limit);
  }
  return Error::success();
}

} // namespace tenon
