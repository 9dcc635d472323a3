/* Use after fork, while other threads run the model and load it. */
#define _GNU_SOURCE
#include "stress.h"

#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FORKER, RUNNER, THREAD_COUNT = 4, POOL_SIZE = 3, HANG_SECONDS = 120 };

typedef struct family {
  subject given;
  /* The child runs the first, and only releases the second. Another thread is using the third. */
  tenon_context *used, *unused, *busy;
  long forks;
  atomic_bool is_over;
} family;

static void run_variants(const family *all, tenon_context *context) {
  for (int variant = 0; variant < VARIANT_COUNT; ++variant)
    require_success(try_variant(&all->given, context, variant));
}

static void in_a_child(void (*work)(const family *), const family *all) {
  const pid_t child = fork();
  require(child >= 0, "cannot fork");
  if (child == 0) {
    alarm(HANG_SECONDS);
    work(all);
    _exit(0);
  }
  int status = 0;
  require(waitpid(child, &status, 0) == child && status == 0, "a child ended with wait status %d", status);
}

static void use_inherited_context(const family *all) {
  const long loops_before = shared_loop_count(), threads_before = take_census().threads;
  run_variants(all, all->used);
  require(shared_loop_count() == loops_before || take_census().threads >= threads_before + POOL_SIZE - 1,
          "the child has no workers");
}

static void be_the_child(const family *all) {
  use_inherited_context(all);
  /* Its threads take the stacks of those that were lost, so joining one of those would hang. */
  tenon_context *fresh = new_context(all->given.model, 2 * THREAD_COUNT);
  tenon_context_release(all->unused);
  tenon_error *error = try_variant(&all->given, all->busy, 0);
  require(!error || tenon_error_code_of(error) == TENON_ERROR_ARGUMENT, "%s", tenon_error_message(error));
  tenon_error_release(error);
  tenon_context_release(all->busy);
  run_variants(all, fresh);
  load_and_run(&all->given, 1);
  in_a_child(use_inherited_context, all);
  tenon_context_release(fresh);
  tenon_context_release(all->used);
  tenon_model_release(all->given.model);
}

static void play_part(int part, void *shared) {
  family *all = shared;
  for (long round = 0; !all->is_over; ++round)
    if (part == FORKER) {
      run_variants(all, all->used);
      in_a_child(be_the_child, all);
      all->is_over = round + 1 == all->forks;
    } else if (part == RUNNER) {
      run_variants(all, all->busy);
    } else {
      load_and_run(&all->given, 0);
    }
}

void fork_under_load(const char *path, long forks) {
  family all = {open_subject(path), .forks = forks};
  all.used = new_context(all.given.model, POOL_SIZE);
  all.unused = new_context(all.given.model, POOL_SIZE);
  all.busy = new_context(all.given.model, POOL_SIZE);
  run_variants(&all, all.unused);
  on_threads(THREAD_COUNT, play_part, &all);
  tenon_context_release(all.used);
  tenon_context_release(all.unused);
  tenon_context_release(all.busy);
  close_subject(&all.given);
  report("forks", forks);
}
