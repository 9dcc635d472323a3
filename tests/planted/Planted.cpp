#include "support/Planted.h"

#include "ir/Model.h"
#include "runtime/pool.h"

#include <cstdlib>

namespace tenon {
namespace {

/// The fault's name, and the node if there is one.
const std::pair<llvm::StringRef, llvm::StringRef> &chosen() {
  static const auto parts = llvm::StringRef(std::getenv("TENON_FAULT")).split('@');
  return parts;
}

} // namespace

bool isAimedAt(mlir::Operation *op) {
  return op && !chosen().second.empty() && llvm::is_contained(tn::sourceNodes(op->getLoc()), chosen().second);
}

bool planted(const char *fault, mlir::Operation *op) {
  return chosen().first == fault && (!op || chosen().second.empty() || isAimedAt(op));
}

} // namespace tenon

// The runtime includes nothing from the compiler, so its one site is put in by the linker's --wrap.
extern "C" {
void runPool(tenon_pool *pool, const tenon_loop *loop) __asm__("__real_tenon_pool_run");
void runPoolWithFaults(tenon_pool *pool, const tenon_loop *loop) __asm__("__wrap_tenon_pool_run");

void runPoolWithFaults(tenon_pool *pool, const tenon_loop *loop) {
  tenon_loop changed = *loop;
  if (tenon::planted("shared-scratch"))
    changed.scratch_stride = 0;
  runPool(pool, &changed);
}
}
