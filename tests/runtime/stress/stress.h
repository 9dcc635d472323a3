/* A program that puts the runtime under load. It prints figures as "name value", and fails with a reason. */
#ifndef TENON_TESTS_STRESS_H
#define TENON_TESTS_STRESS_H

#include <tenon/runtime.h>

/* ---- main.c ---- */

__attribute__((format(printf, 2, 3))) void require(bool condition, const char *format, ...);
void require_success(tenon_error *error);
void report(const char *name, long value);
/* Calls `work` on `count` threads at once, with the numbers from 0. */
void on_threads(int count, void (*work)(int number, void *shared), void *shared);
/* Asks until the answer is yes, and is false only after so long that it must be a hang. */
bool eventually(bool (*holds)(void *), void *argument);
/* How many loops this process has handed to a pool. */
long shared_loop_count(void);

/* ---- subject.c: an artefact, some inputs, and the outputs that one thread gets for them ---- */

enum { VARIANT_COUNT = 4, PORT_LIMIT = 4 };

typedef struct subject {
  const char *path;
  tenon_model *model;
  size_t input_count, output_count;
  tenon_value inputs[VARIANT_COUNT][PORT_LIMIT], expected[VARIANT_COUNT][PORT_LIMIT];
} subject;

subject open_subject(const char *path);
void close_subject(subject *given);
tenon_context *new_context(tenon_model *model, int threads);
/* Runs variant `number` modulo their count. If that succeeds, it requires the expected bits. */
tenon_error *try_variant(const subject *given, tenon_context *context, long number);
/* Loads the file again, runs it and releases it. */
void load_and_run(const subject *given, long number);

/* ---- census.c ---- */

typedef struct census {
  long threads, descriptors, file_mappings;
  long heap_bytes; /* Known only to AddressSanitizer, and otherwise 0. */
} census;

census take_census(void);
void require_nothing_left(census before);
/* A number from /proc/self/status, or from a thread's. */
long status_number(const char *file, const char *name);

/* ---- refusals.c: counts requests for memory, mappings, threads and libraries, and refuses some ---- */

long request_count(void);
/* Refuses `count` requests after the next `granted`. */
void refuse_requests(long granted, long count);
/* Ends the refusals, and says whether there were any. */
bool stop_refusing(void);

/* ---- The scenarios ---- */

void share_model(const char *path, long runs);
void share_context(const char *path, long runs);
void reload(const char *path, long rounds);
void fork_under_load(const char *path, long forks);
void starve(const char *path, long refusals_in_a_row);
void use_pools(const char *unused, long loops);
void idle(const char *path, long rounds);

#endif
