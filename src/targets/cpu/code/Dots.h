// Exact dot products of small integers, a few to each 32-bit lane.
//
// x86's instruction for pairs of bytes saturates, so it is never used: without VNNI, bytes are widened to 16
// bits first.
#pragma once

#include "targets/cpu/code/Vec.h"

namespace tenon::cpu {

/// What each lane of the two factors holds. The right factor is always signed.
enum class DotForm : std::uint8_t { Pairs, UnsignedBytes, SignedBytes };

inline int64_t depthOf(DotForm form) { return form == DotForm::Pairs ? 2 : 4; }

/// The form that is fastest for factors of 8 bits.
DotForm byteFormOf(const Machine &machine);

/// All three vectors have int32 lanes.
Vec addDots(DotForm form, const Vec &left, const Vec &right, const Vec &sums);

} // namespace tenon::cpu
