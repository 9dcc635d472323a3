/* The contract between the runtime and the NVDLA simulator, which is a library of its own. */
#ifndef TENON_RUNTIME_NVDLA_ABI_H
#define TENON_RUNTIME_NVDLA_ABI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TENON_NVDLA_VERSION 1
#define TENON_NVDLA_LIBRARY "libtenon_nvdla.so"
#define TENON_NVDLA_SYMBOL "tenon_nvdla_simulator"

/* Ends the text of a problem that is a lack of memory. */
#define TENON_NVDLA_SHORTAGE "cannot be allocated"

typedef struct tenon_nvdla_problem {
  char text[512];
} tenon_nvdla_problem;

/* After a failure a function gives null or 0, and fills `problem`. */
typedef struct tenon_nvdla_table {
  uint32_t version;
  void *(*load)(const void *loadable, size_t size, tenon_nvdla_problem *problem);
  void (*release)(void *program);
  void *(*create_device)(const void *program, int threads, tenon_nvdla_problem *problem);
  void (*release_device)(void *device);
  /* The tensors are dense, and have the shapes and types that the loadable's note gives. */
  int (*run)(void *device, void *const *inputs, void *const *outputs, tenon_nvdla_problem *problem);
} tenon_nvdla_table;

#ifdef __cplusplus
}
#endif

#endif
