/* Runs loadables on the simulator, which is loaded only when an artefact needs it. */
#include "runtime/companion.h"
#include "runtime/error.h"
#include "runtime/executor.h"
#include "runtime/nvdla_abi.h"

#include <stdlib.h>
#include <string.h>

/* Null unless the program has the simulator linked in, as `tenon` does. */
extern const tenon_nvdla_table tenon_nvdla_simulator __attribute__((weak, visibility("hidden")));

typedef struct nvdla_program {
  const tenon_nvdla_table *simulator;
  void *library;
  void *loaded;
} nvdla_program;

typedef struct nvdla_state {
  const tenon_nvdla_table *simulator;
  void *device;
} nvdla_state;

static tenon_error *to_error(tenon_error_code code, const tenon_nvdla_problem *problem) {
  const size_t length = strlen(problem->text), ending = strlen(TENON_NVDLA_SHORTAGE);
  const bool is_shortage =
      length >= ending && strcmp(problem->text + length - ending, TENON_NVDLA_SHORTAGE) == 0;
  return tenon_fail(is_shortage ? TENON_ERROR_RESOURCES : code, "%s", problem->text);
}

static tenon_error *find_simulator(nvdla_program *program) {
  static const tenon_companion companion = {"the NVDLA simulator", TENON_NVDLA_LIBRARY, TENON_NVDLA_SYMBOL,
                                            TENON_NVDLA_VERSION};
  const void *table = &tenon_nvdla_simulator;
  if (!table)
    TENON_RETURN_IF_ERROR(tenon_companion_open(&companion, &program->library, &table));
  program->simulator = table;
  return NULL;
}

static void release(void *opaque) {
  nvdla_program *program = opaque;
  if (program->loaded)
    program->simulator->release(program->loaded);
  tenon_companion_close(program->library);
  free(program);
}

static tenon_error *read_loadable(nvdla_program *program, const tenon_partition_image *image) {
  TENON_RETURN_IF_ERROR(find_simulator(program));
  tenon_nvdla_problem problem;
  program->loaded = program->simulator->load(image->code, image->code_size, &problem);
  return program->loaded ? NULL : to_error(TENON_ERROR_FORMAT, &problem);
}

static tenon_error *load(const tenon_partition_image *image, void **loaded) {
  nvdla_program *program = calloc(1, sizeof *program);
  if (!program)
    return tenon_out_of_memory();
  tenon_error *error = read_loadable(program, image);
  if (error)
    release(program);
  else
    *loaded = program;
  return error;
}

static tenon_error *create_state(const void *opaque, int threads, void **created) {
  const nvdla_program *program = opaque;
  nvdla_state *state = calloc(1, sizeof *state);
  if (!state)
    return tenon_out_of_memory();
  tenon_nvdla_problem problem;
  *state = (nvdla_state){program->simulator,
                         program->simulator->create_device(program->loaded, threads, &problem)};
  if (!state->device) {
    free(state);
    return to_error(TENON_ERROR_RESOURCES, &problem);
  }
  *created = state;
  return NULL;
}

static void release_state(void *opaque) {
  nvdla_state *state = opaque;
  state->simulator->release_device(state->device);
  free(state);
}

/* A loadable's shapes are fixed, and the device has its own memory. */
static tenon_error *prepare(void *state, const int64_t *symbols, tenon_workspace_size *size) { return NULL; }

static tenon_error *run(void *opaque, const tenon_call *call) {
  const nvdla_state *state = opaque;
  tenon_nvdla_problem problem;
  if (!state->simulator->run(state->device, call->inputs, call->outputs, &problem))
    return to_error(TENON_ERROR_INPUT, &problem);
  /* The whole partition is one step. */
  if (call->observer)
    call->observer(call->observer_data, call->partition, 0, call->inputs);
  return NULL;
}

const tenon_executor tenon_nvdla_executor = {
    .version = TENON_EXECUTOR_VERSION,
    .name = "nvdla",
    .buffers = TENON_MEMORY_HOST,
    .load = load,
    .release = release,
    .create_state = create_state,
    .release_state = release_state,
    .prepare = prepare,
    .run = run,
};
