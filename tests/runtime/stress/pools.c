/* The thread pool. ThreadSanitizer cannot see into generated code, so one scenario has kernels in C. */
#define _GNU_SOURCE
#include "stress.h"

#include "runtime/pool.h"

#include <dirent.h>
#include <fenv.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { POOL_LIMIT = 4, TASK_LIMIT = 200, WATCH_MICROSECONDS = 50000 };

typedef struct rotation {
  const long *from;
  long *to;
  int64_t count;
  int rounding;
} rotation;

/* Each task reads what a task of the other half wrote in the loop before. */
static void rotate(const void *arguments, int64_t begin, int64_t end, void *scratch) {
  const rotation *loop = arguments;
  volatile float tiny = 0x1p-40F;
  require((1 + tiny > 1) == (loop->rounding == FE_UPWARD), "a worker does not round as its caller does");
  for (int64_t task = begin; task < end; ++task)
    loop->to[task] = loop->from[(task + loop->count / 2) % loop->count] + 1;
  *(long *)scratch += end - begin;
  /* Lets the others in, however few CPUs there are. */
  if (begin == 0)
    sched_yield();
}

typedef struct pool_users {
  long loops;
  _Atomic long tasks_of_workers;
} pool_users;

static void use_pool(int number, void *shared) {
  pool_users *all = shared;
  const long loops = all->loops;
  const int64_t count = 2 + number * (TASK_LIMIT / POOL_LIMIT);
  long values[2][TASK_LIMIT] = {0}, tallies[POOL_LIMIT + 1] = {0}, total = 0;
  tenon_pool *pool = NULL;
  require_success(tenon_pool_create(2 + number, &pool));
  for (long loop = 0; loop < loops; ++loop) {
    const rotation arguments = {values[loop % 2], values[1 - loop % 2], count,
                                loop % 3 ? FE_TONEAREST : FE_UPWARD};
    fesetround(arguments.rounding);
    tenon_pool_run(pool, &(tenon_loop){rotate, &arguments, count, (char *)tallies, sizeof *tallies});
  }
  for (int64_t task = 0; task < count; ++task)
    require(values[loops % 2][task] == loops, "task %ld missed a loop", (long)task);
  for (int thread = 0; thread <= POOL_LIMIT; ++thread)
    total += tallies[thread];
  require(total == loops * count, "%ld tasks were done, and not %ld", total, (long)(loops * count));
  tenon_pool_release(pool);
  all->tasks_of_workers += total - tallies[0];
}

void use_pools(const char *unused, long loops) {
  pool_users all = {loops};
  on_threads(POOL_LIMIT, use_pool, &all);
  report("tasks_of_workers", all.tasks_of_workers);
}

typedef struct workers {
  long count, asleep, switches;
} workers;

static bool is_asleep(const char *status_file) {
  FILE *file = fopen(status_file, "re");
  require(file != NULL, "cannot read %s", status_file);
  bool asleep = false;
  for (char line[256]; fgets(line, sizeof line, file);)
    asleep |= strcmp(line, "State:\tS (sleeping)\n") == 0;
  fclose(file);
  return asleep;
}

/* They must have the caller's CPUs, too. */
static workers look_at_workers(void) {
  workers seen = {0};
  cpu_set_t own, theirs;
  DIR *folder = opendir("/proc/self/task");
  require(folder && sched_getaffinity(0, sizeof own, &own) == 0, "cannot list the threads");
  for (const struct dirent *entry; (entry = readdir(folder));) {
    const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
    if (thread == 0 || thread == getpid())
      continue;
    char file[64];
    snprintf(file, sizeof file, "/proc/self/task/%d/status", thread);
    ++seen.count;
    seen.asleep += is_asleep(file);
    seen.switches +=
        status_number(file, "voluntary_ctxt_switches") + status_number(file, "nonvoluntary_ctxt_switches");
    require(sched_getaffinity(thread, sizeof theirs, &theirs) == 0 && CPU_EQUAL(&own, &theirs),
            "a worker has other CPUs");
  }
  closedir(folder);
  return seen;
}

/* A thread that spins is not asleep, and one that polls is switched to. */
static bool workers_rest(void *last_seen) {
  const workers before = look_at_workers();
  usleep(WATCH_MICROSECONDS);
  const workers after = *(workers *)last_seen = look_at_workers();
  return before.asleep == before.count && after.asleep == after.count && after.switches == before.switches;
}

void idle(const char *path, long rounds) {
  subject given = open_subject(path);
  tenon_context *by_default = new_context(given.model, 0), *context = new_context(given.model, POOL_LIMIT);
  workers seen = {0};
  for (long round = 0; round < rounds; ++round) {
    const long switches = seen.switches;
    require_success(try_variant(&given, context, VARIANT_COUNT - 1));
    require(eventually(workers_rest, &seen), "idle workers do not sleep");
    require(seen.switches > switches, "a run woke no worker");
  }
  report("default_threads", tenon_context_thread_count(by_default));
  report("workers", seen.count);
  tenon_context_release(context);
  tenon_context_release(by_default);
  close_subject(&given);
}
