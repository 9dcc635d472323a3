/* Memory that only grows, aligned for generated code. */
#ifndef TENON_RUNTIME_BUFFER_H
#define TENON_RUNTIME_BUFFER_H

#include <tenon/runtime.h>

/* Starts as zeros; `free(data)` releases it. */
typedef struct tenon_buffer {
  void *data;
  size_t capacity;
} tenon_buffer;

/* Growing discards the contents. After a success `data` is not null, even for size 0. */
tenon_error *tenon_buffer_reserve(tenon_buffer *buffer, size_t size);
/* The same, for sizes that creep up: growing at least doubles it, and keeps the first `kept` bytes.
 * After a failure the buffer is unchanged. */
tenon_error *tenon_buffer_grow(tenon_buffer *buffer, size_t size, size_t kept);

#endif
