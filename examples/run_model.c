/* Runs a compiled model whose inputs are tensors of static shapes:
 *
 *   run_model ARTEFACT INPUT.raw... OUTPUT.raw...
 *
 * A raw file holds a tensor's elements in row-major order and nothing else, as NumPy's `tofile` writes them.
 * With no files, it prints the model's inputs and outputs. */
#include <tenon/runtime.h>

#include <stdio.h>
#include <stdlib.h>

static _Noreturn void fail(const char *subject, const char *problem) {
  fprintf(stderr, "run_model: %s: %s\n", subject, problem);
  exit(2);
}

static void check(tenon_error *error) {
  if (error)
    fail("error", tenon_error_message(error));
}

static void *allocate(size_t size) {
  void *memory = calloc(size ? size : 1, 1);
  if (!memory)
    fail("error", "out of memory");
  return memory;
}

static void print_info(const char *role, const tenon_value_info *info) {
  static const char *const kinds[] = {"", "sequence of ", "optional ", "optional sequence of "};
  printf("%s %s: %s%s[%s]\n", role, tenon_info_name(info), kinds[tenon_info_kind(info)],
         tenon_element_type_name(tenon_info_type(info)), tenon_info_shape_text(info));
}

static tenon_value read_input(const tenon_value_info *info, const char *path) {
  if (tenon_info_kind(info) != TENON_TENSOR)
    fail(tenon_info_name(info), "it is not a plain tensor, so a raw file cannot hold it");
  tenon_value input = {
      .kind = TENON_TENSOR,
      .type = tenon_info_type(info),
      .rank = tenon_info_rank(info),
      .shape = tenon_info_shape(info),
      .capacity = tenon_element_size(tenon_info_type(info)),
  };
  for (size_t axis = 0; axis < input.rank; ++axis) {
    if (input.shape[axis] == TENON_DYNAMIC)
      fail(tenon_info_name(info), "its shape is dynamic, and a raw file gives none");
    input.capacity *= (size_t)input.shape[axis];
  }
  input.data = allocate(input.capacity);
  FILE *file = fopen(path, "rb");
  if (!file)
    fail(path, "cannot be read");
  if (fread(input.data, 1, input.capacity, file) != input.capacity || fgetc(file) != EOF)
    fail(path, "its size does not match the input's type and shape");
  fclose(file);
  return input;
}

static void write_output(const tenon_value *output, const char *path) {
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(output->data, 1, output->capacity, file) != output->capacity || fclose(file) != 0)
    fail(path, "cannot be written");
}

static void run(tenon_model *model, char **paths) {
  const tenon_description *description = tenon_model_description(model);
  size_t input_count = tenon_input_count(description), output_count = tenon_output_count(description);
  tenon_value *inputs = allocate(input_count * sizeof *inputs);
  for (size_t i = 0; i < input_count; ++i)
    inputs[i] = read_input(tenon_input(description, i), paths[i]);
  /* Outputs left as zeros get their memory from the context. */
  tenon_value *outputs = allocate(output_count * sizeof *outputs);

  tenon_context *context = NULL;
  check(tenon_context_create(model, 0, &context));
  check(tenon_run(context, inputs, input_count, outputs, output_count));
  for (size_t i = 0; i < output_count; ++i)
    write_output(&outputs[i], paths[input_count + i]);
  tenon_context_release(context);

  for (size_t i = 0; i < input_count; ++i)
    free(inputs[i].data);
  free(inputs);
  free(outputs);
}

int main(int argc, char **argv) {
  if (argc < 2)
    fail("usage", "run_model ARTEFACT INPUT.raw... OUTPUT.raw...");
  tenon_model *model = NULL;
  check(tenon_model_load(argv[1], &model));

  const tenon_description *description = tenon_model_description(model);
  for (size_t i = 0; i < tenon_input_count(description); ++i)
    print_info("input", tenon_input(description, i));
  for (size_t i = 0; i < tenon_output_count(description); ++i)
    print_info("output", tenon_output(description, i));

  if (argc > 2) {
    if ((size_t)argc - 2 != tenon_input_count(description) + tenon_output_count(description))
      fail("usage", "give one file for each input and then one for each output");
    run(model, argv + 2);
  }
  tenon_model_release(model);
  return 0;
}
