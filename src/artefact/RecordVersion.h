// The version of the compiler's record in an artefact or a loadable. The runtime does not read that record.
#pragma once

#include "support/Versions.h"

namespace tenon {

inline constexpr uint64_t recordVersion = 1;
/// The version is the first key in every release, so a load need not parse the record to find it.
inline constexpr Heading recordHeading{"the record of its compilation", R"({"version":)", recordVersion};

} // namespace tenon
