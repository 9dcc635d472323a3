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
  /* The value of each symbolic dimension of the inputs. */
  const int64_t *symbols;
  void *const *inputs;
  void *const *outputs;
  /* Runs the tasks [0, count) on the context's threads, and returns when all are done. */
  void (*parallel_for)(tenon_cpu_frame *frame, tenon_cpu_kernel kernel, const void *arguments, int64_t count);
  /* Null, or called after each step of the schedule with that step's operands and then its results. */
  void (*after_step)(tenon_cpu_frame *frame, int64_t step, void *const *buffers);

  /* Memory whose size is not known until the middle of a run. Each slot keeps its memory, aligned, until
   * it is reserved again, and then its first `kept` bytes survive. Gives null if memory runs out. */
  void *(*reserve)(tenon_cpu_frame *frame, int64_t slot, int64_t bytes, int64_t kept);
  /* Hands over an output whose shape depends on the data, in place of writing to `outputs[index]`. Both
   * pointers need only last for the call. Returns 0, or non-zero if the run must stop. */
  int64_t (*publish)(tenon_cpu_frame *frame, int64_t index, const void *data, const int64_t *shape);
  /* How many runs the context has started before this one. */
  int64_t run_number;
};

/* What the generated library exports. The entry point returns 0, or an error's number, or
 * TENON_CPU_STOPPED after `reserve` or `publish` has failed. */
#define TENON_CPU_STOPPED (-1)
#define TENON_CPU_ARENA_SYMBOL "tenon_arena_bytes"
#define TENON_CPU_SCRATCH_SYMBOL "tenon_scratch_bytes"
#define TENON_CPU_ENTRY_SYMBOL "tenon_main"
typedef int64_t (*tenon_cpu_size_function)(const int64_t *symbols);
typedef int32_t (*tenon_cpu_entry_function)(tenon_cpu_frame *frame);

#endif
