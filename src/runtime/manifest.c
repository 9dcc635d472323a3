#include "runtime/manifest.h"

#include "runtime/error.h"
#include "runtime/format.h"

#include <stdlib.h>
#include <string.h>

typedef struct tenon_allocation {
  struct tenon_allocation *next;
  max_align_t contents[];
} tenon_allocation;

/* After the first error, every read gives zeros and empty lists, so callers need not check each. */
typedef struct manifest_reader {
  const unsigned char *next;
  size_t left;
  uint64_t manifest_offset;
  tenon_description *description;
  tenon_error *error;
} manifest_reader;

static bool expect(manifest_reader *reader, bool condition, const char *complaint) {
  if (!condition && !reader->error)
    reader->error = tenon_fail(TENON_ERROR_FORMAT, "the artefact's manifest is invalid: %s", complaint);
  return !reader->error;
}

/* Zeros that the description owns; null after an error. */
static void *allocate(manifest_reader *reader, size_t count, size_t item_size) {
  tenon_allocation *block = reader->error ? NULL : calloc(1, sizeof *block + count * item_size);
  if (!block) {
    reader->error = reader->error ? reader->error : tenon_out_of_memory();
    return NULL;
  }
  block->next = reader->description->allocations;
  reader->description->allocations = block;
  return block->contents;
}

static void read_bytes(manifest_reader *reader, void *destination, size_t size) {
  if (!expect(reader, size <= reader->left, "it ends early"))
    return;
  memcpy(destination, reader->next, size);
  reader->next += size;
  reader->left -= size;
}

static uint32_t read_u32(manifest_reader *reader) {
  uint32_t value = 0;
  read_bytes(reader, &value, sizeof value);
  return value;
}

static uint64_t read_u64(manifest_reader *reader) {
  uint64_t value = 0;
  read_bytes(reader, &value, sizeof value);
  return value;
}

/* Reads a list's length, and allocates room for its items and one more. */
static void *begin_list(manifest_reader *reader, size_t *count, size_t item_size) {
  size_t length = read_u32(reader);
  expect(reader, length <= reader->left, "a list is longer than the manifest");
  void *items = allocate(reader, length + 1, item_size);
  *count = items ? length : 0;
  return items;
}

static const char *read_string(manifest_reader *reader) {
  size_t length = 0;
  char *text = begin_list(reader, &length, 1);
  if (!text)
    return "";
  read_bytes(reader, text, length);
  return text;
}

static tenon_strings read_strings(manifest_reader *reader) {
  tenon_strings strings = {0};
  strings.items = (const char **)begin_list(reader, &strings.count, sizeof *strings.items);
  for (size_t i = 0; i < strings.count; ++i)
    strings.items[i] = read_string(reader);
  return strings;
}

static tenon_value_ids read_value_ids(manifest_reader *reader) {
  tenon_value_ids ids = {0};
  ids.items = begin_list(reader, &ids.count, sizeof *ids.items);
  for (size_t i = 0; i < ids.count; ++i) {
    ids.items[i] = read_u32(reader);
    expect(reader, ids.items[i] < reader->description->value_count, "it refers to a value that it lacks");
  }
  return ids;
}

static tenon_range read_range(manifest_reader *reader) {
  tenon_range range;
  range.offset = read_u64(reader);
  range.size = read_u64(reader);
  expect(reader,
         range.offset % TENON_FORMAT_ALIGNMENT == 0 && range.offset <= reader->manifest_offset &&
             range.size <= reader->manifest_offset - range.offset,
         "code or weights are out of place");
  return range;
}

static tenon_dimension read_dimension(manifest_reader *reader) {
  tenon_dimension dimension = {.text = read_string(reader)};
  dimension.steps = begin_list(reader, &dimension.step_count, sizeof *dimension.steps);
  int64_t depth = 0;
  for (size_t i = 0; i < dimension.step_count; ++i) {
    tenon_step *step = &dimension.steps[i];
    step->opcode = read_u32(reader);
    step->operand = (int64_t)read_u64(reader);
    depth += step->opcode <= TENON_OP_SYMBOL ? 1 : -1;
    expect(reader, step->opcode <= TENON_OP_MAX && depth >= 1, "a dimension is malformed");
    expect(reader, depth <= TENON_FORMAT_STACK_LIMIT, "a dimension is nested too deeply");
    expect(reader,
           step->opcode != TENON_OP_SYMBOL ||
               (uint64_t)step->operand < reader->description->symbol_names.count,
           "a dimension uses a symbol that has no name");
  }
  expect(reader, depth <= 1, "a dimension is malformed");
  return dimension;
}

static bool is_lone(const tenon_dimension *dimension, tenon_opcode opcode) {
  return dimension->step_count == 1 && dimension->steps[0].opcode == opcode;
}

