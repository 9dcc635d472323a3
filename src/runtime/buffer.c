#define _GNU_SOURCE
#include "runtime/buffer.h"

#include "runtime/cpu_abi.h"
#include "runtime/error.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

/* Gives zeros if memory runs out. */
static tenon_buffer allocate(size_t size) {
  /* Huge pages spare the TLB, and map evenly onto the cache's sets. */
  size_t alignment = size >= HUGE_PAGE / 4 ? HUGE_PAGE : TENON_CPU_ALIGNMENT;
  size_t capacity = size == 0 ? alignment : (size + alignment - 1) / alignment * alignment;
  void *data = size <= PTRDIFF_MAX ? aligned_alloc(alignment, capacity) : NULL;
  if (data && alignment == HUGE_PAGE)
    madvise(data, capacity, MADV_HUGEPAGE);
  return (tenon_buffer){data, data ? capacity : 0};
}

static tenon_error *cannot_allocate(size_t size) {
  return tenon_fail(TENON_ERROR_RESOURCES, "out of memory: cannot allocate %zu bytes", size);
}

tenon_error *tenon_buffer_reserve(tenon_buffer *buffer, size_t size) {
  if (buffer->data && size <= buffer->capacity)
    return NULL;
  free(buffer->data);
  *buffer = allocate(size);
  return buffer->data ? NULL : cannot_allocate(size);
}

tenon_error *tenon_buffer_grow(tenon_buffer *buffer, size_t size, size_t kept) {
  if (buffer->data && size <= buffer->capacity)
    return NULL;
  tenon_buffer grown = size < 2 * buffer->capacity ? allocate(2 * buffer->capacity) : (tenon_buffer){0};
  if (!grown.data)
    grown = allocate(size);
  if (!grown.data)
    return cannot_allocate(size);
  if (buffer->data)
    memcpy(grown.data, buffer->data, kept < buffer->capacity ? kept : buffer->capacity);
  free(buffer->data);
  *buffer = grown;
  return NULL;
}
