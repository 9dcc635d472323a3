/* One model under many threads. */
#define _GNU_SOURCE
#include "stress.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { CALLERS = 8, STAGES = 10 };

typedef struct crowd {
  subject given;
  long runs;
  pthread_barrier_t barrier;
  long requests_when_warm, requests, first_kilobytes, most_kilobytes;
} crowd;

/* Between stages, while every caller waits. */
static void measure(crowd *all, int stage) {
  const long kilobytes = status_number("/proc/self/status", "RssAnon");
  if (stage == 0) {
    all->requests_when_warm = request_count();
    all->first_kilobytes = kilobytes;
  }
  all->requests = request_count() - all->requests_when_warm;
  all->most_kilobytes = kilobytes > all->most_kilobytes ? kilobytes : all->most_kilobytes;
}

/* Half of the callers have a pool of their own. */
static void call(int number, void *shared) {
  crowd *all = shared;
  tenon_context *context = new_context(all->given.model, number % 2 == 0 ? 1 : 2 + number / 4);
  for (int stage = 0; stage < STAGES; ++stage) {
    for (long run = 0; run < all->runs / (CALLERS * STAGES); ++run)
      require_success(try_variant(&all->given, context, number + run));
    pthread_barrier_wait(&all->barrier);
    if (number == 0)
      measure(all, stage);
    pthread_barrier_wait(&all->barrier);
  }
  tenon_context_release(context);
}

void share_model(const char *path, long runs) {
  require(runs % (CALLERS * STAGES) == 0 && runs >= CALLERS * STAGES * VARIANT_COUNT,
          "the runs must be a multiple of %d, and at least %d", CALLERS * STAGES,
          CALLERS * STAGES * VARIANT_COUNT);
  crowd all = {open_subject(path), runs};
  pthread_barrier_init(&all.barrier, NULL, CALLERS);
  on_threads(CALLERS, call, &all);
  pthread_barrier_destroy(&all.barrier);
  close_subject(&all.given);
  report("runs", runs);
  report("shared_loops", shared_loop_count());
  report("allocations_once_warm", all.requests);
  report("warm_kilobytes", all.first_kilobytes);
  report("most_kilobytes", all.most_kilobytes);
}

typedef struct squabble {
  subject given;
  tenon_context *context;
  atomic_long refusals;
} squabble;

static void intrude(int number, void *shared) {
  squabble *all = shared;
  tenon_error *error = try_variant(&all->given, all->context, number);
  require(tenon_error_code_of(error) == TENON_ERROR_ARGUMENT &&
              strstr(tenon_error_message(error), "another call"),
          "a second call on a context was not refused: %s", tenon_error_message(error));
  tenon_error_release(error);
  ++all->refusals;
}

static void intrude_at_each_step(void *user, size_t partition, int64_t step, void *const *buffers) {
  on_threads(2, intrude, user);
}

/* The misuse: other threads call a context in the middle of its run, which must come to no harm. */
void share_context(const char *path, long runs) {
  squabble all = {open_subject(path)};
  all.context = new_context(all.given.model, 2);
  tenon_context_set_observer(all.context, intrude_at_each_step, &all);
  for (long run = 0; run < runs; ++run)
    require_success(try_variant(&all.given, all.context, run));
  tenon_context_release(all.context);
  close_subject(&all.given);
  report("refusals", all.refusals);
}