static void read_value(manifest_reader *reader, tenon_value_info *value) {
  value->name = read_string(reader);
  value->shape_text = read_string(reader);
  value->part = read_u32(reader);
  value->type = (tenon_element_type)read_u32(reader);
  if (!reader->error && (value->part > TENON_PART_ELEMENTS || tenon_element_size(value->type) == 0))
    reader->error =
        tenon_fail(TENON_ERROR_UNSUPPORTED, "the type of '%s' needs a newer runtime", value->name);
  value->dimensions = begin_list(reader, &value->rank, sizeof *value->dimensions);
  value->extents = allocate(reader, value->rank, sizeof *value->extents);
  for (size_t axis = 0; axis < value->rank && !reader->error; ++axis) {
    tenon_dimension dimension = value->dimensions[axis] = read_dimension(reader);
    bool constant = is_lone(&dimension, TENON_OP_CONSTANT);
    value->extents[axis] = constant ? dimension.steps[0].operand : TENON_DYNAMIC;
    value->data_dependent |= dimension.step_count == 0;
    expect(reader, !constant || value->extents[axis] >= 0, "a dimension is negative");
  }
}

static void read_requirement(manifest_reader *reader, tenon_requirement *requirement) {
  requirement->expression = read_dimension(reader);
  expect(reader, requirement->expression.step_count != 0, "a requirement depends on the data");
  requirement->must_be_zero = read_u32(reader) != 0;
  requirement->message = read_string(reader);
}

static void read_partition(manifest_reader *reader, tenon_partition *partition) {
  partition->executor = read_string(reader);
  partition->code = read_range(reader);
  partition->code_checksum = read_u64(reader);
  partition->weights = read_range(reader);
  partition->inputs = read_value_ids(reader);
  partition->outputs = read_value_ids(reader);
  partition->error_messages = read_strings(reader);
}

static void read_fields(manifest_reader *reader, tenon_description *into) {
  into->format_version = TENON_FORMAT_VERSION;
  into->architecture = read_string(reader);
  into->cpu_features = read_strings(reader);
  into->symbol_names = read_strings(reader);
  into->requirements = begin_list(reader, &into->requirement_count, sizeof *into->requirements);
  for (size_t i = 0; i < into->requirement_count; ++i)
    read_requirement(reader, &into->requirements[i]);
  into->values = begin_list(reader, &into->value_count, sizeof *into->values);
  for (size_t i = 0; i < into->value_count; ++i)
    read_value(reader, &into->values[i]);
  into->inputs = read_value_ids(reader);
  into->outputs = read_value_ids(reader);
  into->partitions = begin_list(reader, &into->partition_count, sizeof *into->partitions);
  for (size_t i = 0; i < into->partition_count; ++i)
    read_partition(reader, &into->partitions[i]);
  into->metadata = read_string(reader);
  expect(reader, reader->left == 0, "bytes follow its end");
}

static void define_values(manifest_reader *reader, bool *defined, tenon_value_ids ids) {
  for (size_t i = 0; i < ids.count; ++i) {
    expect(reader, !defined[ids.items[i]], "a value is defined twice");
    defined[ids.items[i]] = true;
  }
}

static void use_values(manifest_reader *reader, const bool *defined, tenon_value_ids ids) {
  for (size_t i = 0; i < ids.count; ++i)
    expect(reader, defined[ids.items[i]], "a value is used before it is computed");
}

static void check_shapes_known(manifest_reader *reader, tenon_value_ids inputs) {
  for (size_t i = 0; i < inputs.count; ++i)
    expect(reader, !reader->description->values[inputs.items[i]].data_dependent,
           "the shape of an input depends on the data");
}

static void check_schedule(manifest_reader *reader, const tenon_description *description) {
  bool *defined = allocate(reader, description->value_count, sizeof *defined);
  if (!defined)
    return;
  define_values(reader, defined, description->inputs);
  check_shapes_known(reader, description->inputs);
  for (size_t i = 0; i < description->partition_count; ++i) {
    use_values(reader, defined, description->partitions[i].inputs);
    check_shapes_known(reader, description->partitions[i].inputs);
    define_values(reader, defined, description->partitions[i].outputs);
  }
  use_values(reader, defined, description->outputs);
}

static void check_symbols(manifest_reader *reader, const tenon_dimension *dimension) {
  for (size_t i = 0; i < dimension->step_count; ++i)
    if (dimension->steps[i].opcode == TENON_OP_SYMBOL)
      expect(reader, reader->description->symbol_sources[dimension->steps[i].operand].exists,
             "a symbol is used that is no input's dimension");
}

