#define _POSIX_C_SOURCE 200809L
#include "runtime/forking.h"

#include <pthread.h>
#include <time.h>

/* The wait has an end, since a plug-in's constructor may itself fork, or need a lock that the fork holds. */
enum { PATIENCE_SECONDS = 5 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int threads_in_loader, forks_waiting;
/* Written only while the process has one thread. */
static unsigned fork_count;

unsigned tenon_fork_count(void) { return fork_count; }

void tenon_delay_forks(void) {
  pthread_mutex_lock(&lock);
  while (forks_waiting > 0)
    pthread_cond_wait(&changed, &lock);
  ++threads_in_loader;
  pthread_mutex_unlock(&lock);
}

void tenon_allow_forks(void) {
  pthread_mutex_lock(&lock);
  /* It is 0 already in the child of a constructor's own fork. */
  if (threads_in_loader > 0)
    --threads_in_loader;
  if (threads_in_loader == 0)
    pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
}

static void before_fork(void) {
  struct timespec end;
  clock_gettime(CLOCK_REALTIME, &end);
  end.tv_sec += PATIENCE_SECONDS;
  pthread_mutex_lock(&lock);
  ++forks_waiting;
  for (int timed_out = 0; threads_in_loader > 0 && !timed_out;)
    timed_out = pthread_cond_timedwait(&changed, &lock, &end);
}

static void in_parent(void) {
  --forks_waiting;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
}

static void in_child(void) {
  ++fork_count;
  threads_in_loader = forks_waiting = 0;
  pthread_cond_init(&changed, NULL);
  pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(before_fork, in_parent, in_child);
}
