// Turns launched graphs into loops and calls of the runtime (hpvm/runtime/abi.h).
//
// A grid becomes a sweep: a loop over its instances that threads share. Grids that are nested with nothing
// between them become one sweep. A leaf's rows, along x, are shaped for LLVM's loop vectoriser.
#pragma once

#include "hpvm/lower/Node.h"

namespace tenon::hpvm {

class Offload;

struct LoweringOptions {
  /// Without it, each instance is a call of its leaf.
  bool optimises = true;
  /// Null if all runs on the CPU. It must have copied what it needs from `code`.
  Offload *offload = nullptr;
};

/// Afterwards `code` has no HPVM call. Calls that track memory are dropped, unless a device has replaced
/// them.
Error lowerLaunches(llvm::Module &code, llvm::ArrayRef<Launch> launches, const LoweringOptions &options);

} // namespace tenon::hpvm
