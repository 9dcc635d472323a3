/* Making and passing on errors. */
#ifndef TENON_RUNTIME_ERROR_H
#define TENON_RUNTIME_ERROR_H

#include <tenon/runtime.h>

/* Never null, even when there is no memory for the message. */
__attribute__((format(printf, 2, 3), returns_nonnull)) tenon_error *tenon_fail(tenon_error_code code,
                                                                               const char *format, ...);
__attribute__((returns_nonnull)) tenon_error *tenon_out_of_memory(void);
/* Puts "'path': " before the message, and passes null through. */
tenon_error *tenon_error_in_file(tenon_error *error, const char *path);

#define TENON_RETURN_IF_ERROR(call)                                                                          \
  do {                                                                                                       \
    tenon_error *returned_error = (call);                                                                    \
    if (returned_error)                                                                                      \
      return returned_error;                                                                                 \
  } while (0)

#endif
