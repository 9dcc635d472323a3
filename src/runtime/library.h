/* Loads a shared library from bytes.
 *
 * Given a path or an inode that it has seen, the dynamic loader hands back the code that it already holds,
 * whatever the file now contains. So each library gets an anonymous file and an unused name of its own. */
#ifndef TENON_RUNTIME_LIBRARY_H
#define TENON_RUNTIME_LIBRARY_H

#include <tenon/runtime.h>

typedef struct tenon_library {
  void *handle; /* For `dlsym`. */
  void *libm;
  int descriptor;
} tenon_library;

/* `library` needs closing even after an error. */
tenon_error *tenon_library_open(const void *bytes, size_t size, tenon_library *library);
void tenon_library_close(tenon_library *library);

#endif
