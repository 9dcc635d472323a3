// Conversion between element types, as `tn.cast` defines it.
#pragma once

#include "targets/cpu/code/Vec.h"

namespace tenon::cpu {

/// `value` as a vector of `type`'s elements, which decides its signedness.
Vec typed(Code &code, Value value, ElementType type);
Vec cast(const Vec &x, ElementType from, ElementType to, bool saturate = false);
/// Float32 to 8 bits: `cast(round(x) + zeroPoint)`, in fewer instructions.
Vec quantise(const Vec &x, int64_t zeroPoint, ElementType to);
/// A condition as a vector of bools.
Vec toBools(Code &code, const Bool &condition, int64_t lanes);

/// The ends of a type's range; infinities for floats.
Vec lowestOf(Code &code, ElementType type, int64_t lanes);
Vec highestOf(Code &code, ElementType type, int64_t lanes);

} // namespace tenon::cpu
