// The first line of a stored .mlir file, in either of Tenon's dialects. It is a comment, so that it can be
// checked before the parser meets an operation that it does not know.
#pragma once

#include "support/Versions.h"

namespace tenon {

inline constexpr uint64_t irVersion = 1;
inline constexpr Heading irHeading{"the IR", "// tenon-ir ", irVersion};

} // namespace tenon
