/* The runtime's half of guards.h, which the linker's --wrap puts in place of the CPU's executor. */
#include "guarded_memory.h"
#include "guards.h"

#include "runtime/context.h"
#include "runtime/error.h"
#include "runtime/library.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(misc-use-internal-linkage) */
extern const tenon_executor plain __asm__("__real_tenon_cpu_executor");
extern const tenon_executor guarded __asm__("__wrap_tenon_cpu_executor");
/* NOLINTEND(misc-use-internal-linkage) */

typedef struct guarded_program {
  void *plain;
  tenon_partition_image image;
  /* A second copy of the code, in which to look up the facts. Its handle is null if the guards are off. */
  tenon_library library;
} guarded_program;

typedef struct guarded_state {
  void *plain;
  const guarded_program *program;
  const tenon_call *call;
  tenon_error *finding; /* The first of this run. */
} guarded_state;

static _Atomic int64_t step_count;

bool guards_are_on(void) {
  const char *setting = getenv("TENON_GUARD_PAGES");
  return setting && strcmp(setting, "1") == 0;
}

int64_t guarded_step_count(void) { return step_count; }

static void *zeros(size_t count, size_t item_size) {
  void *memory = calloc(count + 1, item_size);
  if (!memory)
    abort();
  return memory;
}

/* ---- Each kernel ---- */

typedef struct replay {
  tenon_cpu_kernel kernel;
  int64_t phases, tasks, tasks_per_call;
  void **slots;
} replay;

static void run_kernel(void *argument) {
  const replay *step = argument;
  for (int64_t phase = 0; phase < step->phases; ++phase) {
    memcpy((void *)&step->slots[SLOT_PHASE], &phase, sizeof phase);
    for (int64_t task = 0; task < step->tasks; task += step->tasks_per_call)
      step->kernel((const void *)step->slots, task, task + step->tasks_per_call, step->slots[SLOT_SHARED]);
  }
}

static tenon_error *replay_step(guard_facts_function facts, void *const *given, flush_side side,
                                const char *name) {
  const void *symbols = given[SLOT_SYMBOLS];
  const int64_t tasks = facts(symbols, FACT_TASKS), count = facts(symbols, FACT_BUFFER_COUNT);
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  replay step = {(tenon_cpu_kernel)facts(symbols, FACT_KERNEL), facts(symbols, FACT_PHASES), tasks,
                 side == FLUSH_AT_START ? tasks : 1,
                 (void **)zeros(SLOT_FIRST_BUFFER + count, sizeof(void *))};
  guarded_blocks blocks = {side};
  int64_t status = 0;
  memcpy((void *)step.slots, (const void *)given, SLOT_FIRST_BUFFER * sizeof *given);
  step.slots[SLOT_STATUS] = &status;
  step.slots[SLOT_SHARED] = add_junk(&blocks, "its scratch memory", -1, facts(symbols, FACT_SCRATCH_BYTES));
  for (int i = 0; i < count - 1; ++i)
    step.slots[SLOT_FIRST_BUFFER + i] = add_read_only_copy(
        &blocks, "operand", i, given[SLOT_FIRST_BUFFER + i], facts(symbols, FACT_FIRST_BUFFER_BYTES + i));
  const size_t last = SLOT_FIRST_BUFFER + count - 1,
               size = facts(symbols, FACT_FIRST_BUFFER_BYTES + count - 1);
  step.slots[last] = add_junk(&blocks, "its result", -1, size);
  tenon_error *error = run_guarded(&blocks, name, run_kernel, &step);
  if (!error && tasks != 0 && size != 0 && (status != 0 || memcmp(step.slots[last], given[last], size) != 0))
    error = tenon_fail(TENON_ERROR_INTERNAL, "guard pages: %s gives another result in other memory", name);
  release_blocks(&blocks);
  free((void *)step.slots);
  return error;
}

static tenon_error *check_step(const guarded_program *program, int64_t step, void *const *slots) {
  char symbol[64], name[64];
  snprintf(symbol, sizeof symbol, GUARD_FACTS_SYMBOL "%" PRId64, step);
  snprintf(name, sizeof name, "the kernel of step %" PRId64, step);
  guard_facts_function facts = (guard_facts_function)dlsym(program->library.handle, symbol);
  if (!facts)
    return tenon_fail(TENON_ERROR_UNSUPPORTED, "the artefact was compiled without TENON_GUARD_PAGES");
  ++step_count;
  TENON_RETURN_IF_ERROR(replay_step(facts, slots, FLUSH_AT_START, name));
  return replay_step(facts, slots, FLUSH_AT_END, name);
}

/* The buffers that an observer gets are the tail of the kernel's arguments. */
static void after_step(void *user, size_t partition, int64_t step, void *const *buffers) {
  guarded_state *state = user;
  void *const *slots = buffers - SLOT_FIRST_BUFFER;
  if (!state->finding && *(const int64_t *)slots[SLOT_STATUS] == 0)
    state->finding = check_step(state->program, step, slots);
  if (!state->finding && state->call->observer)
    state->call->observer(state->call->observer_data, partition, step, buffers);
}

/* ---- The whole run ---- */

