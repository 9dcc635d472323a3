/* The allocator is replaced for the whole process, so this reaches the libraries that the runtime loads. The
 * linker's --wrap brings the runtime's other requests here. */
#define _GNU_SOURCE
#include "stress.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

/* The dynamic loader allocates before a sanitizer is ready. */
#define EARLY __attribute__((disable_sanitizer_instrumentation))

static long requests, first_refused, end_of_refused;
/* Not inside `dlopen` and `pthread_create`, or while a thread starts, since glibc and the sanitizers do not
 * survive every refusal there. Each of the two counts as one request. */
static _Thread_local bool is_watched;

__attribute__((constructor)) static void watch_main_thread(void) { is_watched = true; }

EARLY static bool refuses(void) {
  if (!is_watched)
    return false;
  const long number = __atomic_fetch_add(&requests, 1, __ATOMIC_RELAXED);
  if (number < first_refused || number >= end_of_refused)
    return false;
  errno = ENOMEM;
  return true;
}

long request_count(void) { return __atomic_load_n(&requests, __ATOMIC_RELAXED); }

void refuse_requests(long granted, long count) {
  first_refused = request_count() + granted;
  end_of_refused = first_refused + count;
}

bool stop_refusing(void) {
  const bool refused = request_count() > first_refused && end_of_refused != 0;
  end_of_refused = 0;
  return refused;
}

/* NOLINTBEGIN(misc-use-internal-linkage) */
#if !__has_feature(thread_sanitizer)
#if __has_feature(address_sanitizer)
#define NEXT(name) __asm__("__interceptor_" name)
#else
#define NEXT(name) __asm__("__libc_" name)
#endif
void *next_malloc(size_t size) NEXT("malloc");
void *next_calloc(size_t count, size_t size) NEXT("calloc");
void *next_realloc(void *old, size_t size) NEXT("realloc");
void *next_memalign(size_t alignment, size_t size) NEXT("memalign");

EARLY void *malloc(size_t size) { return refuses() ? NULL : next_malloc(size); }
EARLY void *calloc(size_t count, size_t size) { return refuses() ? NULL : next_calloc(count, size); }
EARLY void *realloc(void *old, size_t size) { return refuses() ? NULL : next_realloc(old, size); }
EARLY void *aligned_alloc(size_t alignment, size_t size) {
  return refuses() ? NULL : next_memalign(alignment, size);
}
#endif

#define WRAPS(name)                                                                                          \
  __typeof__(name) real_##name __asm__("__real_" #name);                                                     \
  __typeof__(name) wrapped_##name __asm__("__wrap_" #name)
WRAPS(mmap);
WRAPS(memfd_create);
WRAPS(dlopen);
WRAPS(pthread_create);
/* NOLINTEND(misc-use-internal-linkage) */

EARLY void *wrapped_mmap(void *address, size_t size, int protection, int flags, int descriptor,
                         off_t offset) {
  return refuses() ? MAP_FAILED : real_mmap(address, size, protection, flags, descriptor, offset);
}

int wrapped_memfd_create(const char *name, unsigned flags) {
  return refuses() ? -1 : real_memfd_create(name, flags);
}

/* A file that is not there leaves a message for `dlerror`. */
void *wrapped_dlopen(const char *path, int flags) {
  const bool refused = !(flags & RTLD_NOLOAD) && refuses();
  is_watched = false;
  void *library = real_dlopen(refused ? "/dev/null/out of memory" : path, flags);
  is_watched = true;
  return library;
}

typedef struct start {
  void *(*work)(void *);
  void *argument;
} start;

static void *watch_thread(void *given) {
  const start own = *(start *)given;
  free(given);
  is_watched = true;
  own.work(own.argument);
  is_watched = false;
  return NULL;
}

int wrapped_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*work)(void *),
                           void *argument) {
  if (refuses())
    return EAGAIN;
  is_watched = false;
  start *given = malloc(sizeof *given);
  require(given != NULL, "out of memory");
  *given = (start){work, argument};
  const int failure = real_pthread_create(thread, attributes, watch_thread, given);
  is_watched = true;
  return failure;
}
