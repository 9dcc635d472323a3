// Between float32 and the floats of 8 bits or fewer, which are held as vectors of bytes.
#pragma once

#include "targets/cpu/code/Vec.h"

namespace tenon::cpu {

Vec fromSmallFloat(const Vec &bytes, ElementType type);
/// Rounds and treats overflow as `tn.cast` does.
Vec toSmallFloat(const Vec &x, ElementType type, bool saturate);

} // namespace tenon::cpu
