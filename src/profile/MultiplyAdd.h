// A loop of independent float32 multiply-adds that touches no memory, and so runs at a core's peak.
#pragma once

#include <cstdint>

namespace tenon::profile {

struct MultiplyAddLoop {
  /// "avx512", "avx2", "avx", "sse", "sve" or "neon".
  const char *instructions;
  /// A multiply-add counts as two.
  int64_t operationsPerTrip;
  /// `trips` is positive. The result has no meaning.
  float (*run)(int64_t trips);
};

/// In the widest vectors that this CPU has.
MultiplyAddLoop widestMultiplyAddLoop();

} // namespace tenon::profile
