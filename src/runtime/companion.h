/* Tenon's own libraries that the runtime loads only when an artefact needs them. */
#ifndef TENON_RUNTIME_COMPANION_H
#define TENON_RUNTIME_COMPANION_H

#include <tenon/runtime.h>

typedef struct tenon_companion {
  const char *role; /* For messages, such as "the NVDLA simulator". */
  const char *file;
  const char *symbol; /* Of a table that starts with its version. */
  uint32_t version;
} tenon_companion;

/* Looks beside the file that holds the runtime, and then wherever the dynamic loader does. `*library` needs
 * closing even after an error. */
tenon_error *tenon_companion_open(const tenon_companion *companion, void **library, const void **table);
void tenon_companion_close(void *library);

#endif
