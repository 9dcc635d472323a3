// The CPU target: generated kernels in a shared library, with packed weights and one arena.
#pragma once

#include "targets/Target.h"
#include "targets/cpu/machine/Machine.h"

namespace tenon::cpu {

/// At level 0 each operation is a kernel of its own, on plain layouts. Level 1 adds fusion, and level 2
/// the blocked layout.
struct CpuOptions {
  int level = 3;
  bool winograd = true;
  /// For every dense layer, or for those whose knobs ask for it.
  bool bf16 = false, bf16Knobs = false;
};

std::unique_ptr<Target> createCpuTarget(Machine machine, CpuOptions options);

} // namespace tenon::cpu
