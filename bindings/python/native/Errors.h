// The runtime's errors and text, as Python's.
#pragma once

#include <nanobind/nanobind.h>
#include <tenon/runtime.h>

namespace tenon::python {

namespace nb = nanobind;

/// A model's names need not be valid UTF-8.
nb::str decoded(const char *text);

/// Unless `error` is null, releases it and throws the package's exception for it. Needs the GIL.
void check(tenon_error *error);

} // namespace tenon::python
