// Emits independent pieces of code with their instructions in turn. Nothing reorders instructions later, and
// a processor looks too few of them ahead to overlap long chains, such as polynomials, by itself.
#pragma once

#include "targets/cpu/code/Code.h"

namespace tenon::cpu {

/// No piece may use a value that another computes, or memory that another writes.
void interleave(Code &code, int64_t pieces, llvm::function_ref<void(int64_t)> emitPiece);

} // namespace tenon::cpu
