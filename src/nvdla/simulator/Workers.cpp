#include "nvdla/simulator/Workers.h"

#include "runtime/pool.h"

#include <atomic>
#include <exception>

namespace tenon::nvdla {
namespace {

struct Job {
  const void *body;
  void (*call)(const void *, size_t);
  /// The first exception, such as `bad_alloc`, which must not pass through the pool.
  mutable std::atomic_flag hasFailed;
  mutable std::exception_ptr failure;
};

void runTasks(const void *arguments, int64_t begin, int64_t end, void *scratch) {
  const Job &job = *static_cast<const Job *>(arguments);
  try {
    for (int64_t index = begin; index < end; ++index)
      job.call(job.body, index);
  } catch (...) {
    if (!job.hasFailed.test_and_set())
      job.failure = std::current_exception();
  }
}

} // namespace

struct Workers::Shared {
  /// Null if the system refused the threads. The caller then does all the work, with the same results.
  tenon_pool *pool = nullptr;
};

Workers::Workers(unsigned threads) : shared(std::make_unique<Shared>()) {
  if (threads > 1)
    tenon_error_release(tenon_pool_create(static_cast<int>(threads), &shared->pool));
}

Workers::~Workers() { tenon_pool_release(shared->pool); }

void Workers::run(size_t count, uint64_t cost, const void *body, void (*call)(const void *, size_t)) {
  constexpr uint64_t costOfWaking = 100'000;
  if (!shared->pool || cost < costOfWaking) {
    for (size_t index = 0; index < count; ++index)
      call(body, index);
    return;
  }
  const Job job{body, call};
  char noScratch = 0;
  const tenon_loop loop{runTasks, &job, static_cast<int64_t>(count), &noScratch, 0};
  tenon_pool_run(shared->pool, &loop);
  if (job.failure)
    std::rethrow_exception(job.failure);
}

bool hasWideVectors() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

} // namespace tenon::nvdla
