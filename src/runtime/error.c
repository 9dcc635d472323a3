#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct tenon_error {
  tenon_error_code code;
  const char *message;
};

static const tenon_error out_of_memory = {TENON_ERROR_RESOURCES, "out of memory"};

tenon_error *tenon_out_of_memory(void) { return (tenon_error *)&out_of_memory; }

tenon_error *tenon_fail(tenon_error_code code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  tenon_error *error = length < 0 ? NULL : malloc(sizeof *error + (size_t)length + 1);
  if (!error)
    return tenon_out_of_memory();
  char *message = (char *)(error + 1);
  va_start(arguments, format);
  vsnprintf(message, (size_t)length + 1, format, arguments);
  va_end(arguments);
  *error = (tenon_error){code, message};
  return error;
}

tenon_error *tenon_error_in_file(tenon_error *error, const char *path) {
  if (!error)
    return NULL;
  tenon_error *located = tenon_fail(error->code, "'%s': %s", path, error->message);
  tenon_error_release(error);
  return located;
}

tenon_error_code tenon_error_code_of(const tenon_error *error) { return error ? error->code : TENON_OK; }

const char *tenon_error_message(const tenon_error *error) { return error ? error->message : ""; }

void tenon_error_release(tenon_error *error) {
  if (error != &out_of_memory)
    free(error);
}
