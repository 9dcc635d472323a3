#include "stress.h"

#include <stdlib.h>
#include <string.h>

static void *copy_of(const void *data, size_t size) {
  void *copy = calloc(size + 1, 1);
  require(copy != NULL, "out of memory");
  return data ? memcpy(copy, data, size) : copy;
}

static float draw(uint64_t *state) {
  *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (float)(*state >> 40) / (1 << 23) - 1;
}

/* Each open extent grows with the variant. */
static tenon_value make_input(const tenon_value_info *info, int variant) {
  const size_t rank = tenon_info_rank(info);
  require(tenon_info_type(info) == TENON_FLOAT32, "the inputs must be float32");
  int64_t *shape = copy_of(tenon_info_shape(info), rank * sizeof *shape);
  size_t count = 1;
  for (size_t axis = 0; axis < rank; ++axis) {
    shape[axis] = shape[axis] == TENON_DYNAMIC ? 1 + 23 * variant : shape[axis];
    count *= shape[axis];
  }
  float *data = copy_of(NULL, count * sizeof *data);
  uint64_t state = variant;
  for (size_t i = 0; i < count; ++i)
    data[i] = draw(&state);
  return (tenon_value){tenon_info_kind(info), TENON_FLOAT32, rank,      shape, data,
                       count * sizeof *data,  .present = 1,  .count = 1};
}

static size_t shape_bytes(const tenon_value *value) {
  return (value->kind == TENON_SEQUENCE ? value->count : 1) * value->rank * sizeof *value->shape;
}

tenon_context *new_context(tenon_model *model, int threads) {
  tenon_context *context = NULL;
  require_success(tenon_context_create(model, threads, &context));
  return context;
}

subject open_subject(const char *path) {
  subject made = {path};
  require_success(tenon_model_load(path, &made.model));
  const tenon_description *description = tenon_model_description(made.model);
  made.input_count = tenon_input_count(description);
  made.output_count = tenon_output_count(description);
  require(made.input_count <= PORT_LIMIT && made.output_count <= PORT_LIMIT, "too many inputs or outputs");
  tenon_context *context = new_context(made.model, 1);
  for (int variant = 0; variant < VARIANT_COUNT; ++variant) {
    for (size_t i = 0; i < made.input_count; ++i)
      made.inputs[variant][i] = make_input(tenon_input(description, i), variant);
    tenon_value *outputs = made.expected[variant];
    require_success(tenon_run(context, made.inputs[variant], made.input_count, outputs, made.output_count));
    for (size_t i = 0; i < made.output_count; ++i) {
      outputs[i].shape = copy_of(outputs[i].shape, shape_bytes(&outputs[i]));
      outputs[i].data = copy_of(outputs[i].data, outputs[i].capacity);
    }
  }
  tenon_context_release(context);
  const tenon_value *first = made.expected[0], *second = made.expected[1];
  require(first->capacity != second->capacity || memcmp(first->data, second->data, first->capacity) != 0,
          "two variants give the same output, so a stale one would pass");
  return made;
}

void close_subject(subject *given) {
  for (int variant = 0; variant < VARIANT_COUNT; ++variant)
    for (size_t i = 0; i < PORT_LIMIT; ++i) {
      free((void *)given->inputs[variant][i].shape);
      free(given->inputs[variant][i].data);
      free((void *)given->expected[variant][i].shape);
      free(given->expected[variant][i].data);
    }
  tenon_model_release(given->model);
}

static bool same_bytes(const void *a, size_t a_size, const void *b, size_t b_size) {
  return a_size == b_size && (a_size == 0 || memcmp(a, b, a_size) == 0);
}

tenon_error *try_variant(const subject *given, tenon_context *context, long number) {
  const long variant = number % VARIANT_COUNT;
  tenon_value outputs[PORT_LIMIT] = {0};
  tenon_error *error =
      tenon_run(context, given->inputs[variant], given->input_count, outputs, given->output_count);
  for (size_t i = 0; !error && i < given->output_count; ++i) {
    const tenon_value *actual = &outputs[i], *wanted = &given->expected[variant][i];
    require(same_bytes(actual->shape, shape_bytes(actual), wanted->shape, shape_bytes(wanted)) &&
                same_bytes(actual->data, actual->capacity, wanted->data, wanted->capacity),
            "run %ld gives other bits in output %zu", number, i);
  }
  return error;
}

void load_and_run(const subject *given, long number) {
  tenon_model *model = NULL;
  require_success(tenon_model_load(given->path, &model));
  tenon_context *context = new_context(model, 1 + (int)(number % 3));
  /* Either may go first. */
  if (number % 2 == 0)
    tenon_model_release(model);
  require_success(try_variant(given, context, number));
  tenon_context_release(context);
  if (number % 2 != 0)
    tenon_model_release(model);
}
