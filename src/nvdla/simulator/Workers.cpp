#include "nvdla/simulator/Workers.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace tenon::nvdla {

struct Workers::Shared {
  std::vector<std::thread> threads;
  std::mutex mutex;
  std::condition_variable started, finished;
  uint64_t job = 0; ///< Counts up.
  size_t busy = 0;
  bool stopping = false;

  const void *body = nullptr;
  void (*call)(const void *, size_t) = nullptr;
  size_t count = 0, chunk = 1;
  std::atomic<size_t> next = 0;

  void work() {
    for (size_t first = next.fetch_add(chunk); first < count; first = next.fetch_add(chunk))
      for (size_t index = first; index < std::min(first + chunk, count); ++index)
        call(body, index);
  }

  void serve() {
    std::unique_lock lock(mutex);
    for (uint64_t seen = 0;; seen = job) {
      started.wait(lock, [&] { return stopping || job != seen; });
      if (stopping)
        return;
      lock.unlock();
      work();
      lock.lock();
      if (--busy == 0)
        finished.notify_one();
    }
  }
};

Workers::Workers(unsigned threads) : shared(std::make_unique<Shared>()) {
  for (unsigned i = 1; i < threads; ++i)
    shared->threads.emplace_back(&Shared::serve, shared.get());
}

Workers::~Workers() {
  {
    const std::scoped_lock lock(shared->mutex);
    shared->stopping = true;
  }
  shared->started.notify_all();
  for (std::thread &thread : shared->threads)
    thread.join();
}

void Workers::run(size_t count, uint64_t cost, const void *body, void (*call)(const void *, size_t)) {
  constexpr uint64_t costOfWaking = 100'000;
  Shared &s = *shared;
  if (s.threads.empty() || count < 2 || cost < costOfWaking) {
    for (size_t index = 0; index < count; ++index)
      call(body, index);
    return;
  }
  std::unique_lock lock(s.mutex);
  s.body = body;
  s.call = call;
  s.count = count;
  s.chunk = std::max<size_t>(1, count / (8 * (s.threads.size() + 1)));
  s.next = 0;
  s.busy = s.threads.size();
  ++s.job;
  lock.unlock();
  s.started.notify_all();
  s.work();
  lock.lock();
  s.finished.wait(lock, [&] { return s.busy == 0; });
}

bool hasWideVectors() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

} // namespace tenon::nvdla
