#include "ir/Compact.h"

#include <future>

namespace tenon::tn {
namespace {

constexpr int64_t cachedOperations = 8192;

bool fitsInCache(mlir::ModuleOp module) {
  int64_t count = 0;
  const auto visit = [&](mlir::Operation *) {
    return ++count > cachedOperations ? mlir::WalkResult::interrupt() : mlir::WalkResult::advance();
  };
  return !module.walk(visit).wasInterrupted();
}

} // namespace

void compact(mlir::OwningOpRef<mlir::ModuleOp> &module) {
  // glibc gives another thread another arena. In this one the copy would fill holes that are far apart.
  if (!fitsInCache(*module))
    module = std::async(std::launch::async | std::launch::deferred, [&] { return module->clone(); }).get();
}

} // namespace tenon::tn
