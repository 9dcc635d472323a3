// Checks MLIR text before it is parsed. MLIR's parser and printer recurse, and write out an alias at each
// use.
#pragma once

#include "support/Error.h"

#include <string_view>

namespace tenon::tn {

/// Refuses text that nests too deeply or is too long, once each alias is replaced by what it stands for.
Error checkTextSize(std::string_view text);

} // namespace tenon::tn
