#define _GNU_SOURCE
#include "runtime/pool.h"

#include "runtime/cpu_count.h"
#include "runtime/error.h"
#include "runtime/forking.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
  /* Two cache lines, since CPUs fetch them in pairs. */
  SEPARATION = 128,
  UNITS_PER_THREAD = 32,
  /* A worker stays awake across the serial gaps within a run. The caller spins for longer, because the
   * time that it takes to wake adds to the run's. */
  WORKER_SPIN_NS = 200000,
  CALLER_SPIN_NS = 2000000,
  /* A spinning thread may be keeping the one that it waits for off its CPU. */
  YIELD_INTERVAL_NS = 10000,
  SPINS_PER_CLOCK_READ = 32,
};

/* A number that threads can wait on. */
typedef struct watched {
  alignas(SEPARATION) _Atomic uint32_t value;
  _Atomic uint32_t sleepers;
} watched;

typedef struct unit_range {
  uint32_t begin, end;
} unit_range;

typedef struct member {
  /* The units that nobody has taken, as a packed `unit_range`. */
  alignas(SEPARATION) _Atomic uint64_t share;
  tenon_pool *pool;
  pthread_t thread;
} member;

struct tenon_pool {
  int threads;
  int workers_started;
  unsigned forks_seen;
  bool oversubscribed;
  atomic_bool stopping;
  /* A thread reads these only while it holds unfinished units, which keeps the loop from ending. */
  alignas(SEPARATION) tenon_loop loop;
  uint32_t unit_count;
  uint64_t float_mode;
  watched loops_started;
  watched units_unfinished;
  member members[];
};

static int64_t now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* A thread's float mode is how it rounds, and whether it flushes denormals. */
#if defined(__x86_64__)
static void relax(void) { __asm__ volatile("pause"); }

static uint64_t float_mode(void) {
  enum { EXCEPTION_FLAGS = 0x3f };
  uint32_t status = 0;
  __asm__ volatile("stmxcsr %0" : "=m"(status));
  return status & ~(uint32_t)EXCEPTION_FLAGS;
}

static void set_float_mode(uint64_t mode) {
  const uint32_t status = (uint32_t)mode;
  __asm__ volatile("ldmxcsr %0" : : "m"(status) : "memory");
}
#else
static void relax(void) { __asm__ volatile("isb"); }

static uint64_t float_mode(void) {
  uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

static void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#endif

static bool changes_soon(watched *number, uint32_t old) {
  for (int spin = 0; spin < SPINS_PER_CLOCK_READ; ++spin) {
    if (atomic_load_explicit(&number->value, memory_order_relaxed) != old)
      return true;
    relax();
  }
  return false;
}

static void await_change(const tenon_pool *pool, watched *number, uint32_t old, int64_t spin_ns) {
  if (changes_soon(number, old))
    return;
  int64_t start = now_ns(), last_yield = start;
  for (int64_t now = start; now - start < spin_ns; now = now_ns()) {
    if (pool->oversubscribed || now - last_yield >= YIELD_INTERVAL_NS) {
      sched_yield();
      last_yield = now;
    }
    if (changes_soon(number, old))
      return;
  }
  /* Either the changer sees this sleeper, or this thread sees the change: all four accesses are ordered. */
  atomic_fetch_add(&number->sleepers, 1);
  while (atomic_load(&number->value) == old)
    syscall(SYS_futex, &number->value, FUTEX_WAIT_PRIVATE, old, NULL, NULL, 0);
  atomic_fetch_sub(&number->sleepers, 1);
}

static void add_and_wake(watched *number, int32_t change) {
  atomic_fetch_add(&number->value, (uint32_t)change);
  if (atomic_load(&number->sleepers) != 0)
    syscall(SYS_futex, &number->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static uint64_t pack(uint32_t begin, uint32_t end) { return (uint64_t)begin << 32 | end; }

/* A late thread may take units of a newer loop than the one that woke it, which is just as good. */
static bool take_half(member *owner, bool from_front, unit_range *taken) {
  uint64_t share = atomic_load_explicit(&owner->share, memory_order_relaxed), rest = 0;
  do {
    uint32_t begin = (uint32_t)(share >> 32), end = (uint32_t)share;
    if (begin == end)
      return false;
    uint32_t half = (end - begin + 1) / 2;
    *taken = from_front ? (unit_range){begin, begin + half} : (unit_range){end - half, end};
    rest = from_front ? pack(taken->end, end) : pack(begin, taken->begin);
  } while (!atomic_compare_exchange_weak_explicit(&owner->share, &share, rest, memory_order_acquire,
                                                  memory_order_relaxed));
  return true;
}

/* count * unit / units, without overflow. */
static int64_t first_task(const tenon_pool *pool, uint32_t unit) {
  int64_t count = pool->loop.count, units = pool->unit_count;
  return count / units * unit + count % units * unit / units;
}

static void work(tenon_pool *pool, int self) {
  const tenon_loop *loop = &pool->loop;
  int32_t finished = 0;
  for (int distance = 0; distance < pool->threads; ++distance) {
    member *owner = &pool->members[(self + distance) % pool->threads];
    for (unit_range units; take_half(owner, distance == 0, &units);
         finished += (int32_t)(units.end - units.begin)) {
      /* Otherwise a result would depend on which thread took the task. */
      if (self != 0 && finished == 0 && float_mode() != pool->float_mode)
        set_float_mode(pool->float_mode);
      loop->kernel(loop->arguments, first_task(pool, units.begin), first_task(pool, units.end),
                   loop->scratch + (size_t)self * loop->scratch_stride);
    }
  }
  if (finished != 0)
    add_and_wake(&pool->units_unfinished, -finished);
}

static void *serve(void *argument) {
  member *self = argument;
  tenon_pool *pool = self->pool;
  for (;;) {
    uint32_t seen = atomic_load(&pool->loops_started.value);
    if (atomic_load(&pool->stopping))
      return NULL;
    work(pool, (int)(self - pool->members));
    await_change(pool, &pool->loops_started, seen, WORKER_SPIN_NS);
  }
}

static void publish(tenon_pool *pool, const tenon_loop *loop) {
  int64_t threads = pool->threads;
  int64_t units = loop->count < threads * UNITS_PER_THREAD ? loop->count : threads * UNITS_PER_THREAD;
  pool->loop = *loop;
  pool->unit_count = (uint32_t)units;
  pool->float_mode = float_mode();
  atomic_store_explicit(&pool->units_unfinished.value, (uint32_t)units, memory_order_relaxed);
  uint32_t begin = 0;
  for (int64_t thread = 0; thread < threads; ++thread) {
    /* Rounding up gives any odd unit to the caller, which starts first. */
    uint32_t end = (uint32_t)((units * (thread + 1) + threads - 1) / threads);
    atomic_store_explicit(&pool->members[thread].share, pack(begin, end), memory_order_release);
    begin = end;
  }
  add_and_wake(&pool->loops_started, 1);
}

int tenon_start_thread(pthread_t *thread, void *(*function)(void *), void *argument) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};
  sigset_t blocked, original;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof faults / sizeof *faults; ++i)
    sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &original);
  int failure = pthread_create(thread, NULL, function, argument);
  pthread_sigmask(SIG_SETMASK, &original, NULL);
  return failure;
}

