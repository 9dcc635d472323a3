// The generators for operations whose result elements depend on one another. Each is alone in its kernel.
#pragma once

#include "targets/cpu/kernels/Kernel.h"

namespace tenon::cpu {

void generateScatter(Kernel &kernel, tn::ScatterOp op);
void generateCumulate(Kernel &kernel, tn::CumulateOp op);
void generateArgSort(Kernel &kernel, tn::ArgSortOp op);

} // namespace tenon::cpu
