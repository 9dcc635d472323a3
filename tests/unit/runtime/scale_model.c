/* Stands in for generated code: output[i] = weight * sqrt(input[i]) + OFFSET, over symbol 0 elements.
 * It goes through the arena and the scratch memory, and calls libm without linking it. */
#include "runtime/cpu_abi.h"

#include <math.h>
#include <string.h>

/* NOLINTBEGIN(misc-use-internal-linkage): the runtime looks the exports up by name. */
int64_t tenon_arena_bytes(const int64_t *symbols) { return symbols[0] * (int64_t)sizeof(float); }

int64_t tenon_scratch_bytes(const int64_t *symbols) { return sizeof(float); }

static void scale(const void *arguments, int64_t begin, int64_t end, void *scratch) {
  const tenon_cpu_frame *frame = arguments;
  const float *input = frame->inputs[0], *weight = frame->weights;
  volatile float *root = scratch;
  for (int64_t i = begin; i < end; ++i) {
    *root = sqrtf(input[i]);
    ((float *)frame->arena)[i] = *weight * *root + OFFSET;
  }
}

int32_t tenon_main(tenon_cpu_frame *frame) {
  int64_t count = frame->symbols[0];
  if (count == 0)
    return 0;
  if (*(const float *)frame->inputs[0] < 0)
    return 1;
  frame->parallel_for(frame, scale, frame, count);
  memcpy(frame->outputs[0], frame->arena, count * sizeof(float));
  if (frame->after_step)
    frame->after_step(frame, 0, (void *[]){frame->inputs[0], frame->outputs[0]});
  return 0;
}
/* NOLINTEND(misc-use-internal-linkage) */
