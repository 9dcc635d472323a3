#define _GNU_SOURCE
#include "runtime/companion.h"

#include "runtime/error.h"
#include "runtime/forking.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static void *open_library(const char *file) {
  static const char anchor = 0;
  Dl_info own;
  char path[PATH_MAX];
  const char *slash = dladdr(&anchor, &own) ? strrchr(own.dli_fname, '/') : NULL;
  void *library = NULL;
  if (slash && snprintf(path, sizeof path, "%.*s/%s", (int)(slash - own.dli_fname), own.dli_fname, file) <
                   (int)sizeof path)
    library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  return library ? library : dlopen(file, RTLD_NOW | RTLD_LOCAL);
}

tenon_error *tenon_companion_open(const tenon_companion *companion, void **library, const void **table) {
  tenon_delay_forks();
  *library = open_library(companion->file);
  tenon_allow_forks();
  if (!*library)
    return tenon_fail(TENON_ERROR_UNSUPPORTED, "the artefact needs %s; put %s beside the runtime (%s)",
                      companion->role, companion->file, dlerror());
  const uint32_t *version = dlsym(*library, companion->symbol);
  if (!version || *version != companion->version)
    return tenon_fail(TENON_ERROR_UNSUPPORTED, "%s belongs to another version of the runtime",
                      companion->file);
  *table = version;
  return NULL;
}

void tenon_companion_close(void *library) {
  if (!library)
    return;
  tenon_delay_forks();
  dlclose(library);
  tenon_allow_forks();
}
