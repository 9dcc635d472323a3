#define _GNU_SOURCE
#include "stress.h"

#include "runtime/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { THREAD_LIMIT = 16, POLL_MICROSECONDS = 1000, HANG_SECONDS = 60 };

void require(bool condition, const char *format, ...) {
  if (condition)
    return;
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  _exit(1);
}

void require_success(tenon_error *error) { require(!error, "%s", tenon_error_message(error)); }

void report(const char *name, long value) { printf("%s %ld\n", name, value); }

typedef struct errand {
  void (*work)(int number, void *shared);
  void *shared;
  int number;
  pthread_t thread;
} errand;

static void *do_errand(void *argument) {
  const errand *own = argument;
  own->work(own->number, own->shared);
  return NULL;
}

void on_threads(int count, void (*work)(int number, void *shared), void *shared) {
  errand errands[THREAD_LIMIT];
  for (int i = 0; i < count; ++i) {
    errands[i] = (errand){work, shared, i};
    require(pthread_create(&errands[i].thread, NULL, do_errand, &errands[i]) == 0, "cannot start a thread");
  }
  for (int i = 0; i < count; ++i)
    pthread_join(errands[i].thread, NULL);
}

bool eventually(bool (*holds)(void *), void *argument) {
  for (const time_t start = time(NULL); time(NULL) - start < HANG_SECONDS;) {
    if (holds(argument))
      return true;
    usleep(POLL_MICROSECONDS);
  }
  return false;
}

static long shared_loops;

/* NOLINTBEGIN(misc-use-internal-linkage) */
void run_pool(tenon_pool *pool, const tenon_loop *loop) __asm__("__real_tenon_pool_run");
void count_and_run_pool(tenon_pool *pool, const tenon_loop *loop) __asm__("__wrap_tenon_pool_run");
/* NOLINTEND(misc-use-internal-linkage) */

/* Relaxed, since an ordering between threads would hide races from ThreadSanitizer. */
void count_and_run_pool(tenon_pool *pool, const tenon_loop *loop) {
  __atomic_fetch_add(&shared_loops, 1, __ATOMIC_RELAXED);
  run_pool(pool, loop);
}

long shared_loop_count(void) { return __atomic_load_n(&shared_loops, __ATOMIC_RELAXED); }

int main(int count, char **words) {
  static const struct {
    const char *name;
    void (*run)(const char *path, long count);
  } scenarios[] = {{"share-model", share_model},
                   {"share-context", share_context},
                   {"reload", reload},
                   {"fork", fork_under_load},
                   {"starve", starve},
                   {"pools", use_pools},
                   {"idle", idle}};
  for (size_t i = 0; count == 4 && i < sizeof scenarios / sizeof *scenarios; ++i)
    if (strcmp(words[1], scenarios[i].name) == 0) {
      scenarios[i].run(words[2], strtol(words[3], NULL, 10));
      return 0;
    }
  fprintf(stderr, "usage: %s SCENARIO ARTEFACT COUNT\n", words[0]);
  return 2;
}
