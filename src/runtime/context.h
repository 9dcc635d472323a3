/* The threads and memory of one run at a time. context.c makes and releases them, and a run uses them. */
#ifndef TENON_RUNTIME_CONTEXT_H
#define TENON_RUNTIME_CONTEXT_H

#include "runtime/buffer.h"
#include "runtime/model.h"

/* One value of the manifest, under the current symbols. */
typedef struct tenon_slot {
  int64_t *extents;
  size_t byte_size;
  void *data;
  /* Neither an input nor an output of the model, so it lives in `storage`. */
  bool internal;
  /* A value whose shape depends on the data lives in `storage` too, once this run has published it. */
  bool published;
  tenon_buffer storage;
} tenon_slot;

typedef struct tenon_output_slot {
  /* Its value is an input or an earlier output, and is copied here after the run. */
  bool copied;
  /* For when the caller gives no memory. */
  tenon_buffer storage;
} tenon_output_slot;

/* An input that the runtime derives from a sequence or an optional. */
typedef struct tenon_made_input {
  tenon_buffer extents, data;
} tenon_made_input;

struct tenon_context {
  tenon_model *model;
  const tenon_description *description;
  int threads;
  atomic_bool in_call;
  unsigned forks_at_creation;
  tenon_pool *pool;
  void **states; /* One for each partition. */
  tenon_slot *slots;
  tenon_output_slot *outputs;
  /* One for each of the manifest's inputs and outputs. */
  tenon_value *input_parts, *output_parts;
  tenon_made_input *made_inputs;
  void **arguments; /* Room for any partition's inputs and then its outputs. */
  int64_t *symbols;
  /* Whether the slots' shapes and the working memory suit `planned_symbols`. */
  bool planned;
  int64_t *planned_symbols;
  tenon_buffer arena, scratch;
  size_t scratch_stride;
  int64_t runs_started, runs_finished;
  tenon_observer observer;
  void *observer_data;
  /* Whether this run's inputs and outputs are in a GPU's memory, and it is only queued on `stream`. */
  bool on_gpu;
  void *stream;
};

#endif
