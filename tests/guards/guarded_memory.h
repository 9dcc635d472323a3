/* Blocks of memory that touch a protected page, and running code that may stray from them. */
#ifndef TENON_TESTS_GUARDED_MEMORY_H
#define TENON_TESTS_GUARDED_MEMORY_H

#include <tenon/runtime.h>

typedef enum flush_side { FLUSH_AT_START, FLUSH_AT_END } flush_side;

typedef struct guarded_block {
  char name[32];
  char *data, *mapping;
  size_t size, mapping_size;
} guarded_block;

typedef struct guarded_blocks {
  flush_side side;
  size_t count;
  guarded_block *items;
} guarded_blocks;

/* Each is named `role`, and `number` unless that is negative. Running out of memory ends the process. */
void *add_read_only_copy(guarded_blocks *blocks, const char *role, int number, const void *data, size_t size);
void *add_junk(guarded_blocks *blocks, const char *role, int number, size_t size);
void release_blocks(guarded_blocks *blocks);

/* If `work` faults on this thread, it is abandoned, and the error says where `culprit` strayed to. */
tenon_error *run_guarded(const guarded_blocks *blocks, const char *culprit, void (*work)(void *),
                         void *argument);

#endif