/* Returns 0 or an errno. */
static int start_workers(tenon_pool *pool) {
  int failure = 0;
  for (int index = 1; index < pool->threads && failure == 0; ++index) {
    member *worker = &pool->members[index];
    worker->pool = pool;
    failure = tenon_start_thread(&worker->thread, serve, worker);
    pool->workers_started += failure == 0;
  }
  return failure;
}

/* True the first time that it is asked in the child of a fork, which has none of the workers. */
static bool forget_lost_workers(tenon_pool *pool) {
  if (pool->forks_seen == tenon_fork_count())
    return false;
  pool->forks_seen = tenon_fork_count();
  pool->workers_started = 0;
  atomic_store(&pool->loops_started.sleepers, 0);
  return true;
}

void tenon_pool_run(tenon_pool *pool, const tenon_loop *loop) {
  if (loop->count <= 0)
    return;
  if (loop->count == 1 || pool->threads == 1) {
    loop->kernel(loop->arguments, 0, loop->count, loop->scratch);
    return;
  }
  /* If some cannot be started, the others steal their shares. */
  if (forget_lost_workers(pool))
    start_workers(pool);
  publish(pool, loop);
  work(pool, 0);
  for (uint32_t left; (left = atomic_load(&pool->units_unfinished.value)) != 0;)
    await_change(pool, &pool->units_unfinished, left, CALLER_SPIN_NS);
}

tenon_error *tenon_pool_create(int threads, tenon_pool **pool) {
  size_t size = sizeof(tenon_pool) + (size_t)threads * sizeof(member);
  tenon_pool *created = aligned_alloc(SEPARATION, size);
  if (!created)
    return tenon_out_of_memory();
  memset(created, 0, size);
  created->threads = threads;
  created->forks_seen = tenon_fork_count();
  created->oversubscribed = threads > 1 && threads > tenon_host_cpu_count();
  int failure = start_workers(created);
  if (failure != 0) {
    tenon_pool_release(created);
    return tenon_fail(TENON_ERROR_RESOURCES, "cannot start %d threads: %s", threads, strerror(failure));
  }
  *pool = created;
  return NULL;
}

void tenon_pool_release(tenon_pool *pool) {
  if (!pool)
    return;
  forget_lost_workers(pool);
  atomic_store(&pool->stopping, true);
  add_and_wake(&pool->loops_started, 1);
  for (int index = 1; index <= pool->workers_started; ++index)
    pthread_join(pool->members[index].thread, NULL);
  free(pool);
}
