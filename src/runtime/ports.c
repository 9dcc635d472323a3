/* The public calls of a run. They take sequences and optionals apart into tensors, and put them together. */
#include "runtime/error.h"
#include "runtime/run.h"
#include "runtime/shapes.h"

#include <string.h>

static size_t part_count(const tenon_value_info *port) {
  return 1 + tenon_is_optional(port->kind) + tenon_is_sequence(port->kind);
}

/* The rank of an item, given its row of a sequence's shapes. */
static size_t item_rank(const int64_t *extents, size_t highest) {
  while (highest != 0 && extents[highest - 1] == TENON_NO_AXIS)
    --highest;
  return highest;
}

static tenon_error *check_count(const char *role, size_t expected, size_t given) {
  if (given == expected)
    return NULL;
  return tenon_fail(TENON_ERROR_ARGUMENT, "the model has %zu %s%s, but the run was given %zu", expected, role,
                    expected == 1 ? "" : "s", given);
}

/* Makes input part `index` zeros in the context's memory. Its extents that are not fixed are `open`. */
static tenon_error *make_part(tenon_context *context, size_t index, int64_t open, bool with_data) {
  const tenon_value_info *info = tenon_input_part(context->description, index);
  tenon_made_input *made = &context->made_inputs[index];
  TENON_RETURN_IF_ERROR(tenon_buffer_reserve(&made->extents, info->rank * sizeof(int64_t)));
  int64_t *extents = made->extents.data;
  for (size_t axis = 0; axis < info->rank; ++axis)
    extents[axis] = info->extents[axis] == TENON_DYNAMIC ? open : info->extents[axis];
  tenon_value *part = &context->input_parts[index];
  *part = (tenon_value){.type = info->type, .rank = info->rank, .shape = extents};
  if (!with_data)
    return NULL;
  if (!tenon_measure(extents, info->rank, tenon_element_size(info->type), &part->capacity))
    return tenon_fail(TENON_ERROR_INPUT, "the size of input '%s' overflows", info->name);
  TENON_RETURN_IF_ERROR(tenon_buffer_grow(&made->data, part->capacity, 0));
  part->data = memset(made->data.data, 0, part->capacity);
  return NULL;
}

static tenon_error *count_elements(const tenon_value_info *port, const tenon_value *sequence,
                                   int64_t *total) {
  if (sequence->count == 0)
    return NULL;
  if (port->rank == 1 && sequence->rank != 1)
    return tenon_fail(TENON_ERROR_INPUT,
                      "the items of input '%s' must be of rank 1, but are of rank %zu; if the model declares "
                      "no rank, 1 is assumed unless --shape gives an item's shape when compiling",
                      port->name, sequence->rank);
  if (sequence->type != (int32_t)port->type || sequence->rank != port->rank)
    return tenon_fail(TENON_ERROR_INPUT,
                      "the items of input '%s' must be %s of rank %zu, but are %s of rank %zu", port->name,
                      tenon_element_type_name(port->type), port->rank,
                      tenon_element_type_name(sequence->type), sequence->rank);
  if (port->rank == 0) {
    *total = (int64_t)sequence->count;
    return NULL;
  }
  if (!sequence->shape)
    return tenon_fail(TENON_ERROR_ARGUMENT, "the shape of input '%s' is null", port->name);
  for (size_t item = 0; item < sequence->count; ++item) {
    size_t size = 0;
    const int64_t *extents = sequence->shape + item * port->rank;
    if (!tenon_measure(extents, item_rank(extents, port->rank), 1, &size) ||
        __builtin_add_overflow(*total, size, total))
      return tenon_fail(TENON_ERROR_INPUT, "item %zu of input '%s' has a negative extent, or is too large",
                        item, port->name);
  }
  return NULL;
}

/* Fills parts `index` and `index + 1`: the items' shapes, and their elements. */
static tenon_error *split_sequence(tenon_context *context, const tenon_value_info *port,
                                   const tenon_value *sequence, size_t index) {
  int64_t total = 0;
  TENON_RETURN_IF_ERROR(count_elements(port, sequence, &total));
  TENON_RETURN_IF_ERROR(make_part(context, index, (int64_t)sequence->count, true));
  TENON_RETURN_IF_ERROR(make_part(context, index + 1, total, false));
  tenon_value *shapes = &context->input_parts[index], *elements = shapes + 1;
  if (shapes->shape[0] != (int64_t)sequence->count || elements->shape[0] != total)
    return tenon_fail(TENON_ERROR_INPUT, "input '%s' does not have the length that it was compiled for",
                      port->name);
  /* A copy, since the shapes may be those of an earlier output. */
  if (shapes->capacity != 0)
    memcpy(shapes->data, sequence->shape, shapes->capacity);
  elements->data = sequence->data;
  elements->capacity = sequence->capacity;
  return NULL;
}

