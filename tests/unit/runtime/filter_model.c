/* Stands in for generated code whose results depend on the data. From symbol 0 floats it publishes the
 * positive ones, gathered in memory that grows by one at a time, and writes the run's number.
 * An infinity makes it ask for more memory than exists. */
#include "runtime/cpu_abi.h"

#include <math.h>

/* NOLINTBEGIN(misc-use-internal-linkage): the runtime looks the exports up by name. */
int64_t tenon_arena_bytes(const int64_t *symbols) { return 0; }

int64_t tenon_scratch_bytes(const int64_t *symbols) { return 0; }

int32_t tenon_main(tenon_cpu_frame *frame) {
  enum { SLOT = 5 };
  const int64_t size = sizeof(float);
  const float *input = frame->inputs[0];
  int64_t count = 0;
  float *kept = frame->reserve(frame, SLOT, 0, 0);
  for (int64_t i = 0; kept && i < frame->symbols[0]; ++i) {
    if (input[i] <= 0)
      continue;
    kept = frame->reserve(frame, SLOT, isinf(input[i]) ? INT64_MAX : (count + 1) * size, count * size);
    if (kept)
      kept[count++] = input[i];
  }
  *(int64_t *)frame->outputs[1] = frame->run_number;
  return kept && frame->publish(frame, 0, kept, &count) == 0 ? 0 : TENON_CPU_STOPPED;
}
/* NOLINTEND(misc-use-internal-linkage) */
