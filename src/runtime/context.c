#include "runtime/context.h"

#include "runtime/cpu_count.h"
#include "runtime/error.h"
#include "runtime/forking.h"

#include <stdlib.h>

enum { THREAD_LIMIT = 4096 };

/* Null only when memory runs out, even for no items. */
static void *zeros(size_t count, size_t item_size) { return calloc(count + 1, item_size); }

static size_t most_arguments(const tenon_description *description) {
  size_t most = 0;
  for (size_t i = 0; i < description->partition_count; ++i) {
    size_t count = description->partitions[i].inputs.count + description->partitions[i].outputs.count;
    most = count > most ? count : most;
  }
  return most;
}

static tenon_error *allocate_tables(tenon_context *context) {
  const tenon_description *description = context->description;
  context->states = (void **)zeros(description->partition_count, sizeof *context->states);
  context->slots = zeros(description->value_count, sizeof *context->slots);
  context->outputs = zeros(description->outputs.count, sizeof *context->outputs);
  context->input_parts = zeros(description->inputs.count, sizeof *context->input_parts);
  context->output_parts = zeros(description->outputs.count, sizeof *context->output_parts);
  context->made_inputs = zeros(description->inputs.count, sizeof *context->made_inputs);
  context->arguments = (void **)zeros(most_arguments(description), sizeof *context->arguments);
  context->symbols = zeros(description->symbol_names.count, sizeof *context->symbols);
  context->planned_symbols = zeros(description->symbol_names.count, sizeof *context->planned_symbols);
  if (!context->states || !context->slots || !context->outputs || !context->arguments || !context->symbols ||
      !context->planned_symbols || !context->input_parts || !context->output_parts || !context->made_inputs)
    return tenon_out_of_memory();
  for (size_t i = 0; i < description->value_count; ++i) {
    context->slots[i].extents = zeros(description->values[i].rank, sizeof(int64_t));
    if (!context->slots[i].extents)
      return tenon_out_of_memory();
  }
  return NULL;
}

/* A computed value goes straight to the first output that names it. */
static void assign_storage(tenon_context *context) {
  const tenon_description *description = context->description;
  for (size_t i = 0; i < description->partition_count; ++i) {
    tenon_value_ids computed = description->partitions[i].outputs;
    for (size_t k = 0; k < computed.count; ++k)
      context->slots[computed.items[k]].internal = true;
  }
  for (size_t i = 0; i < description->outputs.count; ++i) {
    tenon_slot *slot = &context->slots[description->outputs.items[i]];
    context->outputs[i].copied = !slot->internal;
    slot->internal = false;
  }
}

static tenon_error *set_up(tenon_context *context) {
  TENON_RETURN_IF_ERROR(allocate_tables(context));
  assign_storage(context);
  for (size_t i = 0; i < context->description->partition_count; ++i) {
    const tenon_loaded_partition *partition = &context->model->partitions[i];
    TENON_RETURN_IF_ERROR(
        partition->executor->create_state(partition->program, context->threads, &context->states[i]));
  }
  return tenon_pool_create(context->threads, &context->pool);
}

tenon_error *tenon_context_create(tenon_model *model, int threads, tenon_context **context) {
  if (!model || !context)
    return tenon_fail(TENON_ERROR_ARGUMENT, "tenon_context_create: an argument is null");
  *context = NULL;
  if (threads < 0 || threads > THREAD_LIMIT)
    return tenon_fail(TENON_ERROR_ARGUMENT, "the number of threads must be from 0 to %d, but is %d",
                      THREAD_LIMIT, threads);
  tenon_context *created = calloc(1, sizeof *created);
  if (!created)
    return tenon_out_of_memory();
  atomic_fetch_add(&model->references, 1);
  created->model = model;
  created->forks_at_creation = tenon_fork_count();
  created->description = model->description;
  created->threads = threads != 0 ? threads : tenon_host_cpu_count();
  tenon_error *error = set_up(created);
  if (error)
    tenon_context_release(created);
  else
    *context = created;
  return error;
}

void tenon_context_release(tenon_context *context) {
  /* A fork in the middle of another thread's call may have caught the context half changed. */
  if (!context || (atomic_load(&context->in_call) && context->forks_at_creation != tenon_fork_count()))
    return;
  const tenon_description *description = context->description;
  tenon_pool_release(context->pool);
  for (size_t i = 0; context->states && i < description->partition_count; ++i)
    if (context->states[i])
      context->model->partitions[i].executor->release_state(context->states[i]);
  for (size_t i = 0; context->slots && i < description->value_count; ++i) {
    free(context->slots[i].extents);
    free(context->slots[i].storage.data);
  }
  for (size_t i = 0; context->outputs && i < description->outputs.count; ++i)
    free(context->outputs[i].storage.data);
  for (size_t i = 0; context->made_inputs && i < description->inputs.count; ++i) {
    free(context->made_inputs[i].extents.data);
    free(context->made_inputs[i].data.data);
  }
  free(context->made_inputs);
  free(context->input_parts);
  free(context->output_parts);
  free((void *)context->states);
  free(context->slots);
  free(context->outputs);
  free((void *)context->arguments);
  free(context->symbols);
  free(context->planned_symbols);
  free(context->arena.data);
  free(context->scratch.data);
  tenon_model_release(context->model);
  free(context);
}

int tenon_context_thread_count(const tenon_context *context) { return context->threads; }

void tenon_context_set_observer(tenon_context *context, tenon_observer observer, void *user) {
  context->observer = observer;
  context->observer_data = user;
}