static tenon_error *split_input(tenon_context *context, const tenon_value_info *port,
                                const tenon_value *input, size_t index) {
  static const char *const kinds[] = {"a tensor", "a sequence", "an optional tensor", "an optional sequence"};
  if (input->kind != (int32_t)port->kind)
    return tenon_fail(TENON_ERROR_INPUT, "input '%s' must be %s", port->name, kinds[port->kind]);
  bool present = !tenon_is_optional(port->kind) || input->present != 0;
  if (tenon_is_optional(port->kind)) {
    TENON_RETURN_IF_ERROR(make_part(context, index, 0, true));
    *(uint8_t *)context->input_parts[index++].data = present;
  }
  if (tenon_is_sequence(port->kind))
    return split_sequence(context, port, present ? input : &(tenon_value){0}, index);
  if (!present)
    return make_part(context, index, 0, true);
  context->input_parts[index] = *input;
  return NULL;
}

/* The caller's memory is for an output's last part; the context provides for the others. */
static void split_output(const tenon_value_info *port, const tenon_value *output, tenon_value *parts) {
  memset(parts, 0, part_count(port) * sizeof *parts);
  parts[part_count(port) - 1] = *output;
}

/* The parts' contents mean something only once they are `computed`. */
static void join_output(const tenon_value_info *port, const tenon_value *parts, bool computed,
                        tenon_value *output) {
  *output = parts[part_count(port) - 1];
  output->kind = port->kind;
  output->present =
      !tenon_is_optional(port->kind) || (computed && parts->data && *(const uint8_t *)parts->data != 0);
  output->count = 0;
  if (tenon_is_sequence(port->kind)) {
    const tenon_value *shapes = &parts[part_count(port) - 2];
    output->rank = port->rank;
    output->shape = computed ? shapes->data : NULL;
    output->count = output->shape && output->present ? (size_t)shapes->shape[0] : 0;
  }
}

typedef tenon_error *(*call_on_parts)(tenon_context *, const tenon_value *, tenon_value *);

static tenon_error *split_and_join(call_on_parts on_parts, tenon_context *context, const tenon_value *inputs,
                                   size_t input_count, tenon_value *outputs, size_t output_count) {
  tenon_ports in = context->description->input_ports, out = context->description->output_ports;
  TENON_RETURN_IF_ERROR(check_count("input", in.count, input_count));
  TENON_RETURN_IF_ERROR(check_count("output", out.count, output_count));
  for (size_t i = 0, first = 0; i < input_count; first += part_count(&in.items[i++]))
    TENON_RETURN_IF_ERROR(split_input(context, &in.items[i], &inputs[i], first));
  for (size_t i = 0, first = 0; i < output_count; first += part_count(&out.items[i++]))
    split_output(&out.items[i], &outputs[i], &context->output_parts[first]);
  int64_t finished_before = context->runs_finished;
  tenon_error *error = on_parts(context, context->input_parts, context->output_parts);
  bool computed = context->runs_finished != finished_before;
  for (size_t i = 0, first = 0; i < output_count; first += part_count(&out.items[i++]))
    join_output(&out.items[i], &context->output_parts[first], computed, &outputs[i]);
  return error;
}

static tenon_error *call(call_on_parts on_parts, tenon_context *context, const tenon_value *inputs,
                         size_t input_count, tenon_value *outputs, size_t output_count) {
  if (!context || (!inputs && input_count != 0) || (!outputs && output_count != 0))
    return tenon_fail(TENON_ERROR_ARGUMENT, "a run's context, inputs and outputs must not be null");
  if (atomic_exchange_explicit(&context->in_call, true, memory_order_acquire))
    return tenon_fail(TENON_ERROR_ARGUMENT, "the context is in the middle of another call, or was when the "
                                            "process forked; give each thread a context of its own");
  tenon_error *error = split_and_join(on_parts, context, inputs, input_count, outputs, output_count);
  atomic_store_explicit(&context->in_call, false, memory_order_release);
  return error;
}

tenon_error *tenon_prepare(tenon_context *context, const tenon_value *inputs, size_t input_count,
                           tenon_value *outputs, size_t output_count) {
  return call(tenon_prepare_parts, context, inputs, input_count, outputs, output_count);
}

tenon_error *tenon_run(tenon_context *context, const tenon_value *inputs, size_t input_count,
                       tenon_value *outputs, size_t output_count) {
  return call(tenon_run_parts, context, inputs, input_count, outputs, output_count);
}

bool tenon_sequence_item(const tenon_value *sequence, size_t index, tenon_value *item) {
  if (!sequence || !item || !tenon_is_sequence(sequence->kind) || index >= sequence->count ||
      (tenon_is_optional(sequence->kind) && !sequence->present))
    return false;
  const int64_t *shape = NULL;
  size_t offset = 0, size = 0;
  for (size_t i = 0; i <= index; ++i) {
    offset += size;
    shape = sequence->rank != 0 ? sequence->shape + i * sequence->rank : NULL;
    if (!tenon_measure(shape, item_rank(shape, sequence->rank), tenon_element_size(sequence->type), &size) ||
        size > sequence->capacity - offset)
      return false;
  }
  *item = (tenon_value){.type = sequence->type,
                        .rank = item_rank(shape, sequence->rank),
                        .shape = shape,
                        .data = size != 0 ? (char *)sequence->data + offset : NULL,
                        .capacity = size};
  return true;
}
