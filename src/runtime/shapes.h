/* From the shapes of a run's inputs to the values of the symbols, and from those to every other shape. */
#ifndef TENON_RUNTIME_SHAPES_H
#define TENON_RUNTIME_SHAPES_H

#include "runtime/manifest.h"

/* Sets `symbols`, and checks the inputs' types and shapes. */
tenon_error *tenon_bind_symbols(const tenon_description *description, const tenon_value *inputs,
                                int64_t *symbols);
tenon_error *tenon_check_requirements(const tenon_description *description, const int64_t *symbols);
tenon_error *tenon_evaluate_shape(const tenon_value_info *info, const int64_t *symbols, int64_t *extents,
                                  size_t *byte_size);

/* False if an extent is negative or the size overflows. */
bool tenon_measure(const int64_t *extents, size_t rank, size_t element_size, size_t *byte_size);

#endif
