/* Runs a partition through the executor table of the plug-in that compiled it. */
#include "runtime/error.h"
#include "runtime/executor.h"
#include "runtime/plugin_library.h"

#include <stdlib.h>

typedef struct plugin_program {
  const tenon_plugin *plugin;
  void *loaded;
  size_t input_count, output_count;
} plugin_program;

typedef struct plugin_state {
  const plugin_program *program;
  void *own;
} plugin_state;

static tenon_error *failure(tenon_error_code code, const tenon_plugin *plugin, const char *deed,
                            const tenon_plugin_reason *reason) {
  return tenon_fail(code, "the plug-in '%s' cannot %s: %.*s", plugin->name, deed, (int)sizeof reason->text,
                    reason->text[0] ? reason->text : "it gives no reason");
}

/* `texts` become the plug-in's name, version and path. */
static tenon_error *read_record(const tenon_partition_image *image, const char *texts[3], size_t *offset) {
  tenon_plugin_record record = {0};
  if (image->code_size >= sizeof record)
    memcpy(&record, image->code, sizeof record);
  if (record.version > TENON_PLUGIN_RECORD_VERSION)
    return tenon_fail(TENON_ERROR_UNSUPPORTED,
                      "the artefact's record of its plug-in has version %u, and this runtime reads up to "
                      "version %d; use a newer runtime or compile the model again",
                      record.version, TENON_PLUGIN_RECORD_VERSION);
  *offset = record.bytes_offset;
  bool is_whole =
      *offset > sizeof record && *offset <= image->code_size && *offset % TENON_PLUGIN_BYTES_ALIGNMENT == 0;
  for (size_t i = 0, at = sizeof record; is_whole && i < 3; ++i) {
    texts[i] = (const char *)image->code + at;
    const char *end = memchr(texts[i], 0, *offset - at);
    is_whole = end != NULL;
    at += end ? (size_t)(end - texts[i]) + 1 : 0;
  }
  return is_whole ? NULL : tenon_fail(TENON_ERROR_FORMAT, "the artefact's record of its plug-in is damaged");
}

static tenon_error *load(const tenon_partition_image *image, void **loaded) {
  const char *texts[3] = {0};
  size_t offset = 0;
  TENON_RETURN_IF_ERROR(read_record(image, texts, &offset));
  tenon_plugin_library library;
  TENON_RETURN_IF_ERROR(tenon_plugin_find(texts[0], texts[1], texts[2], image->artefact_path, &library));
  plugin_program *program = malloc(sizeof *program);
  if (!program)
    return tenon_out_of_memory();
  *program = (plugin_program){library.table, NULL, image->input_count, image->output_count};
  tenon_plugin_reason reason = {""};
  if (!library.table->executor->load((const char *)image->code + offset, image->code_size - offset,
                                     &program->loaded, &reason)) {
    free(program);
    return failure(TENON_ERROR_UNSUPPORTED, library.table, "load its partition", &reason);
  }
  *loaded = program;
  return NULL;
}

static void release(void *opaque) {
  plugin_program *program = opaque;
  if (program->plugin->executor->release)
    program->plugin->executor->release(program->loaded);
  free(program);
}

static tenon_error *create_state(const void *opaque, int threads, void **created) {
  const plugin_program *program = opaque;
  const tenon_plugin_executor *executor = program->plugin->executor;
  plugin_state *state = malloc(sizeof *state);
  if (!state)
    return tenon_out_of_memory();
  *state = (plugin_state){program, NULL};
  tenon_plugin_reason reason = {""};
  if (executor->create_state && !executor->create_state(program->loaded, threads, &state->own, &reason)) {
    free(state);
    return failure(TENON_ERROR_RESOURCES, program->plugin, "create its state", &reason);
  }
  *created = state;
  return NULL;
}

static void release_state(void *opaque) {
  plugin_state *state = opaque;
  const tenon_plugin_executor *executor = state->program->plugin->executor;
  if (executor->create_state && executor->release_state)
    executor->release_state(state->own);
  free(state);
}

/* The shapes are fixed, and the plug-in has its own memory. */
static tenon_error *prepare(void *state, const int64_t *symbols, tenon_workspace_size *size) { return NULL; }

static tenon_error *run(void *opaque, const tenon_call *call) {
  const plugin_state *state = opaque;
  const plugin_program *program = state->program;
  const tenon_plugin_call own = {sizeof own, program->input_count, program->output_count,
                                 (const void *const *)call->inputs, call->outputs};
  tenon_plugin_reason reason;
  reason.text[0] = 0;
  if (!program->plugin->executor->run(program->loaded, state->own, &own, &reason))
    return failure(TENON_ERROR_INPUT, program->plugin, "run its partition", &reason);
  /* The whole partition is one step. */
  if (call->observer)
    call->observer(call->observer_data, call->partition, 0, call->inputs);
  return NULL;
}

const tenon_executor tenon_plugin_adapter = {
    .version = TENON_EXECUTOR_VERSION,
    .name = "plugin",
    .buffers = TENON_MEMORY_HOST,
    .load = load,
    .release = release,
    .create_state = create_state,
    .release_state = release_state,
    .prepare = prepare,
    .run = run,
};
