// The floats of 8 bits or fewer, between their bit patterns and numbers.
#pragma once

#include "support/ElementType.h"

namespace tenon {

inline bool isSmallFloat(ElementType type) { return isFloat(type) && isStorageOnly(type); }

double decodeSmallFloat(ElementType type, uint8_t bits);

/// Rounds to nearest even. A value beyond the range becomes the nearest number with `saturate`, and
/// otherwise infinity or, if the type has none, NaN.
///
/// The 4-bit float has neither: it always saturates, and NaN gives -0. E8M0 holds only powers of two, so it
/// ignores the sign, rounds ties up, and counts zero as beyond its range.
uint8_t encodeSmallFloat(ElementType type, double value, bool saturate = false);

} // namespace tenon
