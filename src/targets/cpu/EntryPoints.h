// The functions that a compiled library exports, as runtime/cpu_abi.h lists them.
#pragma once

#include "targets/cpu/Schedule.h"

namespace tenon::cpu {

/// Returns the messages for the numbers that the entry point can fail with.
std::vector<std::string> emitEntryPoints(Code &code, const Schedule &schedule);

} // namespace tenon::cpu
