// The CPU target: generated kernels in a shared library, with packed weights and one arena.
#pragma once

#include "targets/Target.h"
#include "targets/cpu/Machine.h"

namespace tenon::cpu {

/// At level 0 each operation is a kernel of its own, on plain layouts. Level 1 adds fusion, and level 2
/// the blocked layout.
std::unique_ptr<Target> createCpuTarget(Machine machine, int optimisationLevel);

} // namespace tenon::cpu
