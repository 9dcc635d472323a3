/* Runs the libraries that the CPU target generates, by the contract in cpu_abi.h. */
#include "runtime/buffer.h"
#include "runtime/cpu_abi.h"
#include "runtime/error.h"
#include "runtime/executor.h"
#include "runtime/library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { SLOT_LIMIT = 1 << 24 };

typedef struct cpu_program {
  tenon_partition_image image;
  tenon_library library;
  tenon_cpu_size_function arena_bytes, scratch_bytes;
  tenon_cpu_entry_function entry;
} cpu_program;

typedef struct cpu_state {
  tenon_cpu_frame frame; /* First, so that the frame's callbacks can reach the rest. */
  const cpu_program *program;
  const tenon_call *call;
  tenon_buffer slot_table; /* `slot_count` buffers, which `reserve` hands out. */
  size_t slot_count;
  tenon_error *failure; /* Why a callback has told the code to stop. */
} cpu_state;

static void release(void *opaque) {
  cpu_program *program = opaque;
  tenon_library_close(&program->library);
  free(program);
}

static tenon_error *link_program(cpu_program *program) {
  TENON_RETURN_IF_ERROR(tenon_library_open(program->image.code, program->image.code_size, &program->library));
  void *handle = program->library.handle;
  program->arena_bytes = (tenon_cpu_size_function)dlsym(handle, TENON_CPU_ARENA_SYMBOL);
  program->scratch_bytes = (tenon_cpu_size_function)dlsym(handle, TENON_CPU_SCRATCH_SYMBOL);
  program->entry = (tenon_cpu_entry_function)dlsym(handle, TENON_CPU_ENTRY_SYMBOL);
  if (!program->arena_bytes || !program->scratch_bytes || !program->entry)
    return tenon_fail(TENON_ERROR_FORMAT, "the artefact's code must export %s, %s and %s",
                      TENON_CPU_ARENA_SYMBOL, TENON_CPU_SCRATCH_SYMBOL, TENON_CPU_ENTRY_SYMBOL);
  return NULL;
}

static tenon_error *load(const tenon_partition_image *image, void **loaded) {
  cpu_program *program = calloc(1, sizeof *program);
  if (!program)
    return tenon_out_of_memory();
  program->image = *image;
  tenon_error *error = link_program(program);
  if (error)
    release(program);
  else
    *loaded = program;
  return error;
}

static tenon_error *create_state(const void *program, int threads, void **created) {
  cpu_state *state = calloc(1, sizeof *state);
  if (!state)
    return tenon_out_of_memory();
  state->program = program;
  *created = state;
  return NULL;
}

static void release_state(void *opaque) {
  cpu_state *state = opaque;
  tenon_buffer *slots = state->slot_table.data;
  for (size_t i = 0; i < state->slot_count; ++i)
    free(slots[i].data);
  free(slots);
  free(state);
}

static tenon_error *prepare(void *state, const int64_t *symbols, tenon_workspace_size *size) {
  const cpu_program *program = ((cpu_state *)state)->program;
  int64_t arena = program->arena_bytes(symbols), scratch = program->scratch_bytes(symbols);
  if (arena < 0 || scratch < 0)
    return tenon_fail(TENON_ERROR_INPUT,
                      "the inputs are too large: the size of the working memory overflows");
  *size = (tenon_workspace_size){(size_t)arena, (size_t)scratch};
  return NULL;
}

static void parallel_for(tenon_cpu_frame *frame, tenon_cpu_kernel kernel, const void *arguments,
                         int64_t count) {
  const tenon_call *call = ((cpu_state *)frame)->call;
  tenon_pool_run(call->pool, &(tenon_loop){kernel, arguments, count, call->scratch, call->scratch_stride});
}

static void after_step(tenon_cpu_frame *frame, int64_t step, void *const *buffers) {
  const tenon_call *call = ((cpu_state *)frame)->call;
  call->observer(call->observer_data, call->partition, step, buffers);
}

/* Keeps the first error of a run, and says whether `error` is one. */
static bool failed(cpu_state *state, tenon_error *error) {
  if (state->failure)
    tenon_error_release(error);
  else
    state->failure = error;
  return error != NULL;
}

static tenon_error *grow_slot(cpu_state *state, int64_t slot, int64_t bytes, int64_t kept) {
  if (slot < 0 || slot >= SLOT_LIMIT || kept < 0)
    return tenon_fail(TENON_ERROR_INTERNAL, "the model's code made a malformed request for memory");
  if (bytes < 0)
    return tenon_fail(TENON_ERROR_RESOURCES, "out of memory: the size of a tensor overflows");
  if ((size_t)slot >= state->slot_count) {
    size_t used = state->slot_count * sizeof(tenon_buffer), needed = (slot + 1) * sizeof(tenon_buffer);
    TENON_RETURN_IF_ERROR(tenon_buffer_grow(&state->slot_table, needed, used));
    memset((char *)state->slot_table.data + used, 0, needed - used);
    state->slot_count = slot + 1;
  }
  return tenon_buffer_grow((tenon_buffer *)state->slot_table.data + slot, bytes, kept);
}

static void *reserve(tenon_cpu_frame *frame, int64_t slot, int64_t bytes, int64_t kept) {
  cpu_state *state = (cpu_state *)frame;
  if (failed(state, grow_slot(state, slot, bytes, kept)))
    return NULL;
  return ((tenon_buffer *)state->slot_table.data)[slot].data;
}

static int64_t publish(tenon_cpu_frame *frame, int64_t index, const void *data, const int64_t *shape) {
  cpu_state *state = (cpu_state *)frame;
  return failed(state, state->call->publish(state->call, index, data, shape));
}

static tenon_error *run(void *opaque, const tenon_call *call) {
  cpu_state *state = opaque;
  const tenon_partition_image *image = &state->program->image;
  state->call = call;
  state->frame = (tenon_cpu_frame){
      .weights = image->weights,
      .arena = call->arena,
      .scratch = call->scratch,
      .symbols = call->symbols,
      .inputs = call->inputs,
      .outputs = call->outputs,
      .parallel_for = parallel_for,
      .after_step = call->observer ? after_step : NULL,
      .reserve = reserve,
      .publish = publish,
      .run_number = call->run_number,
  };
  state->failure = NULL;
  int32_t status = state->program->entry(&state->frame);
  if (state->failure)
    return state->failure;
  if (status == 0)
    return NULL;
  if (status < 0 || (size_t)status > image->error_message_count)
    return tenon_fail(TENON_ERROR_INTERNAL, "the model's code returned the unknown error %d", status);
  return tenon_fail(TENON_ERROR_INPUT, "%s", image->error_messages[status - 1]);
}

const tenon_executor tenon_cpu_executor = {
    .version = TENON_EXECUTOR_VERSION,
    .name = "cpu",
    .buffers = TENON_MEMORY_HOST,
    .load = load,
    .release = release,
    .create_state = create_state,
    .release_state = release_state,
    .prepare = prepare,
    .run = run,
};
