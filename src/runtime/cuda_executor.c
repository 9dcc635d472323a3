/* Runs GPU partitions through libtenon_cuda.so, which is loaded only when an artefact needs it. */
#include "runtime/cuda_executor.h"

#include "runtime/companion.h"
#include "runtime/context.h"
#include "runtime/cuda_abi.h"
#include "runtime/error.h"

#include <stdlib.h>

/* Null unless the program has the executor linked in, as `tenon` does. */
extern const tenon_cuda_table tenon_cuda_backend __attribute__((weak, visibility("hidden")));

typedef struct cuda_program {
  const tenon_cuda_table *table;
  void *library;
  void *loaded;
} cuda_program;

typedef struct cuda_state {
  const tenon_cuda_table *table;
  void *runner;
} cuda_state;

static tenon_error *to_error(tenon_cuda_problem problem) {
  return problem.code == TENON_OK ? NULL : tenon_fail(problem.code, "%s", problem.text);
}

static void release(void *opaque) {
  cuda_program *program = opaque;
  if (program->loaded)
    program->table->release(program->loaded);
  tenon_companion_close(program->library);
  free(program);
}

static tenon_error *read_program(cuda_program *program, const tenon_partition_image *image) {
  static const tenon_companion companion = {"the GPU's executor", TENON_CUDA_LIBRARY, TENON_CUDA_SYMBOL,
                                            TENON_CUDA_VERSION};
  const void *table = &tenon_cuda_backend;
  if (!table)
    TENON_RETURN_IF_ERROR(tenon_companion_open(&companion, &program->library, &table));
  program->table = table;
  const tenon_cuda_image given = {
      .code = image->code,
      .code_size = image->code_size,
      .weights = image->weights,
      .weights_size = image->weights_size,
      .error_messages = image->error_messages,
      .error_message_count = image->error_message_count,
      .symbol_count = image->symbol_count,
      .input_count = image->input_count,
      .output_count = image->output_count,
  };
  return to_error(program->table->load(&given, &program->loaded));
}

static tenon_error *load(const tenon_partition_image *image, void **loaded) {
  cuda_program *program = calloc(1, sizeof *program);
  if (!program)
    return tenon_out_of_memory();
  tenon_error *error = read_program(program, image);
  if (error)
    release(program);
  else
    *loaded = program;
  return error;
}

static tenon_error *create_state(const void *opaque, int threads, void **created) {
  const cuda_program *program = opaque;
  cuda_state *state = calloc(1, sizeof *state);
  if (!state)
    return tenon_out_of_memory();
  state->table = program->table;
  tenon_error *error = to_error(state->table->create_state(program->loaded, &state->runner));
  if (error)
    free(state);
  else
    *created = state;
  return error;
}

static void release_state(void *opaque) {
  cuda_state *state = opaque;
  state->table->release_state(state->runner);
  free(state);
}

static tenon_error *prepare(void *opaque, const int64_t *symbols, tenon_workspace_size *size) {
  const cuda_state *state = opaque;
  return to_error(state->table->prepare(state->runner, symbols));
}

static tenon_error *run(void *opaque, const tenon_call *call) {
  const cuda_state *state = opaque;
  const tenon_cuda_call given = {
      .inputs = call->inputs,
      .outputs = call->outputs,
      .on_device = call->context->on_gpu,
      .stream = call->context->stream,
      .run_number = call->run_number,
      .partition = call->partition,
      .observer = call->observer,
      .observer_data = call->observer_data,
  };
  return to_error(state->table->run(state->runner, &given));
}

const tenon_executor tenon_cuda_executor = {
    .version = TENON_EXECUTOR_VERSION,
    .name = "cuda",
    .buffers = TENON_MEMORY_HOST,
    .load = load,
    .release = release,
    .create_state = create_state,
    .release_state = release_state,
    .prepare = prepare,
    .run = run,
};

tenon_error *tenon_cuda_copy(void *opaque, void *to, const void *from, size_t bytes, void *stream) {
  const cuda_state *state = opaque;
  return to_error(state->table->copy(state->runner, to, from, bytes, stream));
}

tenon_error *tenon_cuda_wait(void *opaque) {
  const cuda_state *state = opaque;
  return to_error(state->table->wait(state->runner));
}

const tenon_cuda_facts *tenon_cuda_facts_of(const tenon_model *model, size_t partition) {
  if (partition >= model->loaded_count || model->partitions[partition].executor != &tenon_cuda_executor)
    return NULL;
  const cuda_program *program = model->partitions[partition].program;
  return program->table->facts(program->loaded);
}

tenon_error *tenon_cuda_allocate(const tenon_model *model, size_t bytes, void **memory) {
  const cuda_program *program = model->partitions[0].program;
  return to_error(program->table->allocate(program->loaded, bytes, memory));
}

void tenon_cuda_free(const tenon_model *model, void *memory) {
  const cuda_program *program = model->partitions[0].program;
  program->table->deallocate(program->loaded, memory);
}

tenon_error *tenon_cuda_measure(tenon_context *context, size_t partition, bool by_step,
                                tenon_cuda_timer timer, void *user) {
  if (!tenon_cuda_facts_of(context->model, partition))
    return tenon_fail(TENON_ERROR_ARGUMENT, "partition %zu is not for a GPU", partition);
  const cuda_state *state = context->states[partition];
  return to_error(state->table->measure(state->runner, by_step, timer, user));
}
