#define _POSIX_C_SOURCE 200809L
#include "hpvm/runtime/sharing.h"

#include "hpvm/runtime/abi.h"
#include "hpvm/runtime/crew.h"
#include "hpvm/runtime/deadline.h"
#include "runtime/cpu_count.h"
#include "runtime/pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
  THREAD_LIMIT = 1024,
  /* Instructions. One thread does fewer in the time that it takes to hand them out. */
  LEAST_SHARED_WORK = 32768,
  /* A large grid is cut at multiples of this, so that vectors stay full. */
  GRANULE = 64,
  GRANULES_PER_THREAD = 4,
  /* How often a thread that found the pool busy asks again. */
  ATTEMPTS = 32,
  /* How long a large grid waits for its turn with the pool. */
  TURN_NS = 2000000,
};

/* In a program that is built with -fsanitize=thread, these tell it of the pool's synchronisation. */
/* NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming) */
__attribute__((weak)) void __tsan_acquire(const void *event);
__attribute__((weak)) void __tsan_release(const void *event);
/* NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming) */

static pthread_once_t count_once = PTHREAD_ONCE_INIT;
static int thread_count;
/* Held while the pool runs a grid. */
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static tenon_pool *pool;
static atomic_int pool_size;
static _Thread_local bool is_in_pool;

static void read_thread_count(void) {
  const char *setting = getenv("TENON_NUM_THREADS");
  char *end = NULL;
  long count = setting && *setting ? strtol(setting, &end, 10) : 0;
  if ((end && *end) || count < 0 || count > THREAD_LIMIT)
    tenon_hpvm_fail("TENON_NUM_THREADS is '%s', but must be a number from 1 to %d, or 0 for one for each CPU",
                    setting, THREAD_LIMIT);
  thread_count = count != 0 ? (int)count : tenon_host_cpu_count();
}

int tenon_hpvm_thread_count(void) {
  pthread_once(&count_once, read_thread_count);
  return thread_count;
}

bool tenon_hpvm_is_worth_sharing(int64_t count, int64_t cost, bool has_inner_grid) {
  int threads = tenon_hpvm_thread_count();
  if (threads == 1 || count < 2 || (has_inner_grid && count <= threads / 2))
    return false;
  return count >= LEAST_SHARED_WORK || count * cost >= LEAST_SHARED_WORK;
}

/* The instances from `first` on, as tasks of `granule` instances. */
typedef struct grid {
  tenon_cpu_kernel kernel;
  const void *arguments;
  int64_t first, count, granule;
} grid;

static int64_t task_count(const grid *rest) { return (rest->count - rest->first - 1) / rest->granule + 1; }

static void run_tasks(const void *arguments, int64_t begin, int64_t end, void *scratch) {
  const grid *rest = arguments;
  int64_t last = end == task_count(rest) ? rest->count : rest->first + end * rest->granule;
  rest->kernel(rest->arguments, rest->first + begin * rest->granule, last, scratch);
}

static char grid_started, task_ended;

static void tell(void (*sanitiser)(const void *), const char *event) {
  if (sanitiser)
    sanitiser(event);
}

static void run_pool_tasks(const void *arguments, int64_t begin, int64_t end, void *scratch) {
  tell(__tsan_acquire, &grid_started);
  is_in_pool = true;
  run_tasks(arguments, begin, end, scratch);
  is_in_pool = false;
  tell(__tsan_release, &task_ended);
}

static void run_on_pool(const grid *rest) {
  if (!pool) {
    tenon_error *error = tenon_pool_create(thread_count, &pool);
    if (error)
      tenon_hpvm_fail("%s; set TENON_NUM_THREADS lower", tenon_error_message(error));
    pool_size = thread_count - 1;
  }
  static char no_scratch;
  tell(__tsan_release, &grid_started);
  tenon_pool_run(pool, &(tenon_loop){run_pool_tasks, rest, task_count(rest), &no_scratch, 0});
  tell(__tsan_acquire, &task_ended);
}

static bool takes_idle_pool(void) {
  return tenon_crew_running() < thread_count && pthread_mutex_trylock(&pool_lock) == 0;
}

/* Large stages are quicker in turn than side by side, since each thread then keeps its part of an item in its
 * cache. The wait is limited, so that a long grid holds up no other graph. */
static bool awaits_pool(void) {
  const struct timespec end = tenon_deadline_in(TURN_NS);
  return pthread_mutex_timedlock(&pool_lock, &end) == 0;
}

void tenon_hpvm_share(tenon_cpu_kernel kernel, const void *arguments, int64_t count, int64_t granule) {
  bool is_large = count >= (int64_t)GRANULE * GRANULES_PER_THREAD * tenon_hpvm_thread_count();
  grid rest = {kernel, arguments, 0, count, is_large ? GRANULE : count >= granule ? granule : 1};
  int64_t step = (task_count(&rest) - 1) / ATTEMPTS + 1;
  /* While other graphs or stages fill the CPUs or have the pool, this thread works alone. */
  for (bool has_pool = is_large && !is_in_pool ? awaits_pool() : takes_idle_pool(); !has_pool;
       has_pool = takes_idle_pool()) {
    int64_t left = task_count(&rest);
    run_tasks(&rest, 0, step < left ? step : left, NULL);
    if (left <= step)
      return;
    rest.first += step * rest.granule;
  }
  run_on_pool(&rest);
  pthread_mutex_unlock(&pool_lock);
}

int tenon_hpvm_pool_size(void) { return pool_size; }

void tenon_hpvm_stop_pool(void) {
  pthread_mutex_lock(&pool_lock);
  pool_size = 0;
  tenon_pool_release(pool);
  pool = NULL;
  pthread_mutex_unlock(&pool_lock);
}
