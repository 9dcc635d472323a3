// Picks the generator for each fused operation. Layers that repeat share one kernel.
#pragma once

#include "targets/cpu/kernels/Kernel.h"

namespace tenon::cpu {

class KernelCache {
public:
  explicit KernelCache(Code &code) : code(code) {}

  /// The result lives as long as the cache.
  Expected<const KernelInfo *> kernelFor(tn::FusedOp op);
  /// One that does nothing, for an operation whose result is already in place.
  const KernelInfo *idleKernel(tn::FusedOp op);

private:
  Code &code;
  std::map<std::vector<uintptr_t>, KernelInfo> kernels;
};

/// Why no generator takes this convolution's layouts, if none does.
std::optional<std::string> unsupportedLayout(tn::ConvOp conv, const VectorUnit &unit);

} // namespace tenon::cpu
