/* Runs on plain tensors: one for each of the manifest's inputs and outputs. */
#ifndef TENON_RUNTIME_RUN_H
#define TENON_RUNTIME_RUN_H

#include "runtime/context.h"

/* As `tenon_prepare` and `tenon_run`, once sequences and optionals have been taken apart. */
tenon_error *tenon_prepare_parts(tenon_context *context, const tenon_value *inputs, tenon_value *outputs);
tenon_error *tenon_run_parts(tenon_context *context, const tenon_value *inputs, tenon_value *outputs);

#endif
