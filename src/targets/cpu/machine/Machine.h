// The processor that code is generated for.
#pragma once

#include "support/Error.h"

#include <string>
#include <vector>

namespace tenon::cpu {

/// What the kernel generators know of a processor. They emit portable vector code, so any of these
/// runs on any instruction set; only the matching one is fast.
struct VectorUnit {
  std::string name;
  int64_t bytes;
  int64_t registers;
  /// The multiplications of 8-bit and of 16-bit integers that such a unit usually does in the time of one in
  /// float32.
  double byteRate, pairRate;

  int64_t lanes(int64_t elementBytes) const { return bytes / elementBytes; }

  /// "avx512", "avx2", "sse" or "neon".
  static Expected<VectorUnit> named(const std::string &name);
};

/// The bytes of one core's own data caches.
struct Caches {
  int64_t first = 32 << 10;
  int64_t second = 512 << 10;
};

struct Machine {
  std::string architecture; ///< "x86_64" or "aarch64".
  std::string tuning;       ///< LLVM's name of the CPU whose timings guide instruction choice.
  /// All that the code may use beyond the architecture's base, by LLVM's names.
  std::vector<std::string> features;
  VectorUnit vectors;
  Caches caches;
  bool multipliesBf16 = false;
  /// The feature that sums four products of bytes, or an empty name if the processor has none.
  std::string byteDotFeature;

  bool has(llvm::StringRef feature) const { return llvm::is_contained(features, feature); }
  /// The feature that multiplies pairs of bfloat16, or an empty name if the processor has none.
  std::string bf16Feature() const;

  /// "native", "x86-64-v3", "armv8-a", or one of LLVM's CPU names such as "znver4" or "neoverse-n1".
  static Expected<Machine> named(const std::string &name);
};

/// This machine's processor, as its maker names it.
std::string hostProcessorName();

} // namespace tenon::cpu
