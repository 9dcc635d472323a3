// Transcendental functions. Those on float32 are polynomials within a few units in the last place, which
// stay in vector registers; those on float64 call the C library lane by lane.
#pragma once

#include "targets/cpu/code/Vec.h"

namespace tenon::cpu::math {

Vec exp(const Vec &x);
/// A quicker `exp` for float32 that is at most 88, or NaN. Results below 2^-126 may be zero.
Vec boundedExp(const Vec &x);
Vec log(const Vec &x);
Vec tanh(const Vec &x);
Vec sigmoid(const Vec &x);
Vec erf(const Vec &x);
Vec softplus(const Vec &x);
Vec sin(const Vec &x);
Vec cos(const Vec &x);
Vec tan(const Vec &x);
Vec sqrt(const Vec &x);
Vec floor(const Vec &x);
Vec ceil(const Vec &x);
/// Halves go to the even neighbour.
Vec round(const Vec &x);

/// Calls the C function `name`, or `name` + "f" for float32, on each lane.
Vec fromLibrary(llvm::StringRef name, llvm::ArrayRef<Vec> arguments);

} // namespace tenon::cpu::math
