#define _GNU_SOURCE
#include "runtime/library.h"

#include "runtime/error.h"
#include "runtime/forking.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

enum { NAME_CAPACITY = 48 };

static tenon_error *cannot_stage(void) {
  return tenon_fail(TENON_ERROR_RESOURCES, "cannot put the artefact's code in memory: %s", strerror(errno));
}

static tenon_error *stage(const char *bytes, size_t size, int *descriptor) {
  /* Newer kernels may want MFD_EXEC, and older ones refuse it. */
  *descriptor = memfd_create("tenon-model", MFD_CLOEXEC | MFD_EXEC);
  if (*descriptor < 0 && errno == EINVAL)
    *descriptor = memfd_create("tenon-model", MFD_CLOEXEC);
  if (*descriptor < 0)
    return cannot_stage();
  for (size_t done = 0; done < size;) {
    ssize_t count = write(*descriptor, bytes + done, size - done);
    if (count < 0 && errno != EINTR)
      return cannot_stage();
    done += count < 0 ? 0 : (size_t)count;
  }
  return NULL;
}

/* A library can outlast the descriptor that named it, so this moves on until the name is unknown. */
static tenon_error *find_unused_name(int *descriptor, char name[NAME_CAPACITY]) {
  /* A debugger opens the name too. With "self" it would read a descriptor of its own, and could hang. */
  char process[16] = "";
  const bool has_number = readlink("/proc/self", process, sizeof process - 1) > 0;
  for (;;) {
    snprintf(name, NAME_CAPACITY, "/proc/%s/fd/%d", has_number ? process : "self", *descriptor);
    void *namesake = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (!namesake)
      return NULL;
    dlclose(namesake);
    int next = fcntl(*descriptor, F_DUPFD_CLOEXEC, *descriptor + 1);
    if (next < 0)
      return cannot_stage();
    close(*descriptor);
    *descriptor = next;
  }
}

static tenon_error *open_staged(tenon_library *library) {
  char name[NAME_CAPACITY];
  TENON_RETURN_IF_ERROR(find_unused_name(&library->descriptor, name));
  /* Generated code calls libm without naming it, and the application may not have linked it. */
  library->libm = dlopen(LIBM_SO, RTLD_NOW | RTLD_GLOBAL);
  if (library->libm)
    library->handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!library->handle)
    return tenon_fail(TENON_ERROR_UNSUPPORTED, "cannot load the artefact's code: %s", dlerror());
  return NULL;
}

tenon_error *tenon_library_open(const void *bytes, size_t size, tenon_library *library) {
  *library = (tenon_library){.descriptor = -1};
  TENON_RETURN_IF_ERROR(stage(bytes, size, &library->descriptor));
  tenon_delay_forks();
  tenon_error *error = open_staged(library);
  tenon_allow_forks();
  return error;
}

void tenon_library_close(tenon_library *library) {
  tenon_delay_forks();
  if (library->handle)
    dlclose(library->handle);
  if (library->libm)
    dlclose(library->libm);
  tenon_allow_forks();
  if (library->descriptor >= 0)
    close(library->descriptor);
}
