/* A loaded artefact. Only its count of references changes after loading. */
#ifndef TENON_RUNTIME_MODEL_H
#define TENON_RUNTIME_MODEL_H

#include "runtime/artefact_file.h"
#include "runtime/executor.h"
#include "runtime/manifest.h"

#include <stdatomic.h>

typedef struct tenon_loaded_partition {
  const tenon_executor *executor;
  void *program;
} tenon_loaded_partition;

struct tenon_model {
  atomic_size_t references; /* The caller's, and one for each context. */
  tenon_artefact_file file;
  tenon_description *description;
  size_t loaded_count;
  tenon_loaded_partition *partitions;
};

#endif
