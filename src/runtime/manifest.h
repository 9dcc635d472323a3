/* An artefact's manifest in memory. Once it is read, every index, range and program in it is valid. */
#ifndef TENON_RUNTIME_MANIFEST_H
#define TENON_RUNTIME_MANIFEST_H

#include <tenon/runtime.h>

typedef struct tenon_step {
  uint32_t opcode; /* A tenon_opcode. */
  int64_t operand; /* The constant, or the symbol's number. */
} tenon_step;

/* With no steps, only a run can tell the extent. */
typedef struct tenon_dimension {
  const char *text;
  size_t step_count;
  tenon_step *steps;
} tenon_dimension;

typedef struct tenon_strings {
  size_t count;
  const char **items;
} tenon_strings;

/* Indices into the table of values. */
typedef struct tenon_value_ids {
  size_t count;
  uint32_t *items;
} tenon_value_ids;

/* Bytes of the file. */
typedef struct tenon_range {
  uint64_t offset, size;
} tenon_range;

struct tenon_value_info {
  const char *name;
  const char *shape_text;
  tenon_value_kind kind; /* TENON_TENSOR, except in a port. */
  uint32_t part;         /* A tenon_part. */
  tenon_element_type type;
  size_t rank;
  tenon_dimension *dimensions;
  int64_t *extents;    /* TENON_DYNAMIC where the dimension is not a constant. */
  bool data_dependent; /* Some dimension has no steps. */
};

/* The inputs or outputs as the caller sees them. Each stands for as many values as its kind has parts. */
typedef struct tenon_ports {
  size_t count;
  tenon_value_info *items;
} tenon_ports;

typedef struct tenon_requirement {
  tenon_dimension expression;
  bool must_be_zero;
  const char *message;
} tenon_requirement;

typedef struct tenon_partition {
  const char *executor;
  tenon_range code, weights;
  uint64_t code_checksum;
  tenon_value_ids inputs, outputs;
  tenon_strings error_messages;
} tenon_partition;

/* Where a run finds a symbol's value: the first input dimension that is the symbol alone. */
typedef struct tenon_symbol_source {
  bool exists;
  size_t input, axis;
} tenon_symbol_source;

struct tenon_description {
  uint32_t format_version;
  const char *architecture;
  tenon_strings cpu_features, symbol_names;
  tenon_symbol_source *symbol_sources;
  size_t requirement_count;
  tenon_requirement *requirements;
  size_t value_count;
  tenon_value_info *values;
  tenon_value_ids inputs, outputs;
  tenon_ports input_ports, output_ports;
  size_t partition_count;
  tenon_partition *partitions;
  const char *metadata;
  struct tenon_allocation *allocations; /* All that the fields above point to. */
};

static inline const tenon_value_info *tenon_input_part(const tenon_description *description, size_t index) {
  return &description->values[description->inputs.items[index]];
}

static inline const tenon_value_info *tenon_output_part(const tenon_description *description, size_t index) {
  return &description->values[description->outputs.items[index]];
}

static inline bool tenon_is_sequence(int32_t kind) {
  return kind == TENON_SEQUENCE || kind == TENON_OPTIONAL_SEQUENCE;
}

static inline bool tenon_is_optional(int32_t kind) {
  return kind == TENON_OPTIONAL || kind == TENON_OPTIONAL_SEQUENCE;
}

/* `offset` is where the manifest starts in its file. The description does not refer to `bytes`. */
tenon_error *tenon_manifest_read(const void *bytes, size_t size, uint64_t offset,
                                 tenon_description **description);

#endif
