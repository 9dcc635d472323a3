// Times work by repeating it.
#pragma once

#include "support/Error.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <chrono>
#include <vector>

namespace tenon::profile {

using Clock = std::chrono::steady_clock;

/// The fewest that have a median.
constexpr size_t minRuns = 3;

inline double milliseconds(std::chrono::duration<double> duration) { return duration.count() * 1e3; }
inline double gigaflopsOf(double operations, double milliseconds) { return operations / milliseconds / 1e6; }

/// Of sorted values; 0 if there are none.
double quantile(const std::vector<double> &values, double fraction);

/// The sorted times, in milliseconds, of as many runs as fit in `seconds`.
Expected<std::vector<double>> timeRuns(llvm::function_ref<Error()> run, double seconds, size_t atLeast);

} // namespace tenon::profile
