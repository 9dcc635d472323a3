/* The contract between the runtime and the code that the CPU target generates.
 *
 * Stored artefacts depend on it: append fields, never move them. */
#ifndef TENON_RUNTIME_CPU_ABI_H
#define TENON_RUNTIME_CPU_ABI_H

#include <stdint.h>

/* The arena and each thread's scratch memory start on a multiple of this. */
#define TENON_CPU_ALIGNMENT 64

/* Does the tasks [begin, end) of one kernel. `scratch` is private to the calling thread. */
typedef void (*tenon_cpu_kernel)(const void *arguments, int64_t begin, int64_t end, void *scratch);

typedef struct tenon_cpu_frame tenon_cpu_frame;
struct tenon_cpu_frame {
  const void *weights;
  void *arena;
  /* The scratch memory of the thread that calls the entry point. */
  void *scratch;
  /* The value of each symbolic dimension. */
  const int64_t *symbols;
  void *const *inputs;
  void *const *outputs;
  /* Runs the tasks [0, count) on the context's threads, and returns when all are done. */
  void (*parallel_for)(tenon_cpu_frame *frame, tenon_cpu_kernel kernel, const void *arguments, int64_t count);
  /* Null, or called after each step of the schedule with that step's operands and then its results. */
  void (*after_step)(tenon_cpu_frame *frame, int64_t step, void *const *buffers);
};

/* What the generated library exports. The entry point returns 0, or an error's number. */
#define TENON_CPU_ARENA_SYMBOL "tenon_arena_bytes"
#define TENON_CPU_SCRATCH_SYMBOL "tenon_scratch_bytes"
#define TENON_CPU_ENTRY_SYMBOL "tenon_main"
typedef int64_t (*tenon_cpu_size_function)(const int64_t *symbols);
typedef int32_t (*tenon_cpu_entry_function)(tenon_cpu_frame *frame);

#endif