static void find_symbol_sources(manifest_reader *reader, tenon_description *description) {
  tenon_symbol_source *sources = allocate(reader, description->symbol_names.count, sizeof *sources);
  if (!sources)
    return;
  description->symbol_sources = sources;
  for (size_t input = 0; input < description->inputs.count; ++input) {
    const tenon_value_info *info = tenon_input_part(description, input);
    for (size_t axis = 0; axis < info->rank; ++axis) {
      int64_t symbol = info->dimensions[axis].steps[0].operand;
      if (is_lone(&info->dimensions[axis], TENON_OP_SYMBOL) && !sources[symbol].exists)
        sources[symbol] = (tenon_symbol_source){true, input, axis};
    }
  }
  for (size_t i = 0; i < description->requirement_count; ++i)
    check_symbols(reader, &description->requirements[i].expression);
  for (size_t i = 0; i < description->value_count; ++i)
    for (size_t axis = 0; axis < description->values[i].rank; ++axis)
      check_symbols(reader, &description->values[i].dimensions[axis]);
}

/* The value at `*next`, which is then passed over, if it is such a part; otherwise null. */
static const tenon_value_info *take_part(const manifest_reader *reader, tenon_value_ids ids, size_t *next,
                                         tenon_part part) {
  if (*next == ids.count || reader->description->values[ids.items[*next]].part != part)
    return NULL;
  return &reader->description->values[ids.items[(*next)++]];
}

/* The items of a sequence have a rank, but their extents are open. */
static void describe_items(manifest_reader *reader, const tenon_value_info *shapes, tenon_value_info *port) {
  if (!expect(reader,
              shapes->type == TENON_INT64 && shapes->rank == 2 && shapes->extents[1] >= 0 &&
                  shapes->extents[1] <= TENON_FORMAT_ITEM_RANK_LIMIT && port->rank == 1,
              "a sequence is malformed"))
    return;
  port->rank = shapes->extents[1];
  port->dimensions = allocate(reader, port->rank, sizeof *port->dimensions);
  port->extents = allocate(reader, port->rank, sizeof *port->extents);
  char *text = allocate(reader, port->rank, 2);
  for (size_t axis = 0; text && axis < port->rank; ++axis) {
    port->dimensions[axis].text = "?";
    port->extents[axis] = TENON_DYNAMIC;
    text[2 * axis] = '?';
    text[2 * axis + 1] = axis + 1 < port->rank ? 'x' : '\0';
  }
  port->shape_text = port->rank != 0 ? text : "scalar";
}

static void find_port(manifest_reader *reader, tenon_value_ids ids, size_t *next, tenon_value_info *port) {
  const tenon_value_info *present = take_part(reader, ids, next, TENON_PART_PRESENT);
  const tenon_value_info *shapes = take_part(reader, ids, next, TENON_PART_SHAPES);
  tenon_part of_tensor = present ? TENON_PART_TENSOR : TENON_PART_WHOLE;
  const tenon_value_info *payload = take_part(reader, ids, next, shapes ? TENON_PART_ELEMENTS : of_tensor);
  expect(reader, payload != NULL, "the parts of a sequence or an optional are out of order");
  expect(reader, !present || (present->type == TENON_BOOL && present->rank == 0), "an optional is malformed");
  if (!payload)
    return;
  *port = *payload;
  port->kind = present ? TENON_OPTIONAL : TENON_TENSOR;
  if (shapes) {
    port->kind = present ? TENON_OPTIONAL_SEQUENCE : TENON_SEQUENCE;
    describe_items(reader, shapes, port);
  }
}

static tenon_ports find_ports(manifest_reader *reader, tenon_value_ids ids) {
  tenon_ports ports = {0, allocate(reader, ids.count, sizeof *ports.items)};
  for (size_t next = 0; next < ids.count && !reader->error;)
    find_port(reader, ids, &next, &ports.items[ports.count++]);
  return ports;
}

tenon_error *tenon_manifest_read(const void *bytes, size_t size, uint64_t offset,
                                 tenon_description **description) {
  manifest_reader reader = {bytes, size, offset, calloc(1, sizeof **description), NULL};
  if (!reader.description)
    return tenon_out_of_memory();
  read_fields(&reader, reader.description);
  check_schedule(&reader, reader.description);
  find_symbol_sources(&reader, reader.description);
  reader.description->input_ports = find_ports(&reader, reader.description->inputs);
  reader.description->output_ports = find_ports(&reader, reader.description->outputs);
  if (reader.error)
    tenon_description_release(reader.description);
  *description = reader.error ? NULL : reader.description;
  return reader.error;
}

tenon_error *tenon_manifest_check(const void *bytes, size_t size, uint64_t offset) {
  tenon_description *description = NULL;
  tenon_error *error = tenon_manifest_read(bytes, size, offset, &description);
  tenon_description_release(description);
  return error;
}

void tenon_description_release(tenon_description *description) {
  while (description && description->allocations) {
    tenon_allocation *block = description->allocations;
    description->allocations = block->next;
    free(block);
  }
  free(description);
}
