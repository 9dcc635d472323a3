#define _GNU_SOURCE
#include "stress.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if __has_feature(address_sanitizer)
#include <sanitizer/allocator_interface.h>
static long heap_bytes(void) { return (long)__sanitizer_get_current_allocated_bytes(); }
#else
static long heap_bytes(void) { return 0; }
#endif

/* It allocates nothing, so that it can watch a loop that must not. */
long status_number(const char *file, const char *name) {
  char text[16384] = "", label[64];
  const int descriptor = open(file, O_RDONLY | O_CLOEXEC);
  require(descriptor >= 0 && read(descriptor, text, sizeof text - 1) > 0, "cannot read %s", file);
  close(descriptor);
  snprintf(label, sizeof label, "\n%s:", name);
  const char *line = strstr(text, label);
  require(line != NULL, "%s has no %s", file, name);
  return strtol(line + strlen(label), NULL, 10);
}

static long descriptor_count(void) {
  DIR *folder = opendir("/proc/self/fd");
  require(folder != NULL, "cannot list the descriptors");
  long count = 0;
  while (readdir(folder))
    ++count;
  closedir(folder);
  return count;
}

/* The runtime maps only files. The rest is the C library's heap, and the stacks that it keeps for reuse. */
static long file_mapping_count(void) {
  FILE *maps = fopen("/proc/self/maps", "re");
  require(maps != NULL, "cannot list the mappings");
  long count = 0;
  for (char line[8192]; fgets(line, sizeof line, maps);)
    count += strchr(line, '/') != NULL;
  fclose(maps);
  return count;
}

census take_census(void) {
  return (census){status_number("/proc/self/status", "Threads"), descriptor_count(), file_mapping_count(),
                  heap_bytes()};
}

/* A thread is still listed for a moment after it has been joined. */
static bool has_no_more_threads(void *before) {
  return status_number("/proc/self/status", "Threads") <= ((const census *)before)->threads;
}

void require_nothing_left(census before) {
  require(eventually(has_no_more_threads, &before), "threads are left");
  const census now = take_census();
  require(now.descriptors == before.descriptors, "%ld descriptors are left",
          now.descriptors - before.descriptors);
  require(now.file_mappings == before.file_mappings, "%ld mappings are left",
          now.file_mappings - before.file_mappings);
  /* glibc keeps a little with each stack that it caches. LeakSanitizer looks for what nothing keeps. */
  enum { HEAP_SLACK = 16384 };
  require(now.heap_bytes <= before.heap_bytes + HEAP_SLACK, "%ld bytes are left",
          now.heap_bytes - before.heap_bytes);
}
