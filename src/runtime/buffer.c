#define _GNU_SOURCE
#include "runtime/buffer.h"

#include "runtime/cpu_abi.h"
#include "runtime/error.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

tenon_error *tenon_buffer_reserve(tenon_buffer *buffer, size_t size) {
  if (buffer->data && size <= buffer->capacity)
    return NULL;
  free(buffer->data);
  /* Huge pages spare the TLB, and map evenly onto the cache's sets. */
  size_t alignment = size >= HUGE_PAGE / 4 ? HUGE_PAGE : TENON_CPU_ALIGNMENT;
  size_t capacity = size == 0 ? alignment : (size + alignment - 1) / alignment * alignment;
  buffer->data = size <= PTRDIFF_MAX ? aligned_alloc(alignment, capacity) : NULL;
  buffer->capacity = buffer->data ? capacity : 0;
  if (!buffer->data)
    return tenon_fail(TENON_ERROR_RESOURCES, "out of memory: cannot allocate %zu bytes", size);
  if (alignment == HUGE_PAGE)
    madvise(buffer->data, capacity, MADV_HUGEPAGE);
  return NULL;
}
