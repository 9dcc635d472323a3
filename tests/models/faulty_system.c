/* Preloaded, it makes the system fail at a chosen call. faulty_system.py sets its variables:
 *
 * - FAULTY_CALLS: what is counted. That is "writes" under the folder FAULTY_FOLDER, "changes" there (which
 *   adds making, linking and renaming), "memory", "mappings" or "threads". "late memory" is that
 *   asked for once standard output, which must be a file, is not empty.
 * - FAULTY_COUNT: a file of eight bytes that holds the count, for the process and its forks.
 * - FAULTY_AT: the call that fails, counted from 1. Except for "memory", so do all later ones.
 * - FAULTY_SIGNAL: instead of failing, send the first process this signal.
 * - FAULTY_NAMED: if set, no file system has files without names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming) */
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);
/* NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming) */

static const char *calls = "", *folder = "";
static _Atomic long *count;
static long failing_call;
static int signal_number;
static pid_t first_process;
static bool all_named, handles_lack_of_memory;

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value ? value : "";
}

__attribute__((constructor)) static void start(void) {
  /* The programs that it starts are not under test. */
  unsetenv("LD_PRELOAD");
  const int file = open(variable("FAULTY_COUNT"), O_RDWR);
  count = mmap(NULL, sizeof *count, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  failing_call = strtol(variable("FAULTY_AT"), NULL, 10);
  signal_number = (int)strtol(variable("FAULTY_SIGNAL"), NULL, 10);
  all_named = *variable("FAULTY_NAMED") != 0;
  first_process = getpid();
  folder = variable("FAULTY_FOLDER");
  calls = variable("FAULTY_CALLS");
}

static bool counts(const char *kind) { return strcmp(calls, kind) == 0; }

static bool fails(int cause) {
  const long call = ++*count;
  if (call == failing_call && signal_number != 0)
    kill(first_process, signal_number);
  if (failing_call == 0 || signal_number != 0 || call < failing_call ||
      (call > failing_call && counts("memory")))
    return false;
  errno = cause;
  return true;
}

static bool is_watched(const char *path) { return strncmp(path, folder, strlen(folder)) == 0; }

static bool change_fails(const char *path) { return counts("changes") && is_watched(path) && fails(ENOSPC); }

static bool has_printed(void) { return lseek(STDOUT_FILENO, 0, SEEK_CUR) > 0; }

static bool memory_fails(void) {
  return handles_lack_of_memory && (counts("memory") || (counts("late memory") && has_printed())) &&
         fails(ENOMEM);
}

ssize_t write(int file, const void *bytes, size_t size) {
  char link[32], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if ((counts("writes") || counts("changes")) && readlink(link, path, sizeof path - 1) > 0 &&
      is_watched(path) && size > 0 && fails(ENOSPC))
    return -1;
  return syscall(SYS_write, file, bytes, size);
}

int mkdir(const char *path, mode_t mode) {
  return access(path, F_OK) != 0 && change_fails(path) ? -1 : mkdirat(AT_FDCWD, path, mode);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
  return change_fails(to) ? -1 : (int)syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}

/* It needs no room. */
int rename(const char *from, const char *to) {
  return signal_number != 0 && change_fails(to) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int open(const char *path, int flags, ...) {
  const bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = is_nameless || (flags & O_CREAT) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (!is_nameless || !all_named)
    return openat(AT_FDCWD, path, flags, mode);
  errno = EOPNOTSUPP;
  return -1;
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

/* A program can do nothing about memory before its `main`. Tenon's has set its handlers when it comes to
 * this. */
int sigaction(int number, const struct sigaction *action, struct sigaction *earlier) {
  static __typeof__(sigaction) *real;
  if (!real)
    *(void **)&real = dlsym(RTLD_NEXT, "sigaction");
  handles_lack_of_memory |= number == SIGPIPE;
  return real(number, action, earlier);
}

void *malloc(size_t size) { return memory_fails() ? NULL : __libc_malloc(size); }

void *calloc(size_t number, size_t size) { return memory_fails() ? NULL : __libc_calloc(number, size); }

void *realloc(void *old, size_t size) { return memory_fails() ? NULL : __libc_realloc(old, size); }

void *aligned_alloc(size_t alignment, size_t size) {
  return memory_fails() ? NULL : __libc_memalign(alignment, size);
}

void *mmap(void *address, size_t size, int access, int flags, int file, off_t offset) {
  if (counts("mappings") && handles_lack_of_memory && fails(ENOMEM))
    return MAP_FAILED;
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  return (void *)syscall(SYS_mmap, address, size, access, flags, file, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                   void *argument) {
  __typeof__(pthread_create) *real = NULL;
  *(void **)&real = dlsym(RTLD_NEXT, "pthread_create");
  return counts("threads") && fails(EAGAIN) ? EAGAIN : real(thread, attributes, body, argument);
}
