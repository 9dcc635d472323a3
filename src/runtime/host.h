/* What this machine offers. */
#ifndef TENON_RUNTIME_HOST_H
#define TENON_RUNTIME_HOST_H

#include <tenon/runtime.h>

/* Fails unless the artefact's architecture and all its CPU features are this machine's. */
tenon_error *tenon_host_check(const tenon_description *description);
/* `wanted` is LLVM's names, with spaces between. Writes those that the CPU is known to lack, each after a
 * space. */
void tenon_host_missing_features(const char *wanted, char *missing, size_t capacity);

#endif
