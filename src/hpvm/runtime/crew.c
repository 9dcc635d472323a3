#define _POSIX_C_SOURCE 200809L
#include "hpvm/runtime/crew.h"

#include "hpvm/runtime/abi.h"
#include "hpvm/runtime/deadline.h"
#include "runtime/pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { MEMBER_LIMIT = 64, BRIEF_NS = 100000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_queued = PTHREAD_COND_INITIALIZER, progress = PTHREAD_COND_INITIALIZER;
static tenon_job queue = {.previous = &queue, .next = &queue};
static pthread_t members[MEMBER_LIMIT];
static int member_count;
/* Those that sleep or are starting. */
static int idle_count;
static bool dismissed;
static atomic_int running_count;

int tenon_crew_running(void) { return atomic_load_explicit(&running_count, memory_order_relaxed); }

void tenon_crew_lock(void) { pthread_mutex_lock(&lock); }
void tenon_crew_unlock(void) { pthread_mutex_unlock(&lock); }

static void forget_lost_members(void) {
  member_count = idle_count = 0;
  pthread_cond_init(&work_queued, NULL);
  pthread_cond_init(&progress, NULL);
  tenon_crew_unlock();
}

/* The child of a fork starts threads of its own. */
__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(tenon_crew_lock, tenon_crew_unlock, forget_lost_members);
}

void tenon_crew_enqueue(tenon_job *job) {
  job->is_queued = true;
  job->previous = queue.previous;
  job->next = &queue;
  job->previous->next = queue.previous = job;
}

void tenon_crew_run(tenon_job *job) {
  job->is_queued = false;
  job->previous->next = job->next;
  job->next->previous = job->previous;
  tenon_crew_rouse();
  tenon_crew_unlock();
  ++running_count;
  job->run(job);
  --running_count;
  tenon_crew_lock();
  job->finish(job);
}

static void *serve(void *unused) {
  tenon_crew_lock();
  while (!dismissed) {
    --idle_count;
    while (queue.next != &queue)
      tenon_crew_run(queue.next);
    ++idle_count;
    if (!dismissed)
      pthread_cond_wait(&work_queued, &lock);
  }
  tenon_crew_unlock();
  return NULL;
}

/* One thread is enough, since each rouses the next when it takes a job. */
void tenon_crew_rouse(void) {
  if (queue.next == &queue || dismissed)
    return;
  if (idle_count > 0) {
    pthread_cond_signal(&work_queued);
  } else if (member_count < MEMBER_LIMIT) {
    int failure = tenon_start_thread(&members[member_count], serve, NULL);
    if (failure != 0)
      tenon_hpvm_fail("cannot start a thread for a graph: %s", strerror(failure));
    ++member_count;
    ++idle_count;
  }
}

void tenon_crew_await_progress(bool briefly) {
  if (!briefly) {
    pthread_cond_wait(&progress, &lock);
    return;
  }
  const struct timespec end = tenon_deadline_in(BRIEF_NS);
  pthread_cond_timedwait(&progress, &lock, &end);
}

void tenon_crew_report_progress(void) { pthread_cond_broadcast(&progress); }

int tenon_crew_size(void) { return member_count; }

void tenon_crew_dismiss(void) {
  if (dismissed)
    return;
  dismissed = true;
  pthread_cond_broadcast(&work_queued);
  tenon_crew_unlock();
  for (int index = 0; index < member_count; ++index)
    pthread_join(members[index], NULL);
  tenon_crew_lock();
  member_count = idle_count = 0;
  dismissed = false;
  /* Another host thread may have begun again meanwhile. */
  tenon_crew_rouse();
}
