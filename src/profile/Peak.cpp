#include "profile/Peak.h"

#include "profile/MultiplyAdd.h"
#include "profile/Timing.h"
#include "runtime/pool.h"

#include <llvm/ADT/ScopeExit.h>

namespace tenon::profile {
namespace {

/// A round takes a millisecond or two: long beside waking the threads, and short beside a time slice.
constexpr int64_t tasksPerThread = 64, tripsPerTask = 8192;
constexpr double measuringSeconds = 0.1;
constexpr size_t minRounds = 5;

void runTasks(const void *loop, int64_t begin, int64_t end, void * /*scratch*/) {
  static_cast<const MultiplyAddLoop *>(loop)->run((end - begin) * tripsPerTask);
}

} // namespace

Expected<Peak> measurePeak(int threads) {
  tenon_pool *pool = nullptr;
  if (tenon_error *error = tenon_pool_create(threads, &pool)) {
    const llvm::scope_exit releaseError([&] { tenon_error_release(error); });
    return badInput("cannot measure the peak: {}", tenon_error_message(error));
  }
  const llvm::scope_exit releasePool([&] { tenon_pool_release(pool); });

  const MultiplyAddLoop widest = widestMultiplyAddLoop();
  const tenon_loop loop{runTasks, &widest, threads * tasksPerThread, nullptr, 0};
  auto round = [&] {
    tenon_pool_run(pool, &loop);
    return Error::success();
  };
  const std::vector<double> times = TENON_TRY(timeRuns(round, measuringSeconds, minRounds));
  const auto operations = static_cast<double>(loop.count * tripsPerTask * widest.operationsPerTrip);
  return Peak{gigaflopsOf(operations, times.front()), widest.instructions};
}

} // namespace tenon::profile