typedef struct rerun {
  void *state;
  tenon_call call;
  tenon_error *error;
} rerun;

static void run_again(void *argument) {
  rerun *again = argument;
  again->error = plain.run(again->state, &again->call);
}

static size_t size_of(const tenon_context *context, uint32_t value) {
  return context->slots[value].byte_size;
}

/* The generated code finds the weights through the program, so this loads one on their copy. */
static tenon_error *rerun_on(const guarded_state *state, guarded_blocks *blocks, rerun *again) {
  tenon_partition_image image = state->program->image;
  image.weights = add_read_only_copy(blocks, "the weights", -1, image.weights, image.weights_size);
  void *program = NULL;
  TENON_RETURN_IF_ERROR(plain.load(&image, &program));
  TENON_RETURN_IF_ERROR(plain.create_state(program, 1, &again->state));
  /* On one thread, where a fault can be caught. */
  TENON_RETURN_IF_ERROR(tenon_pool_create(1, &again->call.pool));
  tenon_error *error = run_guarded(blocks, "the run", run_again, again);
  tenon_pool_release(again->call.pool);
  plain.release_state(again->state);
  plain.release(program);
  return error ? error : again->error;
}

static tenon_error *check_run(const guarded_state *state, flush_side side) {
  const tenon_call *call = state->call;
  const tenon_partition *partition = &call->context->description->partitions[call->partition];
  const tenon_value_ids in = partition->inputs, out = partition->outputs;
  tenon_workspace_size size = {0};
  TENON_RETURN_IF_ERROR(plain.prepare(state->plain, call->symbols, &size));
  guarded_blocks blocks = {side};
  void **values = (void **)zeros(in.count + out.count, sizeof *values);
  for (size_t i = 0; i < in.count; ++i)
    values[i] =
        add_read_only_copy(&blocks, "input", (int)i, call->inputs[i], size_of(call->context, in.items[i]));
  for (size_t i = 0; i < out.count; ++i)
    values[in.count + i] = add_junk(&blocks, "output", (int)i, size_of(call->context, out.items[i]));
  rerun again = {.call = *call};
  again.call.inputs = values;
  again.call.outputs = values + in.count;
  again.call.arena = add_junk(&blocks, "the arena", -1, size.arena);
  again.call.scratch = add_junk(&blocks, "the scratch memory", -1, size.scratch_per_thread);
  again.call.observer = NULL;
  tenon_error *error = rerun_on(state, &blocks, &again);
  for (size_t i = 0; !error && i < out.count; ++i)
    if (!call->context->description->values[out.items[i]].data_dependent &&
        memcmp(again.call.outputs[i], call->outputs[i], size_of(call->context, out.items[i])) != 0)
      error = tenon_fail(TENON_ERROR_INTERNAL,
                         "guard pages: the run gives another output %zu in other memory", i);
  release_blocks(&blocks);
  free((void *)values);
  return error;
}

static tenon_error *run(void *opaque, const tenon_call *call) {
  guarded_state *state = opaque;
  if (!state->program->library.handle)
    return plain.run(state->plain, call);
  tenon_call watched = *call;
  watched.observer = after_step;
  watched.observer_data = state;
  state->call = call;
  state->finding = NULL;
  /* With room to spare, so that a stray does not wreck the heap before it is reported. */
  watched.scratch_stride *= 4;
  char *scratch = zeros(call->context->threads, watched.scratch_stride);
  watched.scratch = scratch + -(uintptr_t)scratch % TENON_CPU_ALIGNMENT;
  tenon_error *error = plain.run(state->plain, &watched);
  free(scratch);
  if (state->finding) {
    tenon_error_release(error);
    return state->finding;
  }
  TENON_RETURN_IF_ERROR(error);
  TENON_RETURN_IF_ERROR(check_run(state, FLUSH_AT_START));
  return check_run(state, FLUSH_AT_END);
}

/* ---- The rest is the plain executor's ---- */

static void release(void *opaque) {
  guarded_program *program = opaque;
  if (program->plain)
    plain.release(program->plain);
  tenon_library_close(&program->library);
  free(program);
}

static tenon_error *load(const tenon_partition_image *image, void **loaded) {
  guarded_program *program = zeros(0, sizeof *program);
  *program = (guarded_program){.image = *image, .library.descriptor = -1};
  tenon_error *error = plain.load(image, &program->plain);
  if (!error && guards_are_on())
    error = tenon_library_open(image->code, image->code_size, &program->library);
  if (error)
    release(program);
  else
    *loaded = program;
  return error;
}

static tenon_error *create_state(const void *opaque, int threads, void **created) {
  const guarded_program *program = opaque;
  void *own = NULL;
  TENON_RETURN_IF_ERROR(plain.create_state(program->plain, threads, &own));
  guarded_state *state = zeros(0, sizeof *state);
  *state = (guarded_state){own, program};
  *created = state;
  return NULL;
}

static void release_state(void *state) {
  plain.release_state(((guarded_state *)state)->plain);
  free(state);
}

static tenon_error *prepare(void *state, const int64_t *symbols, tenon_workspace_size *size) {
  return plain.prepare(((guarded_state *)state)->plain, symbols, size);
}

const tenon_executor guarded = {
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
